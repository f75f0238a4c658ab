"""Plots as data, so that each format can draw them in its own way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from numeric.thinning import evenly

MOST_POINTS = 800

# Okabe and Ito's colours, which stay apart for colour-blind readers, then grey for what is background.
COLOURS = ("0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "000000", "9A9A9A")
BLACK, GREY = 6, 7

Style = Literal["line", "dashed", "thin", "points", "path"]


@dataclass(frozen=True, eq=False)
class Series:
    """`colour` is an index into COLOURS, and also chooses the shape of a point. A NaN breaks a line."""

    x: Any
    y: Any
    label: str = ""
    style: Style = "line"
    colour: int = 0

    @classmethod
    def through(cls, points: Any, label: str = "", style: Style = "line", colour: int = 0) -> Series:
        """From one row of x and y for each point."""
        return cls(points[:, 0], points[:, 1], label, style, colour)

    @property
    def points(self) -> np.ndarray:
        """At most about MOST_POINTS, evenly taken, with what is not finite as NaN."""
        pairs = np.column_stack([self.x, self.y]).astype(float)
        if self.style != "thin":
            pairs = pairs[evenly(len(pairs), MOST_POINTS)]
        return np.where((np.abs(pairs) < 1e300).all(axis=1, keepdims=True), pairs, np.nan)


@dataclass(frozen=True, eq=False)
class Plot:
    series: Sequence[Series]
    x_label: str
    y_label: str
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None


def grid(low: Sequence[float], high: Sequence[float], steps: int = 32) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.meshgrid(*(np.linspace(a, b, steps) for a, b in zip(low, high, strict=True)))
    return x, y


def level_curves(x: np.ndarray, y: np.ndarray, z: np.ndarray, levels: Sequence[float]) -> tuple[Any, Any]:
    """All the curves as one line with breaks."""
    from contourpy import contour_generator

    generator = contour_generator(x, y, z, line_type="ChunkCombinedNan")
    found: list[Any] = [generator.lines(level)[0][0] for level in levels]
    gap = np.full((1, 2), np.nan)
    points = np.vstack([gap, *(part for curve in found if curve is not None for part in (curve, gap))])
    return points[:, 0], points[:, 1]


def contours(function: Callable[[np.ndarray], float], low: Sequence[float], high: Sequence[float]) -> Series:
    """Level curves of a bowl, evenly spaced in distance from its bottom."""
    x, y = grid(low, high)
    z = np.array([function(point) for point in np.column_stack([x.ravel(), y.ravel()])]).reshape(x.shape)
    levels = z.min() + (z.max() - z.min()) * np.linspace(0.07, 0.9, 9) ** 2
    return Series(*level_curves(x, y, z, list(levels)), style="thin", colour=GREY)

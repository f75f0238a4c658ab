"""Plots as SVG, by matplotlib. Text stays text, so that the reader's fonts show any script."""

from __future__ import annotations

import io
import re
import warnings
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from derive.display import printable
from derive.errors import display_width
from derive.message import translate
from reports.plots import COLOURS, Plot

_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "derivant",  # or else the ids are random
    "text.parse_math": False,
    "font.size": 10,
    "font.family": "serif",
    "font.serif": ["DejaVu Serif"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-3, 5),
}
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.5},
    "dashed": {"linewidth": 1.1, "linestyle": "--"},
    "thin": {"linewidth": 0.5},
    "points": {"linestyle": "", "markersize": 3.6, "markeredgewidth": 0, "alpha": 0.7},
    "path": {"linewidth": 1.1, "markersize": 3.4, "markeredgewidth": 0},
}
_MARKERS = "o^sDvPXo"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_WIDTH, _HEIGHT, _LEGEND_ROW = 4.7, 2.9, 0.21  # inches
_FEW_POINTS = 60
_LEGEND_WIDTH = 54  # characters

_drawn: WeakKeyDictionary[Plot, dict[str, str]] = WeakKeyDictionary()


def _label(text: str, lang: str, most: int) -> str:
    shown = printable(translate(text, lang))
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def _log_tick(value: float, _: Any) -> str:
    mantissa, exponent = f"{value:.0e}".split("e")
    return (
        f"{value:g}"
        if 0.01 <= value <= 1000
        else f"{mantissa}×" * (mantissa != "1") + "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    )


def _draw(plot: Plot, lang: str) -> Figure:
    labels = [_label(series.label, lang, 34) for series in plot.series if series.label]
    columns = max(1, _LEGEND_WIDTH // (6 + max(map(display_width, labels), default=0)))
    legend = _LEGEND_ROW * -(-len(labels) // columns)
    figure = Figure(figsize=(_WIDTH, _HEIGHT + legend))
    axes = figure.add_subplot()
    handles = []
    for series in plot.series:
        marker = _MARKERS[series.colour] if series.style in ("points", "path") else ""
        drawn = axes.plot(
            *series.points.T, color="#" + COLOURS[series.colour], marker=marker, **_STYLES[series.style]
        )
        if series.style == "points" and len(series.points) < _FEW_POINTS:
            drawn[0].set(markersize=5, alpha=0.9)
        handles += drawn * bool(series.label)
    axes.set(
        xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear", ylim=plot.y_range
    )
    axes.set(xlabel=_label(plot.x_label, lang, 50), ylabel=_label(plot.y_label, lang, 34))
    for axis, logarithmic in ((axes.xaxis, plot.log_x), (axes.yaxis, plot.log_y)):
        axis.set_major_locator(LogLocator(numticks=7) if logarithmic else MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(NullLocator())
        if logarithmic:
            axis.set_major_formatter(FuncFormatter(_log_tick))
    # Margins from the number of characters, which is far quicker than a layout engine.
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
    left, height = 0.38 + 0.09 * max([4, *map(len, ticks)]), _HEIGHT + legend
    figure.subplots_adjust(left / _WIDTH, 0.47 / height, 0.97, (_HEIGHT - 0.15) / height)
    if labels:
        figure.legend(
            handles,
            labels,
            loc="upper center",
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            borderpad=0.3,
            labelspacing=0.3,
            handlelength=1.5,
            handletextpad=0.5,
            columnspacing=1.2,
        )
    return figure


def svg(plot: Plot, lang: str, salt: int) -> str:
    """`salt` keeps the ids of one figure apart from those of the others on a page."""
    text = drawing(plot, lang)
    for name in re.findall(r'<\w+ id="(\w+)"', text):
        text = text.replace(name, f"{name}-{salt}")
    return text


def drawing(plot: Plot, lang: str) -> str:
    """It is kept for as long as the plot is."""
    drawings = _drawn.setdefault(plot, {})
    if lang not in drawings:
        drawings[lang] = _printed(plot, lang)
    return drawings[lang]


def _printed(plot: Plot, lang: str) -> str:
    output = io.StringIO()
    settings = {**matplotlib.rcParamsDefault, **_SETTINGS}
    settings.pop("backend")
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Data has no positive")
        FigureCanvasSVG(_draw(plot, lang)).print_svg(
            output, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    text = output.getvalue()
    return re.sub(r'<g id="[\w.]+"', "<g", text[text.index("<svg") :])

"""The claimed slope along one probe, set against the measured one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from numeric.gradcheck import slopes
from numeric.gradcheck.probes import Probe
from numeric.gradcheck.program import Program
from numeric.gradcheck.slopes import CENTRAL, LEFT, RIGHT, SAFETY, Slope, Stencil

AGREEMENT = 2e-11  # two right formulas may differ by this much, relatively
RESOLUTION = 0.05  # agreement within a wider relative error bar than this is no evidence
NUDGES = 1 + 2.0**-51 * np.arange(4)  # factors on x that change only how things round


@dataclass(frozen=True)
class Reading:
    """`measured.error` covers the rounding of the claim as well as that of the measurement."""

    probe: Probe
    claimed: float
    size: float
    measured: Slope
    kink: tuple[float, float] | None = None  # the slopes to the left and to the right

    @property
    def gap(self) -> float:
        return abs(self.claimed - self.measured.value)

    @property
    def wrong(self) -> bool:
        return bool(np.isfinite(self.measured.error)) and not self.gap <= self.measured.error

    @property
    def precision(self) -> float:
        if self.measured.flat and self.claimed == 0:
            return 0.0
        return self.measured.error / self.size if 0 < self.size < np.inf else np.inf

    @property
    def confirmed(self) -> bool:
        return not self.wrong and self.precision <= RESOLUTION


class Site:
    """A point at which readings are taken."""

    def __init__(self, program: Program, x: np.ndarray) -> None:
        self.program, self.x = program, x
        self.value, self.claim = program.value(x), program.claim(x)

    def read(self, probe: Probe) -> Reading:
        """A reading from real values of f, or from its derived gradient if it has one."""
        if self.program.derived:
            return self._read_derived(probe)
        line, (finest, scale) = self._line(probe), probe.scales(self.x)
        claimed, size = probe.along(self.claim), probe.size(self.claim)
        # Agreement to ten digits is no accident, so most right gradients need no ladder.
        for step in (0.05 * scale, 0.005 * scale):
            slope = slopes.single(line, CENTRAL, step, self.program.value_epsilon)
            if abs(slope.value - claimed) <= AGREEMENT * size and slope.error < 10 * AGREEMENT * size:
                return Reading(probe, claimed, size, replace(slope, error=slope.error + AGREEMENT * size))

        def on(stencil: Stencil) -> Reading:
            rungs = slopes.ladder(line, stencil, finest, max(scale, 1), self.program.value_epsilon)
            return self._weigh(Reading(probe, claimed, size, Slope(np.nan, np.inf, scale)), stencil, rungs)

        central = on(CENTRAL)
        if central.measured.error <= RESOLUTION * max(size, abs(central.measured.value)):
            return central
        left, right = on(LEFT), on(RIGHT)
        if np.isnan(central.measured.value):  # the edge of the domain
            return min(left, right, key=lambda reading: reading.measured.error)
        if abs(left.measured.value - right.measured.value) > 2 * (left.measured.error + right.measured.error):
            unknown = Slope(np.nan, np.inf, min(left.measured.step, right.measured.step))
            return replace(central, measured=unknown, kink=(left.measured.value, right.measured.value))
        return central

    def read_complex(self, real: Reading) -> Reading | None:
        """A reading by complex steps, which subtract nothing but are blind to terms that are not analytic."""
        probe, step = real.probe, min(real.measured.step, 0.05 * real.probe.scales(self.x)[1])
        samples = []
        for k, nudge in enumerate(NUDGES):
            samples.append(self._complex_slope(probe, self.x * nudge, step * 0.7**k))
            if not np.isfinite(samples[-1]):
                return None
        return self._from_samples(probe, samples, step) if any(samples) else None

    def locate(self, reading: Reading, by_complex_steps: bool) -> int:
        """The component to blame for a wrong direction, found by keeping the worse half."""
        step = reading.measured.step

        def gap(probe: Probe) -> float:
            if self.program.derived:
                slope = probe.along(self._derived[0])
            elif by_complex_steps:
                slope = self._complex_slope(probe, self.x, step)
            else:
                slope = slopes.single(self._line(probe), CENTRAL, step, 0).value
            return float(np.nan_to_num(abs(slope - probe.along(self.claim)), nan=np.inf))

        probe = reading.probe
        while probe.index is None:
            probe = max(probe.halves(), key=gap)
        return probe.index

    @cached_property
    def _derived(self) -> list[np.ndarray]:
        return [self.program.derived_gradient(self.x * nudge) for nudge in NUDGES]

    def _read_derived(self, probe: Probe) -> Reading:
        samples = [probe.along(gradient) for gradient in self._derived]
        return self._from_samples(probe, samples, 1e-3 * probe.scales(self.x)[1])

    def _from_samples(self, probe: Probe, samples: list[float], step: float) -> Reading:
        """A reading from slopes that are exact but for rounding, which their spread shows."""
        claimed, size = probe.along(self.claim), probe.size(self.claim)
        error = SAFETY * float(np.nan_to_num(np.ptp(samples), nan=np.inf))
        if np.isfinite(claimed):
            error += AGREEMENT * size
            if abs(samples[0] - claimed) > error:
                error += self._roughness(probe, CENTRAL, step)[0]
        return Reading(probe, claimed, size, Slope(samples[0], error, step, flat=not any(samples)))

    def _line(self, probe: Probe) -> slopes.Line:
        return cache(lambda t: self.program.value(probe.moved(self.x, t)) if t else self.value)

    def _complex_slope(self, probe: Probe, x: np.ndarray, step: float) -> float:
        return self.program.imaginary_part(probe.moved(x, 1e-20j * step)) / (1e-20 * step)

    def _weigh(self, reading: Reading, stencil: Stencil, rungs: list[Slope]) -> Reading:
        """Choose the rung on which to judge the claim.

        If the claim is right, whatever it does over a stencil f does too, even below f's noise. So its own
        misfit belongs in the error bar, and where that misfit is shape and not rounding, a finer rung is due.
        """
        best, previous = reading.measured, np.inf
        for rung in reversed(rungs):
            if not np.isfinite(reading.claimed):
                finite = rung.flat or rung.error <= RESOLUTION * abs(rung.value)
                return replace(reading, measured=rung if finite else replace(rung, error=np.inf))
            error, rough, extent = rung.error + AGREEMENT * reading.size, 0.0, 0.0
            if abs(rung.value - reading.claimed) > error:
                rough, extent = self._roughness(reading.probe, stencil, rung.step)
            if error + rough < best.error:
                best = replace(rung, error=error + rough)
            if rough <= error or previous / 3 < rough < 1e-3 * extent:
                break
            previous = rough
        return replace(reading, measured=best)

    def _roughness(self, probe: Probe, stencil: Stencil, step: float) -> tuple[float, float]:
        """How far the claim strays from a polynomial over the stencil, and how large it gets."""
        # A one-sided stencil stays off x itself, where the claim may be a convention for a kink.
        shift = 1e-6 * step * (stencil.nodes[0] + stencil.nodes[-1])

        def claim(t: float) -> float:
            return probe.along(self.program.claim(probe.moved(self.x, t + shift)))

        # One stencil has four degrees of freedom, too few to bound noise with.
        samples = [stencil.sample(claim, step * part) for part in (1, 0.83, 0.61)]
        if not np.isfinite(samples).all():
            return np.inf, 0.0
        size = probe.size(self.claim)
        if np.ptp(samples) == 0:  # perhaps saturated, as 1 - tanh(x)^2 is: it rounds as it does nearer 0
            size = max(size, probe.size(np.nan_to_num(self.program.claim(self.x / 16), posinf=0, neginf=0)))
        rough = 2 * SAFETY * (max(map(stencil.misfit, samples)) + self.program.claim_epsilon * size)
        return float(rough), float(np.abs(samples).max())

"""Readings along the same probes at x and at points near it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from numeric.gradcheck.probes import Probe, random_directions
from numeric.gradcheck.program import Program
from numeric.gradcheck.readings import Reading, Site

EVERY_COMPONENT = 100  # with more variables than this, random directions stand in for the components


class Survey:
    """`real[k][j]` is the reading at `sites[k]` along `probes[j]`, and `complex[k][j]` its counterpart."""

    def __init__(self, program: Program, seed: int) -> None:
        self.program, self.rng = program, np.random.default_rng(seed)
        self.sites: list[Site] = []
        self.real: list[list[Reading]] = []
        self.complex: list[list[Reading | None]] = []
        self.analytic = not program.derived  # whether complex steps are of use
        x = program.start
        square = len(program.shape) == 2 and program.shape[0] == program.shape[1] > 1
        # The order of the entries of the transpose.
        self.mirror = np.arange(x.size).reshape(program.shape).T.ravel() if square else None
        self.symmetric = square and np.ptp(x) > 0 and np.allclose(x, x[self.mirror], rtol=1e-12, atol=0)
        self.complete = x.size <= EVERY_COMPONENT
        site = Site(program, x)
        if self.complete:
            self.probes = [Probe.axis(index) for index in range(x.size)]
        else:
            self.probes = random_directions(x, site.claim, self.rng)
        self._visit(site)

    def visit_nearby(self, shrink: bool = False) -> None:
        """Read at one more point, if f is defined there.

        `shrink` takes unconfirmed components towards 0, out of saturation, and those at 0 well away from it.
        """
        x = self.program.start
        move = self._spread() * self.rng.uniform(0.1, 0.3, x.size) * self.rng.choice([-1, 1], x.size)
        move = np.where(x * (x + move) < 0, -move, move)  # a formula may rely on the signs of x
        for j in self.unconfirmed() if shrink else []:
            where = self.probes[j].where
            move[where] = np.where(x[where], x[where] * self.rng.uniform(-0.96, -0.92), 1e3 * move[where])
        if self.symmetric:  # or on its symmetry
            move = np.where(np.tri(self.program.shape[0], dtype=bool).ravel(), move, move[self.mirror])
        for attempt in (move, np.abs(move), -np.abs(move), *(move / 10**k for k in range(1, 12))):
            site = Site(self.program, (x + attempt).astype(self.program.dtype).astype(float))
            if np.isfinite(site.value) and np.isfinite(site.claim).all():
                return self._visit(site)
        return None

    def best(self, k: int) -> list[Reading]:
        """At site k, the more accurate reading along each probe."""
        return [self._best(k, j) for j in range(len(self.probes))]

    def table(self) -> list[list[Reading]]:
        return [self.best(k) for k in range(len(self.sites))]

    def along(self, vector: Callable[[Site], np.ndarray]) -> np.ndarray:
        """A vector field's slopes, laid out like `table`."""
        return np.array([[probe.along(v) for probe in self.probes] for v in map(vector, self.sites)])

    def unconfirmed(self) -> list[int]:
        """The probes along which the claim has not been borne out at any site."""
        missing = [j for j in range(len(self.probes)) if not self._confirmations(j)]
        if self.complete:
            return missing
        # Either of the first two directions moves every component; the third favours the flattest.
        return missing if {0, 1} <= set(missing) else [j for j in missing if self.best(0)[j].wrong]

    def loosest(self) -> Reading:
        """Of each probe's best confirmation, the one with the widest error bar."""
        confirmations = filter(None, map(self._confirmations, range(len(self.probes))))
        return max((min(c, key=lambda r: r.precision) for c in confirmations), key=lambda r: r.precision)

    def _confirmations(self, j: int) -> list[Reading]:
        # That both vanish somewhere else says nothing for a claim that does not vanish at x.
        column = [self._best(k, j) for k in range(len(self.sites))]
        return [r for r in column if r.confirmed and (r.size or not column[0].size)]

    def _best(self, k: int, j: int) -> Reading:
        real, sharp = self.real[k][j], self.complex[k][j]
        return sharp if sharp and self.analytic and sharp.measured.error < real.measured.error else real

    def _visit(self, site: Site) -> None:
        self.sites.append(site)
        self.real.append([])
        self.complex.append([])
        self._read()
        wrong = [r for r in self.real[-1] + self.best(-1) if r.wrong]
        if wrong and all(r.probe.index is None for r in wrong):
            index = site.locate(wrong[0], by_complex_steps=not any(r.wrong for r in self.real[-1]))
            self.probes.append(Probe.axis(index))
            self._read()

    def _read(self) -> None:
        """Take the readings that are still missing."""
        for site, reals, sharps in zip(self.sites, self.real, self.complex, strict=True):
            for probe in self.probes[len(reals) :]:
                real = site.read(probe)
                sharp = (
                    site.read_complex(real) if self.analytic and np.isfinite(real.measured.error) else None
                )
                if sharp and not sharp.measured.meets(real.measured):
                    self.analytic = False
                reals.append(real)
                sharps.append(sharp)

    def _spread(self) -> np.ndarray:
        """How far each component can move: about its own size, or as far as f was found smooth."""
        size = np.abs(self.program.start)
        reach = np.zeros(size.size) if self.complete else np.where(size, 0, self.real[0][1].measured.step)
        reach = np.minimum(reach, 1)
        for reading in self.real[0]:
            if (i := reading.probe.index) is not None:
                slope = reading.measured
                lost = not slope.flat and slope.error > abs(slope.value)
                reach[i] = slope.step if lost else min(slope.step, max(size[i], 1))
                if not size[i] and abs(slope.value) <= slope.error:  # a flat spot at 0 shows no scale
                    reach[i] = max(reach[i], 1)
        return np.maximum(reach, size / 2)

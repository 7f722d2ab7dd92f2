"""How large a shift is, in words."""

from dataclasses import dataclass
from enum import StrEnum

MIN_DOCUMENTS = 30
# Shares are quotients, so one that is exactly on a threshold can come out a hair below it.
ROUNDING = 1e-12


class Level(StrEnum):
    STABLE = "stable"
    INSUFFICIENT = "insufficient"
    MODERATE = "moderate"
    MAJOR = "major"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @property
    def drifted(self) -> bool:
        return self is Level.MODERATE or self is Level.MAJOR


_SEVERITY = {level: index for index, level in enumerate(Level)}


def worst(*levels: Level) -> Level:
    return max(levels, key=_SEVERITY.__getitem__, default=Level.STABLE)


def _level(moderate: bool, major: bool) -> Level:
    return Level.MAJOR if major else Level.MODERATE if moderate else Level.STABLE


@dataclass(frozen=True)
class Thresholds:
    psi_moderate: float = 0.1
    psi_major: float = 0.25
    ks_moderate: float = 0.15
    ks_major: float = 0.25
    z_moderate: float = 2.0
    rate_moderate_change: float = 0.3
    rate_moderate_points: float = 0.02
    rate_major_factor: float = 2.0
    rate_major_points: float = 0.05
    new_category_moderate: float = 0.01
    new_category_major: float = 0.05
    decile_change: float = 0.3
    false_alerts_a_year: float = 2.5

    def of_spread(self, psi: float, ks: float | None = None, z: float | None = None) -> Level:
        ks, z = ks or 0.0, abs(z or 0.0)
        return _level(
            psi >= self.psi_moderate or ks + ROUNDING >= self.ks_moderate or z > self.z_moderate,
            psi > self.psi_major or ks - ROUNDING > self.ks_major,
        )

    def of_rate(self, before: float, after: float) -> Level:
        """Judged on the rarer side: 98% to 96% is 2% doubling."""
        if before > 0.5:
            before, after = 1 - before, 1 - after
        moved, ratio = abs(after - before) + ROUNDING, self.of_volume(before, after)
        return _level(
            ratio.drifted and moved >= self.rate_moderate_points,
            ratio is Level.MAJOR and moved >= self.rate_major_points,
        )

    def of_volume(self, before: float, after: float) -> Level:
        low, high = sorted((before, after))
        return _level(
            high - low + ROUNDING >= before * self.rate_moderate_change,
            high + ROUNDING >= low * self.rate_major_factor,
        )

    def of_new_category(self, share: float) -> Level:
        return _level(share >= self.new_category_moderate, share >= self.new_category_major)

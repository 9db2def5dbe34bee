"""A made-up town: a street grid with lights, tunnels and sites. Plan coordinates are metres along the grid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waystop.core.arrays import Array, Bools, Floats
from waystop.core.sphere import METRES_PER_DEGREE

BLOCK_M = 170.0
BLOCKS = 60
MAIN_ROAD_M = 5 * BLOCK_M
ZONE = "Europe/Berlin"


class SiteKind(NamedTuple):
    """How many sites of a kind the town has, and the shares that have a yard and that guard it with a barrier."""

    sites: int
    yard: float
    barrier: float


SITE_KINDS = {
    "base": SiteKind(3, 1.0, 0.6),
    "supplier": SiteKind(8, 1.0, 0.6),
    "customer": SiteKind(900, 0.25, 0.15),
    "rest": SiteKind(10, 0.7, 0.0),
    "fuel": SiteKind(6, 1.0, 0.0),
    "home": SiteKind(200, 0.4, 0.0),
    "office": SiteKind(25, 0.9, 0.6),
    "shop": SiteKind(40, 0.7, 0.4),
    "kerb": SiteKind(60, 0.1, 0.0),
    "drive_through": SiteKind(8, 1.0, 0.0),
}


@dataclass(frozen=True)
class Sites:
    """Each site lies to the right of an east-west street, for vehicles that travel in its `direction` (1 or -1)."""

    kind: Array
    x_m: Floats
    street_m: Floats
    direction: Floats
    depth_m: Floats
    barrier: Bools
    popularity: Floats
    multipath: Floats

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Sites":
        counts, yard, barrier = np.array(list(SITE_KINDS.values())).T
        kind = np.repeat(np.arange(len(counts)), counts.astype(int))
        size = len(kind)
        column, row = random.triangular(1, BLOCKS / 2, BLOCKS - 1, (2, size)).astype(int)
        has_yard = random.random(size) < yard[kind]
        # Some vehicles pull in to the kerb; others just stop in the lane.
        kerb_m = random.choice([0.0, 2.5, 4.0], size)
        return cls(
            kind=np.array(list(SITE_KINDS))[kind],
            x_m=column * BLOCK_M + random.uniform(35, BLOCK_M - 35, size),
            street_m=row * BLOCK_M,
            direction=random.choice([-1.0, 1.0], size),
            depth_m=np.where(has_yard, random.uniform(18, 70, size), kerb_m),
            barrier=has_yard & (random.random(size) < barrier[kind]),
            popularity=random.lognormal(0, 1, size),
            multipath=1 + random.exponential(0.5, size) + 3 * (random.random(size) < 0.05),
        )

    @property
    def y_m(self) -> Floats:
        return self.street_m - self.direction * self.depth_m


@dataclass(frozen=True)
class Town:
    """`red_s` and `jam_risk` have a cell for each junction; a junction with no light has a red phase of 0 s."""

    lat: float
    lon: float
    bearing: float
    sites: Sites
    red_s: Floats
    jam_risk: Floats
    tunnels_m: Floats

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Town":
        shape = (BLOCKS + 1, BLOCKS + 1)
        main = (np.arange(BLOCKS + 1) * BLOCK_M % MAIN_ROAD_M == 0).astype(int)
        has_light = random.random(shape) < np.array([0.06, 0.22, 0.9])[np.add.outer(main, main)]
        level_crossing = random.random(shape) < 0.015
        west = random.uniform(0.2, 0.7, 3) * BLOCKS * BLOCK_M
        return cls(
            lat=random.uniform(49.8, 52.4),
            lon=random.uniform(8.0, 11.5),
            bearing=random.uniform(0, 2 * np.pi),
            sites=Sites.draw(random),
            red_s=has_light * random.uniform(20, 85, shape) * np.where(level_crossing, 3, 1),
            jam_risk=has_light * np.where(random.random(shape) < 0.05, 0.06, 0.003),
            tunnels_m=np.c_[west, west + random.uniform(400, 1200, 3), random.integers(3, 10, 3) * MAIN_ROAD_M],
        )

    def underground(self, x_m: Floats, y_m: Floats) -> Bools:
        """Whether each point is in a tunnel."""
        inside = np.zeros(len(x_m), bool)
        for west, east, street in self.tunnels_m:
            inside |= (y_m == street) & (x_m > west) & (x_m < east)
        return inside

    def position(self, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
        """Latitude and longitude. The grid is turned, and bent so that its streets curve gently."""
        x_m, y_m = x_m + 50 * np.sin(y_m / 600), y_m + 50 * np.sin(x_m / 700)
        cos, sin = np.cos(self.bearing), np.sin(self.bearing)
        lat = self.lat + (x_m * sin + y_m * cos) / METRES_PER_DEGREE
        return lat, self.lon + (x_m * cos - y_m * sin) / (METRES_PER_DEGREE * np.cos(np.radians(self.lat)))

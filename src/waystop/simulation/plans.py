"""What each vehicle sets out to do: the kinds of day, and the visits that they are made of."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waystop.core.arrays import Array, Floats, Ints
from waystop.simulation.town import SITE_KINDS, Sites


class Task(NamedTuple):
    """Between `fewest` and `most` visits to sites of one kind, with durations that scatter about a median."""

    activity: str
    site_kind: str
    fewest: int
    most: int
    median_min: float


class DayKind(NamedTuple):
    departure_h: float
    tasks: tuple[Task, ...]


class VehicleClass(NamedTuple):
    base_kind: str
    base_activity: str
    acceleration_mps2: float
    day_kinds: dict[str, DayKind]


_LOAD = Task("pickup", "supplier", 1, 1, 30)
_BREAK = Task("rest", "rest", 1, 1, 40)
_FUEL = Task("work_other", "fuel", 0, 1, 8)
_DROPS = Task("delivery", "customer", 5, 8, 14)
_HAUL = (Task("pickup", "supplier", 1, 1, 45), Task("delivery", "customer", 1, 1, 50))
_PARCELS = Task("delivery", "customer", 14, 22, 2.2)
_FAILED = Task("anomaly", "customer", 0, 1, 3)
_JOBS = Task("work_other", "customer", 1, 2, 80)
_SHOPPING = Task("parked", "shop", 1, 3, 18)
_SNACK = Task("drive_through", "drive_through", 0, 1, 1)
_PICK_UP = Task("pick_up", "kerb", 1, 1, 0.55)
_DROP_OFF = Task("drop_off", "kerb", 1, 1, 0.4)
_LIFT = (_PICK_UP, _DROP_OFF)

VEHICLE_CLASSES = {
    "truck": VehicleClass(
        "base",
        "off_shift",
        0.8,
        {
            "early_round": DayKind(5, (_LOAD, _DROPS, _BREAK, _DROPS, _FUEL)),
            "shuttle": DayKind(8.5, (*_HAUL, *_HAUL, _BREAK, *_HAUL, Task("pickup_delivery", "supplier", 1, 1, 55))),
            "late_round": DayKind(15.5, (_LOAD, _DROPS, _BREAK, _DROPS, _FAILED)),
        },
    ),
    "van": VehicleClass(
        "base",
        "off_shift",
        1.2,
        {
            "parcels": DayKind(7.5, (_LOAD, _PARCELS, _FAILED, _BREAK, _PARCELS, Task("pickup", "customer", 1, 4, 4))),
            "service_calls": DayKind(8, (_JOBS, _FUEL, _BREAK, _JOBS)),
        },
    ),
    "car": VehicleClass(
        "home",
        "parked",
        1.6,
        {
            "commute": DayKind(7.3, (*_LIFT, _SNACK, Task("parked", "office", 1, 1, 480), *_LIFT, _SHOPPING)),
            "errands": DayKind(10, (_SHOPPING, *_LIFT, _SNACK, Task("parked", "shop", 1, 2, 3), *_LIFT, _SHOPPING)),
            "lifts": DayKind(17, (*_LIFT, *_LIFT, _SNACK, _SHOPPING, *_LIFT, _SNACK, *_LIFT)),
        },
    ),
}
DAY_OFF = "day_off"


@dataclass(frozen=True)
class Plan:
    """Visits in order, from the base and back to it. One lasts `duration_s`, and at least until `until_s`."""

    site: Ints
    activity: Array
    duration_s: Floats
    until_s: Floats
    day_kinds: list[str]


def draw_plan(vehicle: VehicleClass, sites: Sites, midnights_s: Floats, random: np.random.Generator) -> Plan:
    """One vehicle's visits in the days between these midnights, the first of which is a Monday."""
    base = random.choice(np.flatnonzero(sites.kind == vehicle.base_kind))
    haunts = _haunts(sites, random)
    habit = random.dirichlet(np.full(len(vehicle.day_kinds), 0.4))
    visits = [(base, vehicle.base_activity, 1.0)]
    departures_s, day_kinds = {}, []
    for day, midnight_s in enumerate(midnights_s[:-1]):
        if day > 0 and random.random() < (0.7 if day % 7 >= 5 else 0.03):
            day_kinds.append(DAY_OFF)
            continue
        day_kinds.append(list(vehicle.day_kinds)[random.choice(len(habit), p=habit)])
        departure_h, tasks = vehicle.day_kinds[day_kinds[-1]]
        departures_s[len(visits) - 1] = midnight_s + 3600 * random.normal(departure_h, 0.35)
        for task in tasks:
            visits += _visits(task, haunts[task.site_kind], random)
        visits.append((base, vehicle.base_activity, 3600.0))
    departures_s[len(visits) - 1] = midnights_s[-1]
    until_s = np.zeros(len(visits))
    until_s[list(departures_s)] = list(departures_s.values())
    site, activity, duration_s = map(np.array, zip(*visits, strict=True))
    return Plan(site, activity, duration_s, until_s, day_kinds)


def _haunts(sites: Sites, random: np.random.Generator) -> dict[str, Ints]:
    """The sites of each kind that one vehicle uses, in the order of a round about the middle of its territory."""
    middle = random.integers(len(sites.kind))
    east_m, north_m = sites.x_m - sites.x_m[middle], sites.y_m - sites.y_m[middle]
    appeal = np.log(sites.popularity) - np.hypot(east_m, north_m) / 900 + random.gumbel(size=len(east_m))
    ranked = np.argsort(-appeal)
    haunts = {}
    for name, kind in SITE_KINDS.items():
        chosen = ranked[sites.kind[ranked] == name][: 1 if name == "office" else max(3, kind.sites // 7)]
        haunts[name] = chosen[np.argsort(np.arctan2(north_m[chosen], east_m[chosen]))]
    return haunts


def _visits(task: Task, haunts: Ints, random: np.random.Generator) -> list[tuple[int, str, float]]:
    count = random.integers(task.fewest, task.most + 1)
    site = haunts[(random.integers(len(haunts)) + random.integers(1, 3, count).cumsum()) % len(haunts)]
    # Long stays keep to a timetable; short ones vary severalfold.
    spread = min(0.7, 2 / np.sqrt(task.median_min))
    duration_s = 8 + 60 * task.median_min * random.lognormal(0, spread, count)
    return list(zip(site.tolist(), [task.activity] * count, duration_s.tolist(), strict=True))

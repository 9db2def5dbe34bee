"""From a plan to a path through the town, and the marks along it where the vehicle slows or stands."""

from dataclasses import dataclass

import numpy as np

from waystop.core.arrays import Array, Floats, Ints
from waystop.simulation.plans import Plan
from waystop.simulation.town import BLOCK_M, MAIN_ROAD_M, Sites, Town

# Each visit adds these vertices to the path: four street corners on the way there, then a loop through the site.
VERTICES = 10
ENTRY, GATE_IN, REVERSAL, BAY, GATE_OUT, EXIT = range(4, VERTICES)
YARD_DEPTH_M = 10

# `speed_mps` is the most allowed at the mark, and `visit` is -1 for all but the stand that the plan asked for.
MARK = np.dtype([("along_m", "f8"), ("speed_mps", "f8"), ("wait_s", "f8"), ("activity", "U15"), ("visit", "i8")])


@dataclass(frozen=True)
class Route:
    """A path's vertices, with the distance along it of each, and its marks in order."""

    x_m: Floats
    y_m: Floats
    along_m: Floats
    marks: Array


def draw_route(plan: Plan, town: Town, random: np.random.Generator) -> Route:
    """The way from the plan's first site to its last."""
    x_m, y_m = _path(plan, town.sites, random)
    along_m = np.r_[0, np.hypot(np.diff(x_m.ravel()), np.diff(y_m.ravel())).cumsum()].reshape(x_m.shape)
    corners = along_m[:, [0, 1, 2, 3, ENTRY, GATE_IN, GATE_OUT, EXIT]]
    in_yard = (town.sites.depth_m[plan.site, None] > YARD_DEPTH_M) & (np.arange(8) >= 4)
    marks = np.concatenate(
        [
            _marks(corners, np.where(in_yard, 2.5, 5.5) * random.uniform(0.7, 1.2, corners.shape), 0, "driving"),
            *_at_sites(plan, town.sites, x_m, along_m, random),
            *_at_junctions(town, x_m, y_m, along_m, random),
        ]
    )
    marks = marks[(marks["along_m"] >= along_m[0, BAY]) & (marks["along_m"] <= along_m[-1, BAY])]
    return Route(x_m.ravel(), y_m.ravel(), along_m.ravel(), marks[np.argsort(marks["along_m"], kind="stable")])


def _marks(
    along_m: Floats, speed_mps: Floats | float, wait_s: Floats | float, activity: Array | str, visit: Ints | int = -1
) -> Array:
    marks = np.empty(along_m.shape, MARK)
    for name, values in zip(MARK.names or (), (along_m, speed_mps, wait_s, activity, visit), strict=True):
        marks[name] = values
    return marks.ravel()


def _runs(counts: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end, each element's run and its place in that run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (counts.cumsum() - counts)[run]


def _path(plan: Plan, sites: Sites, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A row of vertices for each visit. Vehicles go round the block where they must, and prefer main roads."""
    x_m, street_m, direction = sites.x_m[plan.site], sites.street_m[plan.site], sites.direction[plan.site]
    count, depth_m = len(x_m), sites.depth_m[plan.site]
    before_m = (x_m // BLOCK_M + (direction < 0)) * BLOCK_M
    left_m, last_street_m = np.roll(before_m + direction * BLOCK_M, 1), np.roll(street_m, 1)
    main_road_m = np.round((street_m + last_street_m) / 2 / MAIN_ROAD_M) * MAIN_ROAD_M
    across_m = main_road_m.clip(np.minimum(street_m, last_street_m), np.maximum(street_m, last_street_m))

    bay_x_m = x_m + random.uniform(-10, 10, count)
    bay_y_m = street_m - direction * depth_m * random.uniform(0.85, 1.1, count)
    gate_y_m = (street_m + bay_y_m) / 2
    brief = np.isin(plan.activity, ("drive_through", "drop_off", "pick_up"))
    reverses = ~brief & (random.random(count) < np.where(depth_m > YARD_DEPTH_M, 0.55, 0.15))
    ahead_m: list[Floats | float] = [-22, -14, reverses * random.uniform(5, 12, count), 0, 14, 22]
    return (
        np.column_stack([left_m, left_m, before_m, before_m, *(bay_x_m + direction * step for step in ahead_m)]),
        np.c_[last_street_m, across_m, across_m, street_m, street_m, gate_y_m, bay_y_m, bay_y_m, gate_y_m, street_m],
    )


def _at_sites(plan: Plan, sites: Sites, x_m: Floats, along_m: Floats, random: np.random.Generator) -> list[Array]:
    """The visits themselves, and the barriers, manoeuvres and drive-through queues beside them."""
    gates_m = along_m[sites.barrier[plan.site]][:, [GATE_IN, GATE_OUT]]
    reversals_m = along_m[x_m[:, REVERSAL] != x_m[:, BAY], REVERSAL]
    visit, place = _runs((plan.activity == "drive_through") * random.integers(1, 5, len(plan.site)))
    return [
        _marks(along_m[:, BAY], 0, plan.duration_s, plan.activity, np.arange(len(plan.site))),
        _marks(gates_m, 0, random.lognormal(np.log(12), 0.6, gates_m.shape), "barrier"),
        _marks(reversals_m, 0, random.uniform(1.5, 6, len(reversals_m)), "manoeuvre"),
        _marks(along_m[visit, BAY] - 6.5 * (place + 1), 0, random.uniform(12, 70, len(visit)), "drive_through"),
    ]


def _at_junctions(town: Town, x_m: Floats, y_m: Floats, along_m: Floats, random: np.random.Generator) -> list[Array]:
    """The flow's speed at each junction passed, and the queues before some of them."""
    east_m, north_m = np.diff(x_m[:, :4]).ravel(), np.diff(y_m[:, :4]).ravel()
    blocks = np.round((abs(east_m) + abs(north_m)) / BLOCK_M).astype(int)
    leg, step = _runs(blocks + (np.arange(len(blocks)) % 3 == 2))
    visit, corner = np.divmod(leg, 3)
    column = np.round(x_m[visit, corner] / BLOCK_M + step * np.sign(east_m[leg])).astype(int)
    row = np.round(y_m[visit, corner] / BLOCK_M + step * np.sign(north_m[leg])).astype(int)
    at_m, red_s, count = along_m[visit, corner] + step * BLOCK_M, town.red_s[column, row], len(leg)

    congestion = random.lognormal(0, 0.4, len(x_m))[visit]
    jam = random.random(count) < town.jam_risk[column, row] * congestion
    held = random.random(count) < np.where(red_s > 0, 0.42, 0.035) * congestion
    stands = np.where(jam, random.integers(5, 25, count), held * random.geometric(np.where(red_s > 0, 0.75, 0.9)))
    front_m = 8 + 7 * np.floor(random.exponential(np.where(red_s > 0, 2.2, 0.4) * congestion))
    spacing_m = random.uniform(7, 32, count)

    junction, place = _runs(stands)
    size = len(junction)
    back_m = front_m[junction] + spacing_m[junction] * (place + random.uniform(-0.3, 0.3, size) * (place > 0))
    at_light_s = 2 + random.random(size) * np.maximum(red_s[junction], 9)
    queue = _marks(
        at_m[junction] - back_m, 0, np.where(jam[junction], random.lognormal(3.1, 0.8, size), at_light_s), "traffic"
    )
    on_street = queue["along_m"] > along_m[visit[junction] - 1, EXIT] + 10
    main = (row * BLOCK_M % MAIN_ROAD_M == 0) | (column * BLOCK_M % MAIN_ROAD_M == 0)
    flow_mps = np.where(main, 14, 10) * random.uniform(0.55, 1.15, count) / np.sqrt(congestion.clip(0.8))
    return [_marks(at_m, flow_mps, 0, "driving"), queue[on_street]]

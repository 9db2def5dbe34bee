"""From a route to motion in time, with acceleration and braking, and the true activity at every moment."""

from dataclasses import dataclass

import numpy as np

from waystop.core.arrays import Array, Floats
from waystop.simulation.plans import Plan
from waystop.simulation.route import Route

CREEP_WITHIN_M = 45


@dataclass(frozen=True)
class Episodes:
    """Spans of time in order, each with an activity."""

    start_s: Floats
    end_s: Floats
    activity: Array


@dataclass(frozen=True)
class Motion:
    """Acceleration is constant from one knot to the next. `visits` has an episode for each visit of the plan."""

    knot_s: Floats
    along_m: Floats
    speed_mps: Floats
    visits: Episodes
    stands: Episodes
    labels: Episodes

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The distance along the route and the speed at these times."""
        knot = np.searchsorted(self.knot_s, time_s, side="right") - 1
        speed_mps = np.interp(time_s, self.knot_s, self.speed_mps)
        return self.along_m[knot] + (time_s - self.knot_s[knot]) * (self.speed_mps[knot] + speed_mps) / 2, speed_mps


def drive(plan: Plan, route: Route, acceleration_mps2: float, random: np.random.Generator) -> Motion:
    """Follow the route as fast as its marks allow."""
    marks = route.marks
    standing, is_visit = marks["wait_s"] > 0, marks["visit"] >= 0
    stands = marks[standing]
    # From one stand of a queue to the next, and from a reversal to the bay, the vehicle creeps.
    before, after = stands["activity"][:-1], stands["activity"][1:]
    creeps = (np.diff(stands["along_m"]) < CREEP_WITHIN_M) & ((before == after) | (before == "manoeuvre"))
    creep_mps = random.uniform(0.8, 3, len(creeps)) * np.where(before == "traffic", 1.3, 0.6)
    limit_mps = np.where(creeps, creep_mps, np.inf)[standing.cumsum()[:-1] - 1]
    cruise_mps = np.maximum(marks["speed_mps"][:-1], marks["speed_mps"][1:]) + random.uniform(0.3, 2, len(limit_mps))
    cruise_mps = np.maximum(cruise_mps, np.minimum(9, np.sqrt(np.diff(marks["along_m"])) * 0.8))
    along_m, speed_mps = _knots(marks, np.minimum(cruise_mps, limit_mps), acceleration_mps2)

    step_s = np.r_[0, 2 * np.diff(along_m) / np.maximum(speed_mps[:-1] + speed_mps[1:], 1e-3)]
    step_s[1::4] = marks["wait_s"]
    knot_s, not_before_s = step_s.cumsum(), np.zeros(len(step_s))
    not_before_s[1::4][is_visit] = plan.until_s
    knot_s += np.maximum.accumulate(np.maximum(not_before_s - knot_s, 0))

    arrival_s, departure_s = knot_s[0::4], knot_s[1::4]
    stood = Episodes(arrival_s[standing], departure_s[standing], stands["activity"])
    visits = Episodes(arrival_s[is_visit], departure_s[is_visit], plan.activity)
    return Motion(knot_s, along_m, speed_mps, visits, stood, _labels(stood, creeps))


def _knots(marks: Array, cruise_mps: Floats, acceleration_mps2: float) -> tuple[Floats, Floats]:
    """Distances and speeds of four knots a mark: arriving, leaving, reaching full speed and starting to brake."""
    at_m, gain, loss = marks["along_m"], 2 * acceleration_mps2, 2.8 * acceleration_mps2
    # Squared speeds change in proportion to distance, so running minima give what every other mark permits.
    square = np.minimum(marks["speed_mps"], np.r_[cruise_mps, 0]) ** 2
    square = np.minimum.accumulate(square - gain * at_m) + gain * at_m
    square = (np.minimum.accumulate((square + loss * at_m)[::-1])[::-1] - loss * at_m).clip(0)
    square[marks["wait_s"] > 0] = 0
    now, then = square[:-1], square[1:]
    reachable = (gain * loss * np.diff(at_m) + loss * now + gain * then) / (gain + loss)
    peak = np.maximum(np.minimum(cruise_mps**2, reachable), np.maximum(now, then))
    along_m = np.c_[at_m[:-1], at_m[:-1], at_m[:-1] + (peak - now) / gain, at_m[1:] - (peak - then) / loss]
    return (
        np.maximum.accumulate(np.r_[along_m.ravel(), at_m[-1], at_m[-1]]),
        np.sqrt(np.r_[np.c_[now, now, peak, peak].ravel(), 0, 0]),
    )


def _labels(stands: Episodes, creeps: Array) -> Episodes:
    """Creeping belongs to the activity that it starts from, so a queue is one episode."""
    end_s = np.r_[np.where(creeps, stands.start_s[1:], stands.end_s[:-1]), stands.end_s[-1]]
    continues = creeps & (stands.activity[:-1] == stands.activity[1:])
    first, last = np.r_[True, ~continues], np.r_[~continues, True]
    return Episodes(stands.start_s[first], end_s[last], stands.activity[first])

"""What the vehicle's bus reports. No signal is a perfect sign of any activity."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Bools, Floats
from waystop.simulation.motion import Episodes, Motion
from waystop.simulation.route import Route

GEARS = ("P", "R", "N", "D")
PASSENGER_ACTIVITIES = ("pick_up", "drop_off")


def during(time_s: Floats, start_s: Floats, end_s: Floats) -> Bools:
    """Whether each of these sorted times lies in any of the spans."""
    first, stop = np.searchsorted(time_s, start_s), np.searchsorted(time_s, np.maximum(start_s, end_s))
    size = len(time_s) + 1
    return (np.bincount(first, minlength=size) - np.bincount(stop, minlength=size)).cumsum()[:-1] > 0


@dataclass(frozen=True)
class Conduct:
    """What the driver does at each visit: whether they get out and switch off, and when they begin and finish."""

    gets_out: Bools
    switches_off: Bools
    settled_s: Floats
    ready_s: Floats

    @classmethod
    def draw(cls, visits: Episodes, random: np.random.Generator) -> "Conduct":
        count, duration_s = len(visits.activity), visits.end_s - visits.start_s
        stays_in = np.isin(visits.activity, (*PASSENGER_ACTIVITIES, "drive_through"))
        gets_out = random.random(count) < np.select([stays_in, visits.activity == "rest"], [0.03, 0.5], 0.97)
        # Each driver has a length of stop up to which they tend to leave the engine running.
        patience_s = random.lognormal(np.log(150), 1.1) * random.lognormal(0, 1, count)
        switches_off = (duration_s > np.where(stays_in, 4, 1) * patience_s) | (duration_s > 7200)
        arriving_s, leaving_s = np.minimum(random.lognormal([[1.6], [2.6]], 0.9, (2, count)), duration_s / 4)
        return cls(gets_out, switches_off, visits.start_s + arriving_s, visits.end_s - leaving_s)

    @property
    def off_s(self) -> tuple[Floats, Floats]:
        """When the ignition is turned off, and on again."""
        return self.settled_s[self.switches_off], self.ready_s[self.switches_off]


def read_signals(
    time_s: Floats, route: Route, motion: Motion, conduct: Conduct, random: np.random.Generator
) -> pl.DataFrame:
    """The signals at these times. Now and then the bus drops out, which leaves all but the ignition unknown."""
    along_m, speed_mps = motion.at(time_s)
    ignition = ~during(time_s, *conduct.off_s)
    bus = {
        "speed_mps": (speed_mps * random.normal(random.normal(1, 0.015), 0.01, len(time_s))).round(2),
        "odometer_m": ((along_m + random.uniform(1e7, 2e8)) // 10) * 10,
        "steering_deg": _steering_deg(route, along_m, speed_mps, random),
        **_drivetrain(time_s, speed_mps, ignition, motion, conduct, random),
        **_driver(time_s, motion.visits, conduct, random),
        **_passenger(time_s, motion.visits, random),
    }
    lost_s = random.uniform(0, time_s[-1], int(time_s[-1] / 14400))
    heard = pl.Series(~during(time_s, lost_s, lost_s + random.exponential(40, len(lost_s))))
    table = pl.DataFrame(bus).with_columns(gear=pl.Series(GEARS).gather(bus["gear"]))
    return table.select(pl.when(heard).then(pl.all())).with_columns(ignition=ignition)


def _steering_deg(route: Route, along_m: Floats, speed_mps: Floats, random: np.random.Generator) -> Floats:
    """The wheel turns within a few metres of each bend, and is corrected a little in between."""
    moves = np.diff(route.along_m) > 0
    heading = np.arctan2(np.diff(route.y_m), np.diff(route.x_m))[moves]
    bend_m, turn = route.along_m[1:][moves][:-1], np.diff(np.unwrap(heading))
    nearest = np.searchsorted((bend_m[:-1] + bend_m[1:]) / 2, along_m)
    wheel_deg = (230 * turn[nearest]).clip(-520, 520) * (1 - abs(along_m - bend_m[nearest]) / 10).clip(0)
    # Drivers come to rest with the wheel roughly straight, wherever that is.
    wheel_deg = wheel_deg * speed_mps.clip(0, 1) + 30 * np.sin(along_m / 3) ** 3 / (1 + speed_mps)
    steering_deg: Floats = (wheel_deg + random.normal(0, 2.5, len(along_m)) * (speed_mps > 0)).round(1)
    return steering_deg


def _drivetrain(
    time_s: Floats, speed_mps: Floats, ignition: Bools, motion: Motion, conduct: Conduct, random: np.random.Generator
) -> dict[str, Array]:
    visits, stands = motion.visits, motion.stands

    def at_long_stands(chance: float, after_s: float) -> Bools:
        chosen = random.random(len(stands.activity)) < chance
        return during(time_s, stands.start_s[chosen] + after_s, stands.end_s[chosen] - 1.5)

    def at_visits(chosen: Bools) -> Bools:
        return during(time_s, (visits.start_s + conduct.settled_s)[chosen] / 2, visits.end_s[chosen] - 2)

    chance = random.random((3, len(visits.activity)))
    secured = conduct.gets_out | conduct.switches_off | (chance[0] < 0.35)
    reversing = motion.labels.activity == "manoeuvre"
    in_reverse = during(time_s, motion.labels.start_s[reversing] + 1, motion.labels.end_s[reversing])
    in_park = at_visits(secured) | at_long_stands(0.08, 25)
    stop_start = at_long_stands(random.choice([0, 0, 0.7]), 3)
    rpm = 750 + 130 * np.minimum(speed_mps, 4) + 55 * speed_mps + random.normal(0, 12 + 8 * speed_mps)
    lifts = np.isin(visits.activity, ("pickup", "delivery", "pickup_delivery")) & (
        chance[2] < random.uniform(-0.5, 0.9)
    )
    return {
        "engine_rpm": (rpm * (ignition & ~stop_start)).round(),
        "gear": np.select([in_park, in_reverse, at_long_stands(random.uniform(0, 0.4), 6)], [0, 1, 2], 3),
        "park_brake": at_visits(secured & (chance[1] < random.uniform(0.5, 1)))
        | at_long_stands(random.uniform(0, 0.25), 12),
        "pto": at_visits(lifts) & ignition,
    }


def _driver(time_s: Floats, visits: Episodes, conduct: Conduct, random: np.random.Generator) -> dict[str, Array]:
    count = len(visits.activity)
    moments_s = np.r_[conduct.settled_s, conduct.ready_s - 5]
    sensed = np.tile(conduct.gets_out, 2) & (random.random(2 * count) < 0.93)
    open_s = random.lognormal(np.log(6), 0.6, 2 * count)
    closed_s = np.minimum(moments_s + open_s, np.tile(visits.end_s, 2))
    unbelted = conduct.gets_out | (random.random(count) < 0.1)
    # A belt that is not put on again stays off until the next visit.
    forgotten = random.random(count) < random.beta(0.5, 3)
    belted_s = np.where(forgotten, np.r_[visits.end_s[1:], np.inf], conduct.ready_s + random.exponential(6, count))
    left_locked = conduct.gets_out & conduct.switches_off & (random.random(count) < random.uniform(0.4, 1))
    locks_on_driving = during(time_s, visits.end_s[:-1] + 8, visits.start_s[1:] + 2) & (random.random() < 0.5)
    return {
        "door_open": during(time_s, moments_s[sensed], closed_s[sensed]),
        "seatbelt_driver": ~during(time_s, conduct.settled_s[unbelted] - 2, belted_s[unbelted]),
        "locked": locks_on_driving
        | during(time_s, conduct.settled_s[left_locked] + 12, conduct.ready_s[left_locked] - 9),
    }


def _passenger(time_s: Floats, visits: Episodes, random: np.random.Generator) -> dict[str, Array]:
    count, duration_s = len(visits.activity), visits.end_s - visits.start_s
    boards, alights = (visits.activity == activity for activity in PASSENGER_ACTIVITIES)
    opens_s = visits.start_s + duration_s * np.where(
        boards, random.uniform(0.3, 0.7, count), random.uniform(0.1, 0.4, count)
    )
    closes_s = np.minimum(opens_s + random.lognormal(np.log(7), 0.4, count), visits.end_s)
    # The door is also opened for luggage, and its switch misses some openings.
    opened = random.random(count) < np.where(boards | alights, 0.96, 0.15)
    belted = random.random(boards.sum()) < 0.85
    belted_s = closes_s[boards] + random.exponential(5, boards.sum())
    return {
        "passenger_door_open": during(time_s, opens_s[opened], closes_s[opened]),
        "seatbelt_passenger": during(time_s, belted_s[belted], opens_s[alights][belted] - 1),
    }

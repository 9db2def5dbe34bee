"""A simulated fleet with true labels, for trials, training and benchmarks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from waystop.core import schema
from waystop.core.activities import PURPOSEFUL
from waystop.core.arrays import Floats, Ints
from waystop.core.atomic import new_files
from waystop.core.errors import require
from waystop.core.progress import progress
from waystop.simulation.motion import drive
from waystop.simulation.plans import VEHICLE_CLASSES, draw_plan
from waystop.simulation.receiver import fix_times, position_errors_m
from waystop.simulation.route import draw_route
from waystop.simulation.signals import Conduct, read_signals
from waystop.simulation.town import ZONE, Town

FIRST_MONDAY = datetime(2024, 6, 3)
MAX_SAMPLES = 10**9
MAX_VEHICLE_SAMPLES = 4 * 10**7


@dataclass(frozen=True)
class Simulation:
    """The fixes, and the truth behind them. Time that `labels` leaves out is driving."""

    fixes: pl.DataFrame
    labels: pl.DataFrame
    diary: pl.DataFrame
    sites: pl.DataFrame

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write fixes.parquet, labels.csv, diary.csv and sites.csv."""
        with new_files(folder) as scratch:
            self.fixes.write_parquet(scratch / "fixes.parquet")
            for name, table in {"labels": self.labels, "diary": self.diary, "sites": self.sites}.items():
                local = table.with_columns(pl.col(pl.Datetime("us", "*")).dt.convert_time_zone(ZONE))
                local.drop("polygon", strict=False).write_csv(
                    scratch / f"{name}.csv", datetime_format="%Y-%m-%dT%H:%M:%S%:z"
                )


def simulate(
    vehicles: int = 18,
    days: int = 14,
    *,
    interval: timedelta = timedelta(seconds=10),
    classes: Sequence[str] = ("truck", "van", "car"),
    seed: int = 0,
) -> Simulation:
    """Drive a fleet through a made-up town. Vehicles take the `classes` in turn; each seed gives another town.

    The town, the plans and the true labels do not depend on `interval`, nor a vehicle on the size of the fleet.
    """
    _check(vehicles, days, interval, classes)
    town = Town.draw(np.random.default_rng(seed))
    clock = [(FIRST_MONDAY + timedelta(day)).replace(tzinfo=ZoneInfo(ZONE)).timestamp() for day in range(days + 1)]
    parts = [
        _vehicle(number + 1, classes[number % len(classes)], town, np.array(clock), interval.total_seconds(), seed)
        for number in progress(range(vehicles), "Simulating", unit="vehicle")
    ]
    fixes, labels, days_planned, visited = zip(*parts, strict=True)
    truth = pl.concat(labels)
    return Simulation(
        pl.concat(fixes),
        truth,
        _diary(truth, pl.concat(days_planned)),
        _sites(town, np.unique(np.concatenate(visited))),
    )


def _check(vehicles: int, days: int, interval: timedelta, classes: Sequence[str]) -> None:
    require(vehicles >= 1 and 1 <= days <= 3660, "Simulate at least one vehicle, for 1 to 3660 days.")
    require(timedelta(seconds=0.1) <= interval <= timedelta(hours=1), "Give an interval from 0.1 s to an hour.")
    require(
        len(classes) > 0 and set(classes) <= set(VEHICLE_CLASSES),
        f"The classes of vehicle are {', '.join(VEHICLE_CLASSES)}; give a list of one or more.",
    )
    samples = timedelta(days) / interval
    require(
        samples <= MAX_VEHICLE_SAMPLES and samples * vehicles <= MAX_SAMPLES,
        f"That could be over {MAX_SAMPLES:,} fixes, or {MAX_VEHICLE_SAMPLES:,} of one vehicle. "
        "Simulate fewer vehicles or days, or use a longer interval.",
    )


def _vehicle(
    number: int, vehicle_class: str, town: Town, midnights_s: Floats, interval_s: float, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, Ints]:
    """One vehicle's fixes, labels, days and visited sites."""
    random, bus_random, receiver_random = np.random.default_rng([seed, number]).spawn(3)
    kind, vehicle = VEHICLE_CLASSES[vehicle_class], pl.lit(f"{vehicle_class}-{number:03}")
    plan = draw_plan(kind, town.sites, midnights_s - midnights_s[0], random)
    route = draw_route(plan, town, random)
    motion = drive(plan, route, kind.acceleration_mps2 * random.uniform(0.8, 1.25), random)
    conduct = Conduct.draw(motion.visits, random)

    def times(seconds: Floats) -> pl.Series:
        return pl.Series(((seconds + midnights_s[0]) * schema.SECOND_US).round().astype(np.int64)).cast(schema.TIME)

    time_s = fix_times(interval_s, midnights_s[-1] - midnights_s[0], town, route, motion, conduct, receiver_random)
    along_m = motion.at(time_s)[0]
    east_m, north_m = position_errors_m(time_s, motion, town.sites.multipath[plan.site], conduct, receiver_random)
    lat, lon = town.position(
        np.interp(along_m, route.along_m, route.x_m) + east_m, np.interp(along_m, route.along_m, route.y_m) + north_m
    )
    fixes = read_signals(time_s, route, motion, conduct, bus_random).select(
        vehicle.alias("vehicle"), times(time_s).alias("time"), pl.Series("lat", lat), pl.Series("lon", lon), pl.all()
    )
    start_s, end_s = np.minimum([motion.labels.start_s, motion.labels.end_s], time_s[-1]).round()
    labels = (
        pl.select(vehicle=vehicle, start=times(start_s), end=times(end_s), activity=pl.Series(motion.labels.activity))
        .filter(pl.col("end") > pl.col("start"))
        .with_columns(purposeful=pl.col("activity").is_in(PURPOSEFUL))
    )
    days = pl.select(
        vehicle=vehicle,
        start=times(midnights_s[:-1] - midnights_s[0]),
        last_fix=times(time_s[-1:]).first(),
        day_kind=pl.Series(plan.day_kinds),
        vehicle_class=pl.lit(vehicle_class),
    )
    return fixes, labels, days, plan.site


def _diary(labels: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """Stops and the travel between them, in local time and cut at midnight."""
    stops = labels.filter("purposeful")
    changes = pl.concat(
        [
            days,
            stops.select("vehicle", start="end", activity=pl.lit("travel")),
            stops.select("vehicle", "start", "activity"),
        ],
        how="diagonal",
    )
    return (
        changes.sort("vehicle", "start", maintain_order=True)
        .with_columns(pl.exclude("vehicle", "start").forward_fill().over("vehicle"))
        .with_columns(end=pl.col("start").shift(-1).over("vehicle").fill_null(pl.col("last_fix")))
        .filter(pl.col("end") > pl.col("start"))
        .select("vehicle", pl.col("start", "end").dt.convert_time_zone(ZONE), "activity", "day_kind", "vehicle_class")
    )


def _sites(town: Town, visited: Ints) -> pl.DataFrame:
    lat, lon = town.position(town.sites.x_m[visited], town.sites.y_m[visited])
    sites = pl.DataFrame({"kind": town.sites.kind[visited], "lat": lat.round(6), "lon": lon.round(6)})
    name = pl.format("{} {}", "kind", pl.int_range(1, pl.len() + 1).over("kind"))
    return schema.conform(sites.with_columns(name=name, radius_m=35.0, polygon=None), schema.SITES)

"""Small diaries for tests."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

MONDAY = datetime(2024, 6, 3)


def diary(*episodes, vehicle="a", day=0):
    """From (start hour, end hour, activity)."""
    midnight = MONDAY + timedelta(days=day)
    rows = [(vehicle, midnight + timedelta(hours=a), midnight + timedelta(hours=b), what) for a, b, what in episodes]
    schema = {"vehicle": pl.String, "start": pl.Datetime("us"), "end": pl.Datetime("us"), "activity": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")


def shift(start, hours, work, **names):
    """A day with an hour's travel on each side of the work."""
    edges = [0, start, start + 1, start + 1 + hours, start + 2 + hours, 24]
    activities = ["off_shift", "travel", work, "travel", "off_shift"]
    return diary(*zip(edges, edges[1:], activities, strict=False), **names)


def fleet(vehicles=12, days=5, seed=0):
    """Vans, with even numbers, deliver from about 06:00. Trucks pick up from about 13:00."""
    random, shifts = np.random.default_rng(seed), []
    for number in range(vehicles):
        kind, start, work = ("truck", 13, "pickup") if number % 2 else ("van", 6, "delivery")
        for day in range(days):
            times = start + random.integers(-2, 3) / 2, 5 + random.integers(-2, 3) / 2
            shifts.append(shift(*times, work, vehicle=f"v{number:02}", day=day).with_columns(kind=pl.lit(kind)))
    return pl.concat(shifts)


def names(slots, row=0):
    return [slots.layout.labels[g] for g in slots.grid[row]]

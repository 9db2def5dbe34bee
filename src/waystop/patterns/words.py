"""Patterns in plain words, made from the data."""

from datetime import timedelta

import numpy as np

from waystop.core.arrays import Bools, Floats, Ints
from waystop.patterns.slots import Layout

# Activities that mean nothing is going on, and what to call a day of them and the time outside them.
_IDLE = {
    "off_shift": ("off shift", "on shift"),
    "home": ("at home", "away from home"),
    "parked": ("parked", "in use"),
}
_PARTS_OF_DAY = (
    ("in the small hours", 0, 6),
    ("in the evening", 18, 24),
    ("around noon", 10, 14),
    ("in the afternoon", 12, 18),
    ("before noon", 0, 12),
    ("after noon", 12, 24),
)
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def describe_rhythm(rhythm: Floats, layout: Layout) -> str:
    """Such as "on shift 07:00-16:00, mostly delivery (4.1 h, before noon) and travel (2.5 h)"."""
    hours = rhythm.sum(axis=1) * (layout.slot / timedelta(hours=1))
    activities = np.array(layout.activities)
    idle = next((name for name in _IDLE if hours[activities == name].sum() >= hours.sum() / 24), None)
    resting = (activities == idle) | (activities == "gap")
    if idle and hours[~resting].sum() < 0.25:
        return f"{_IDLE[idle][0]} all {layout.row_name}"
    clauses = [_shift(rhythm[~resting].sum(axis=0), *_IDLE[idle], layout)] if idle else []
    hours[resting] = 0
    main = [g for g in np.argsort(-hours, kind="stable")[:3] if hours[g] >= 0.15 * hours.sum()] or [hours.argmax()]
    named = [f"{_plain(layout, g)} ({hours[g]:.1f} h{_part_of_day(rhythm[g], layout)})" for g in main]
    return ", ".join([*clauses, f"mostly {_listed(named)}"])


def describe_eigenvector(vector: Floats, layout: Layout) -> str:
    """What a day with a high score has more of, and less of."""
    clauses = []
    for word, weights in (("more", vector.clip(0)), ("less", (-vector).clip(0))):
        strength = (weights**2).sum(axis=1)
        strong = [g for g in np.argsort(-strength, kind="stable")[:3] if strength[g] >= max(0.02, strength.max() / 6)]
        named = [f"{_plain(layout, g)} {clock_spans(weights[g] >= weights[g].max() / 2, layout)}" for g in strong]
        clauses += [f"{word} {_listed(named)}"] if named else []
    return "; ".join(clauses)


def describe_slots(day: Ints, chosen: Bools, layout: Layout) -> str:
    """What a day holds in the chosen slots, longest first."""
    counts = np.bincount(day[chosen])
    main = [g for g in np.argsort(-counts, kind="stable")[:3] if counts[g] >= counts.max() / 6]
    return _listed([f"{_plain(layout, g)} {clock_spans(chosen & (day == g), layout)}" for g in main])


def clock_spans(chosen: Bools, layout: Layout) -> str:
    """The longest stretches of chosen slots, such as "07:00-12:00, 13:00-16:00". Half an hour parts nothing."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    if not len(edges):
        return ""
    starts, ends = edges[::2], edges[1::2]
    apart = starts[1:] - ends[:-1] > timedelta(minutes=30) / layout.slot
    starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    longest = np.sort(np.argsort(starts - ends, kind="stable")[: max(3, layout.days_per_row)])
    longest = longest[(ends - starts)[longest] >= (ends - starts).max() / 4]
    return ", ".join(_span(int(starts[i]), int(ends[i]), layout) for i in longest)


def _shift(busy: Floats, at_rest: str, at_work: str, layout: Layout) -> str:
    """When most of the days are busy; or idle, if the work runs through midnight."""
    usually = busy >= 0.5
    if usually.all():
        return f"{at_work} all {layout.row_name}"
    if usually.sum() < 0.6 * busy.sum():
        return f"{at_work} for {busy.sum() * (layout.slot / timedelta(hours=1)):.1f} h at varying times"
    if usually[0] and usually[-1]:
        return f"{at_rest} {clock_spans(~usually, layout)}"
    return f"{at_work} {clock_spans(usually, layout)}"


def _span(start: int, end: int, layout: Layout) -> str:
    begins, ends = (slot * layout.slot // timedelta(minutes=1) for slot in (start, end))
    first_day, last_day = begins // 1440, (ends - 1) // 1440
    first, last = (
        "{:02}:{:02}".format(*divmod(m - 1440 * day, 60)) for m, day in ((begins, first_day), (ends, last_day))
    )
    if layout.days_per_row == 1:
        return f"{first}-{last}"
    return f"{WEEKDAYS[first_day]} {first}-{'' if last_day == first_day else WEEKDAYS[last_day] + ' '}{last}"


def _part_of_day(shares: Floats, layout: Layout) -> str:
    hour = np.arange(len(shares)) * (layout.slot / timedelta(hours=1)) % 24
    for name, first, last in _PARTS_OF_DAY:
        if shares[(hour >= first) & (hour < last)].sum() >= 0.75 * shares.sum():
            return f", {name}"
    return ""


def _plain(layout: Layout, g: int | np.integer) -> str:
    return layout.labels[g].replace("_", " ")


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))

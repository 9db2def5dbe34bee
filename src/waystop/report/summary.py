"""Headline figures, and findings in sentences."""

import html
import textwrap
from typing import TYPE_CHECKING

import polars as pl

from waystop.core.schema import seconds
from waystop.core.zones import wall_clock
from waystop.report.wording import clock, count, day, distance, duration, method, number, percent

if TYPE_CHECKING:
    from waystop.diaries.account import Account
    from waystop.patterns.result import Patterns

_ROUND_THE_CLOCK_S = 21 * 3600


def summary_text(account: "Account", patterns: "Patterns | None") -> str:
    """The scope and the findings, for a terminal."""
    lines = [textwrap.fill(f"- {text}", 100, subsequent_indent="  ") for text in findings(account, patterns).values()]
    printable = ("".join(c if c.isprintable() or c == "\n" else " " for c in line) for line in lines)
    return "\n".join([scope(account), *printable])


def summary_html(account: "Account", patterns: "Patterns | None") -> str:
    """The scope and the findings, for a notebook."""
    items = "".join(
        f"<li><b>{topic}.</b> {html.escape(text)}</li>" for topic, text in findings(account, patterns).items()
    )
    # These classes keep a notebook from reading dollar signs as TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{scope(account)}</b></p><ul>{items}</ul></div>'


def scope(account: "Account") -> str:
    """Such as "12 vehicles, Mon 3 Jun 2024 to Sun 16 Jun 2024"."""
    dates = account.days.select(first=pl.col("date").min(), last=pl.col("date").max()).row(0)
    period = " to ".join(day(date) for date in dict.fromkeys(dates) if date)
    return ", ".join(filter(None, [count(len(account.vehicles), "vehicle"), period]))


def headlines(account: "Account") -> dict[str, str]:
    """The few figures that size up a fleet."""
    return {
        "Vehicles": number(len(account.vehicles)),
        "Vehicle-days": number(len(account.days)),
        "Distance": distance(_total(account.days, "distance_m")),
        "Stops": number(len(account.stops)),
        "Places": number(len(account.places)),
        "Time in traffic": duration(_total(account.days, "traffic_s")),
    }


def findings(account: "Account", patterns: "Patterns | None") -> dict[str, str]:
    """What the tables show, by topic. A topic with nothing to say is left out."""
    topics = {
        "Stops": _stops(account),
        "Working day": _working_day(account.days),
        "Places": _places(account),
        "Traffic": _traffic(account),
        "Idling": _idling(account.days),
        **(_days(patterns) if patterns else {}),
        "Coverage": _coverage(account),
    }
    return {topic: text for topic, text in topics.items() if text}


def pattern_headlines(patterns: "Patterns") -> dict[str, str]:
    """The few figures that size up a set of days and its model."""
    unit, metrics = period(patterns), patterns.metrics
    return {
        f"{unit.capitalize()}s": number(len(patterns.slots)),
        "Vehicles": number(metrics["vehicles"]),
        f"Kinds of {unit}": number(len(patterns.day_types)),
        f"Numbers a {unit}": number(metrics["k"]),
        "Wrong slots, held out": percent(metrics["wrong_slots"]),
    }


def pattern_findings(patterns: "Patterns") -> dict[str, str]:
    """What a set of days shows and how well the model describes it, by topic."""
    metrics, leading = patterns.metrics, patterns.eigenbehaviours.head(1)
    topics = _days(patterns)
    for share, description in leading.select("variance_explained", "description").rows():
        topics["Main difference"] = f"The first eigenbehaviour holds {percent(share)} of the variation: {description}."
    topics["Model"] = (
        f"With {count(metrics['k'], 'number')} a {period(patterns)}, {method(patterns.method)} gets "
        f"{percent(metrics['wrong_slots'])} of the slots wrong on {count(metrics['held_out_days'], period(patterns))} "
        f"that it had not seen. Always guessing a slot's most common activity gets "
        f"{percent(metrics['baseline_wrong_slots'])} wrong."
    )
    return topics


def period(patterns: "Patterns") -> str:
    """What a row of slots is."""
    return "week" if patterns.slots.layout.days_per_row > 1 else "day"


def _total(table: pl.DataFrame, column: str) -> float:
    return float(table[column].sum())


def _stops(account: "Account") -> str:
    stops, filtered = account.stops, len(account.halts) - len(account.stops)
    driven = distance(_total(account.days, "distance_m"))
    text = f"No stops were found in {driven} of driving."
    if len(stops):
        typical = duration(stops.select(pl.col("duration_s").median()).item())
        length = f"It lasted {typical}" if len(stops) == 1 else f"The median stop lasted {typical}"
        text = f"{count(len(stops), 'stop')} in {driven} of driving. {length}."
    if filtered:
        text += f" Filtered out as traffic or other waits on the road: {count(filtered, 'halt')}."
    return text


def _working_day(days: pl.DataFrame) -> str:
    driven = days.drop_nulls(["first_departure", "last_arrival"])
    if driven.is_empty():
        return ""
    times = [wall_clock(driven, name).dt.time().cast(pl.Int64) / 1e9 for name in ("first_departure", "last_arrival")]
    first, last, metres, stops = driven.select(*times, "distance_m", "stops").median().row(0)
    opening = "The day" if len(driven) == 1 else "The median working day"
    hours = "round the clock" if last - first > _ROUND_THE_CLOCK_S else f"from {clock(first)} to {clock(last)}"
    return f"{opening} runs {hours}, and has {distance(metres)} of driving and {count(stops, 'stop')}."


def _places(account: "Account") -> str:
    places = account.places
    if not (places["stops"] > 1).any():
        return ""
    place, stops, vehicles, median_s = places.select("place", "stops", "vehicles", "median_duration_s").row(0)
    return (
        f"The stops fall at {count(len(places), 'place')}. The busiest is {place}, with {count(stops, 'stop')} by "
        f"{count(vehicles, 'vehicle')} and a median stay of {duration(median_s)}."
    )


def _traffic(account: "Account") -> str:
    lost_s = _total(account.days, "traffic_s")
    if not lost_s:
        return ""
    share = percent(lost_s / (lost_s + _total(account.days, "driving_s")))
    text = f"Standing or creeping in traffic took {duration(lost_s)}, or {share} of the time on the road."
    for halts, worst_s in account.hotspots.filter(pl.col("halts") > 1).head(1).select("halts", "traffic_s").rows():
        text += f" The worst spot cost {duration(worst_s)} in {count(halts, 'halt')}."
    return text


def _idling(days: pl.DataFrame) -> str:
    known = days.drop_nulls("idling_s")
    idling_s = _total(known, "idling_s")
    if not idling_s:
        return ""
    text = f"Engines ran for {duration(idling_s)} at stops"
    if len(known) < len(days):
        text += f" in the {count(known['vehicle'].n_unique(), 'vehicle')} with an engine signal"
    return f"{text}, or {duration(idling_s / len(known))} a vehicle-day." if len(known) > 1 else f"{text}."


def _days(patterns: "Patterns") -> dict[str, str]:
    unit, types = period(patterns), patterns.day_types
    commonest = (
        f" {rank} ({percent(share)}): {description}."
        for rank, (share, description) in zip(
            ("The commonest", "The next"), types["share", "description"].rows(), strict=False
        )
    )
    opening = f"The {count(len(patterns.slots), unit)} with enough data fall into {count(len(types), 'type')}."
    topics = {f"Kinds of {unit}": opening + "".join(commonest)}
    for vehicle, date, description in patterns.unusual_days.head(1).select("vehicle", "date", "description").rows():
        topics[f"Most unusual {unit}"] = f"What stands out for vehicle {vehicle} on {day(date)}: {description}."
    return topics


def _coverage(account: "Account") -> str:
    unknown_s, logged_s = _total(account.days, "unknown_s"), account.vehicles.select(seconds().sum()).item()
    if not unknown_s:
        return ""
    return (
        f"The data does not show what happened in {duration(unknown_s)}, or {percent(unknown_s / logged_s)} of the "
        "time between each vehicle's first and last fix."
    )

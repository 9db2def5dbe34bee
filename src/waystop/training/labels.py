"""Labels beside the fixes that they describe."""

import logging
import os
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from waystop.cleaning.clean import to_tracks
from waystop.core import schema
from waystop.core.activities import DRIVING
from waystop.core.arrays import Floats, Ints
from waystop.core.errors import InputError
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans
from waystop.reading.fixes import read
from waystop.reading.labels import read_labels
from waystop.training.signals import with_signals

log = logging.getLogger("waystop")

MAX_ACTIVITIES = 64
# Further than this from every label of its vehicle, time was left unlabelled, and is not taken for driving.
LABELLED_WITHIN_S = 3600
# Zones differ by quarters of an hour. No shift comes first, and so wins a tie.
ZONE_SHIFTS_S = 900 * np.r_[0, -56:57]


def labelled(fixes: Any, labels: Any) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Fixes and labels from files or tables, with just the labels that fall within their vehicle's fixes."""
    source = str(labels) if isinstance(labels, str | os.PathLike) else "labels"
    labels = read_labels(labels)
    fixes = read(fixes)
    _check_zone(labels, fixes, source)
    labels = check_labels(labels, fixes, source)
    if unlabelled := fixes["vehicle"].n_unique() - labels["vehicle"].n_unique():
        log.warning("Vehicles with no label: %d. They teach nothing, and their stops are scored as false.", unlabelled)
    return fixes, labels


def check_labels(labels: pl.DataFrame, fixes: pl.DataFrame, source: str = "labels") -> pl.DataFrame:
    """The labels that fall within their vehicle's fixes, in order. There must be some."""
    logs = fixes.group_by("vehicle").agg(first_fix=pl.col("time").min(), last_fix=pl.col("time").max())
    known = labels.join(logs, on="vehicle")
    if known.is_empty():
        raise InputError(
            f"{source}: no label matches a vehicle. The labels name {_some(labels['vehicle'])}, and the fixes "
            f"{_some(logs['vehicle'])}. Use the same names in both."
        )
    kept = known.filter(pl.col("end") >= pl.col("first_fix"), pl.col("start") <= pl.col("last_fix"))
    if kept.is_empty():
        raise InputError(
            f"{source}: no label matches the time of its vehicle's fixes. The labels start at "
            f"{known['start'].min()!s}, and the fixes at {known['first_fix'].min()!s}. Check their dates and zones."
        )
    if len(kept) < len(labels):
        log.warning("%s: left out %d labels of vehicles or times that have no fixes.", source, len(labels) - len(kept))
    return schema.conform(kept, schema.LABELS).sort("vehicle", "start", "end")


def check_classes(labels: pl.DataFrame, source: str = "labels") -> None:
    """Refuse labels, or labelled halts, from which no classifier can be learned."""
    classes = labels.select("activity", "purposeful").unique()
    names = classes["activity"]
    if classes["purposeful"].n_unique() < 2:
        raise InputError(
            f"{source}: there is just one class to learn from, as {'every' if classes['purposeful'].any() else 'no'} "
            f"halt is a stop (the activities are {_some(names)}). Give fixes and labels with both stops and traffic."
        )
    if names.n_unique() > MAX_ACTIVITIES:
        raise InputError(f"{source}: there are over {MAX_ACTIVITIES} activities. Group them into fewer.")
    if names.is_duplicated().any():
        raise InputError(
            f"{source}: {_some(names.filter(names.is_duplicated()))} is purposeful in some rows and not in others. "
            "Give the two kinds different names."
        )


def majority(labels: pl.DataFrame, tracks: Tracks, spans: Spans) -> pl.DataFrame:
    """For each span, the `activity` that takes most of its time, whether it is `purposeful`, and its `share`.

    Time between labels is driving. A span far from every label of its vehicle gets nulls.
    """
    labels = _numbered(labels, tracks)
    start_s, end_s = _on_one_axis(tracks, tracks.vehicle_of(spans.first), spans.start, spans.end)
    from_s, to_s = _on_one_axis(tracks, *(labels[name].to_physical().to_numpy() for name in ("number", "start", "end")))
    classes = labels.filter(pl.col("activity") != DRIVING).select("activity", "purposeful").unique().sort(pl.all())

    best, most_s, rest_s = np.zeros(len(spans), int), np.zeros(len(spans)), end_s - start_s
    for number, (activity, purposeful) in enumerate(classes.rows(), 1):
        rows = ((labels["activity"] == activity) & (labels["purposeful"] == purposeful)).to_numpy()
        covered_s = _covered_s(from_s[rows], to_s[rows], start_s, end_s)
        best[covered_s > most_s] = number
        most_s, rest_s = np.maximum(most_s, covered_s), rest_s - covered_s
    best[rest_s > most_s] = 0

    near = _covered_s(from_s, to_s, start_s - LABELLED_WITHIN_S, end_s + LABELLED_WITHIN_S) > 0
    verdicts = pl.DataFrame({"activity": [DRIVING], "purposeful": [False]}).vstack(classes)[best]
    share = np.maximum(most_s, rest_s) / (end_s - start_s)
    return verdicts.with_columns(share=share).select(pl.when(pl.Series(near)).then(pl.all()))


def _check_zone(labels: pl.DataFrame, fixes: pl.DataFrame, source: str) -> None:
    """Refuse labels whose stops fit the fixes far better in another zone: driving around them, and none within."""
    tracks = to_tracks(with_signals(fixes, []))
    stops = _numbered(labels.filter("purposeful"), tracks)
    if len(stops) < 10:
        return
    stops = stops.gather_every(len(stops) // 2000 + 1)
    number, start, end = (stops[name].to_physical().to_numpy() for name in ("number", "start", "end"))
    rows = np.flatnonzero(tracks.steps.length_m > 2.5 * tracks.steps.duration_s)
    driving = _on_one_axis(tracks, tracks.vehicle_of(rows), tracks.time[rows], tracks.time[rows + 1])
    shift_us = ZONE_SHIFTS_S[:, None] * schema.SECOND_US
    start_s, end_s = _on_one_axis(tracks, number, start + shift_us, end + shift_us)
    before, within, after = (
        _covered_s(*driving, low, high) / (high - low)
        for low, high in pairwise((start_s - 120, start_s, end_s, end_s + 120))
    )
    fit = ((before + after) / 2 - within).mean(axis=1)
    if fit.max() > 2 * max(fit[0], 0) + max(len(stops) ** -0.5, 0.2):
        hours = ZONE_SHIFTS_S[fit.argmax()] / 3600
        raise InputError(
            f"{source}: the stops are labelled {abs(hours):g} h {'earlier' if hours > 0 else 'later'} than the fixes "
            "show them, so the two seem to be in different zones. Write the labels' times with their offset, as in "
            "2024-06-03T08:15:00+02:00, and give the fixes' zone with --timezone."
        )


def _numbered(labels: pl.DataFrame, tracks: Tracks) -> pl.DataFrame:
    """The labels of these tracks, in their order, with each vehicle's `number`."""
    numbers = tracks.vehicles.to_frame("vehicle").with_row_index("number")
    return labels.join(numbers, on="vehicle").sort("number", "start", "end")


def _on_one_axis(tracks: Tracks, vehicle: Ints, start_us: Ints, end_us: Ints) -> tuple[Floats, Floats]:
    """Spans as seconds on an axis that holds the vehicles' logs one after another, well apart.

    Each gains half a second at both ends, so that its length is the number of one-second rows in it.
    """
    first_us, last_us = tracks.time[tracks.offsets[:-1]], tracks.time[tracks.offsets[1:] - 1]
    length_s = (last_us - first_us) / schema.SECOND_US
    origin_s = np.r_[0, np.cumsum(length_s + 2 * LABELLED_WITHIN_S)][vehicle]
    start_s, end_s = ((np.array([start_us, end_us]) - first_us[vehicle]) / schema.SECOND_US).clip(0, length_s[vehicle])
    return origin_s + start_s - 0.5, origin_s + end_s + 0.5


def _covered_s(from_s: Floats, to_s: Floats, start_s: Floats, end_s: Floats) -> Floats:
    """How much of each span start..end lies in the ordered spans from..to."""
    edges_s = np.maximum.accumulate(np.r_[-1, -1, np.c_[from_s, to_s].ravel()])
    total_s = np.r_[0, np.cumsum(np.diff(edges_s) * (np.arange(len(edges_s) - 1) % 2 == 0))]
    return np.interp(end_s, edges_s, total_s) - np.interp(start_s, edges_s, total_s)


def _some(names: pl.Series) -> str:
    distinct = names.unique().sort()
    return (", ".join(map(repr, distinct[:3])) or "nothing") + (" and more" if len(distinct) > 3 else "")

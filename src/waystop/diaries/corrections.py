"""Letting the user's labels override what was inferred."""

import logging

import numpy as np
import polars as pl
import polars.selectors as cs

from waystop.core.schema import HALTS, LABELS, WORD, conform, empty, seconds
from waystop.diaries.periods import Periods
from waystop.diaries.timeline import Timeline

log = logging.getLogger("waystop")

# People type times to the minute, so what a label leaves of a halt must last this long to remain a halt.
MIN_REMNANT_S = 60
REASON = "set by a label"


def enter_labels(labels: pl.DataFrame | None, timeline: Timeline) -> pl.DataFrame:
    """The labels that fall within a vehicle's log, on the timeline. The others are reported."""
    if labels is None:
        return timeline.enter(empty(LABELS))
    logs = timeline.vehicles.select("vehicle", first="start", last="end")
    labels = conform(labels, LABELS).join(logs, on="vehicle", how="left", maintain_order="left")
    known = labels.filter(pl.col("first").is_not_null())
    overlaps = (pl.col("end") > pl.col("first")) & (pl.col("start") < pl.col("last"))
    within = known.filter(overlaps | ((seconds() == 0) & pl.col("start").is_between("first", "last")))
    if len(known) < len(labels):
        strangers = labels.filter(pl.col("first").is_null())["vehicle"].unique(maintain_order=True)
        log.warning(
            "Labels not used, as the input has no such vehicle: %d, for %s. Its vehicles have names such as %s.",
            len(labels) - len(known), _examples(strangers), _examples(logs["vehicle"]),
        )  # fmt: skip
    if len(within) < len(known):
        log.warning(
            "Labels not used, as they lie outside their vehicle's log: %d. Check their dates and zone.",
            len(known) - len(within),
        )
    return timeline.enter(within.select(*LABELS)).sort("start", "end", maintain_order=True)


def correct_halts(halts: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """A purposeful label is one stop, whatever was found there. Any other renames the halts that it covers."""
    halts = (
        halts.select(name for name in HALTS if name in halts.columns)
        .cast({cs.string(): WORD})
        .with_columns(corrected=False)
    )
    if labels.is_empty():
        return halts
    pieces = _cut(halts, labels)
    covered = pieces.filter(pl.col("label") >= 0)
    labels = labels.cast({"activity": WORD})
    verdicts = labels.select("activity", "purposeful", confidence=1.0, reason=pl.lit(REASON, WORD), corrected=True)
    renamed = covered.with_columns(verdicts[covered["label"]]).filter(~pl.col("purposeful"))
    # The longest of the halts in a label says where the stop was.
    found = covered.group_by("label").agg(
        pl.col("lat", "lon", "evidence").get(pl.col("duration_s").arg_max()), pl.col("truncated").any()
    )
    stops = (
        labels.with_columns(verdicts, label=pl.int_range(pl.len()))
        .filter("purposeful")
        .join(found, on="label", how="left", maintain_order="left")
        .with_columns(pl.col("evidence").fill_null("label"), pl.col("truncated").fill_null(False))
    )
    is_sliver = pl.col("duration_s") < pl.col("labelled_s").clip(upper_bound=MIN_REMNANT_S)
    remnants = pieces.filter(pl.col("label") < 0, ~is_sliver)
    corrected = pl.concat([remnants, renamed, stops], how="diagonal").select(halts.columns)
    is_outermost = pl.col("vehicle").is_first_distinct() | pl.col("vehicle").is_last_distinct()
    return corrected.sort("start", "end", maintain_order=True).with_columns(pl.col("truncated") & is_outermost)


def correct_gaps(gaps: pl.DataFrame, labels: pl.DataFrame) -> Periods:
    """A label explains the silence that it covers, unless it says "gap" itself."""
    left = Periods.of(gaps).without(Periods.of(labels))
    added = Periods.of(labels, (pl.col("activity") == "gap") & ~pl.col("purposeful"))
    return Periods(np.sort(np.r_[left.start, added.start]), np.sort(np.r_[left.end, added.end]))


def _cut(halts: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The halts, cut at the ends of labels, with the `label` over each piece or -1."""
    whole, labelled = Periods.of(halts), Periods.of(labels)
    halts = halts.with_columns(labelled_s=labelled.seconds_in(whole))
    cut = whole.pieces(labelled.start, labelled.end)
    pieces = halts[whole.holding(cut.start)].with_columns(
        start=cut.start, end=cut.end, label=labelled.holding(cut.start)
    )
    # A halt of a single fix has no duration, and belongs to a label that it only touches.
    instants = halts.filter(pl.col("start") == pl.col("end"))
    touched = Periods(labelled.start, labelled.end + 1).holding(instants["start"].to_numpy())
    return pl.concat([pieces, instants.with_columns(label=touched)]).with_columns(
        duration_s=pl.col("end") - pl.col("start")
    )


def _examples(names: pl.Series) -> str:
    return ", ".join(map(repr, names.head(3))) + (" and others" if len(names) > 3 else "")

"""The measures of a model: matching found stops with true ones, and AUC."""

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.schema import SECOND_US

SLACK_US = 3 * SECOND_US


def score_stops(labels: pl.DataFrame, stops: pl.DataFrame) -> dict[str, float | None]:
    """Counts, precision, recall, F1 and median boundary errors of stops against labels, which must not overlap.

    `traffic_removed` is the share of labels with no purpose that no false stop touches, and `time_covered` the
    share of true stop time that lies in found stops.
    """
    true, incidental, found = map(_numbered, (labels.filter("purposeful"), labels.filter(~pl.col("purposeful")), stops))
    near = _pairs(true, found, SLACK_US)
    matches = _match(near)
    false = _numbered(found.join(matches, left_on="row", right_on="row_found", how="anti"))
    touched = _pairs(incidental, false, 0)["row"].n_unique()
    true_us = (true["end"] - true["start"]).sum()

    def error_s(edge: str) -> float | None:
        return matches.select((pl.col(edge) - pl.col(f"{edge}_found")).abs().median() / SECOND_US).item()  # type: ignore[no-any-return]

    return {
        "true": len(true),
        "found": len(found),
        "matched": len(matches),
        "false": len(false),
        "precision": len(matches) / max(len(found), 1),
        "recall": len(matches) / max(len(true), 1),
        "f1": 2 * len(matches) / max(len(true) + len(found), 1),
        "traffic_removed": 1 - touched / len(incidental) if len(incidental) else None,
        "time_covered": float(near["overlap"].clip(0).sum()) / max(float(true_us), SECOND_US),
        "start_error_s": error_s("start"),
        "end_error_s": error_s("end"),
    }


def auc(positive: Bools, score: Floats) -> float:
    """The chance that a positive case scores above a negative one, with ties counting half."""
    count, ranks = positive.sum(), pl.Series(score).rank().to_numpy()
    pairs = count * (len(positive) - count)
    return float((ranks[positive].sum() - count * (count + 1) / 2) / pairs) if pairs else 0.5


def weighted_auc(classes: Ints, chances: Floats) -> float:
    """Each class against the rest, weighted by its size."""
    sizes = np.bincount(classes)
    return float(np.average([auc(classes == k, chances[:, k]) for k in range(len(sizes))], weights=sizes))


def _numbered(spans: pl.DataFrame) -> pl.DataFrame:
    times = spans.select("vehicle", pl.col("start", "end").dt.epoch("us"))
    return times.sort("vehicle", "start", "end").with_row_index("row")


def _pairs(labels: pl.DataFrame, found: pl.DataFrame, slack_us: int) -> pl.DataFrame:
    """Every label beside each found stop that it overlaps, or misses by at most the slack."""
    reach = found.select("vehicle", low="row", reach=pl.col("end").cum_max().over("vehicle") + slack_us)
    opening = found.select("vehicle", high="row", opening=pl.col("start") - slack_us)
    return (
        labels.join_asof(
            reach, left_on="start", right_on="reach", by="vehicle", strategy="forward", check_sortedness=False
        )
        .join_asof(opening, left_on="end", right_on="opening", by="vehicle", check_sortedness=False)
        .filter(pl.col("low") <= pl.col("high"))
        .select("row", "start", "end", row_found=pl.int_ranges("low", pl.col("high") + 1, dtype=pl.UInt32))
        .explode("row_found")
        .join(found.select(pl.col("row", "start", "end").name.suffix("_found")), on="row_found")
        .with_columns(overlap=pl.min_horizontal("end", "end_found") - pl.max_horizontal("start", "start_found"))
        .filter(pl.col("overlap") >= -slack_us)
    )


def _match(pairs: pl.DataFrame) -> pl.DataFrame:
    """Longest overlap first, each stop once, where neither is over three times as long as the other plus 30 s."""
    lengths = [pl.col("end") - pl.col("start"), pl.col("end_found") - pl.col("start_found")]
    pairs = pairs.filter(pl.max_horizontal(lengths) <= 3 * pl.min_horizontal(lengths) + 30 * SECOND_US)
    pairs = pairs.sort("overlap", "row", "row_found", descending=True)
    taken_true, taken_found, matched = set(), set(), []
    for number, (true, found) in enumerate(pairs.select("row", "row_found").iter_rows()):
        if true not in taken_true and found not in taken_found:
            taken_true.add(true)
            taken_found.add(found)
            matched.append(number)
    return pairs[matched] if matched else pairs

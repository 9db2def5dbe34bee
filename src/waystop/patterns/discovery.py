"""The whole analysis: fit, score on held-out days, and describe days and vehicles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from waystop.core.errors import require
from waystop.patterns import scores, unusual
from waystop.patterns.blas import one_thread
from waystop.patterns.day_types import describe_day_types, find_day_types
from waystop.patterns.diary import to_slots
from waystop.patterns.episodes import count_slots, to_episodes
from waystop.patterns.model import Generator, PatternModel, TooFewDays
from waystop.patterns.pca import DEFAULT_COMPONENTS, PCA, most_components
from waystop.patterns.result import Patterns
from waystop.patterns.slots import Slots
from waystop.patterns.vehicles import SIGNATURE_LENGTH, signatures
from waystop.patterns.words import describe_eigenvector

FEWEST_DAYS = 8
EIGENBEHAVIOURS = 6
_GENERATED_DAYS = 275
_LOSSES = {"method": pl.String, "epoch": pl.Int64, "train_loss": pl.Float64, "test_loss": pl.Float64}


class _Days(NamedTuple):
    """All days, those to fit on and those to score on, in one layout; and how they were parted."""

    every: Slots
    train: Slots
    held_out: Slots
    split: str


def find_patterns(
    diary: Any,
    model: PatternModel | None = None,
    *,
    test: Any = None,
    rivals: Sequence[PatternModel] = (),
    day_types: int | None = None,
    curve_k: int = DEFAULT_COMPONENTS,
    seed: int = 0,
) -> Patterns:
    """The patterns of a diary, or of slots. `model`, by default PCA, says what to fit and is itself left unfitted.

    Errors are measured on `test`. Without it they come from a first fit that leaves out a quarter of the vehicles.
    `rivals` are fitted and scored on the same days. The curve of PCA's error runs up to `curve_k` components.
    """
    models = [model or PCA(), *rivals]
    require(len({each.kind for each in models}) == len(models), "Compare models of different kinds.")
    for each in models:
        each.check()
    with one_thread():
        return _analyse(_prepare(diary, test, seed), models, day_types, curve_k, seed)


def _analyse(days: _Days, models: list[PatternModel], n_types: int | None, curve_k: int, seed: int) -> Patterns:
    slots, train, held_out, _ = days
    day_type, representatives = find_day_types(slots, n_types, seed)
    episodes = to_episodes(slots.grid)
    counts = count_slots(episodes, day_type, (len(representatives), *slots.layout.shape))
    rare = unusual.rare_cells(counts)
    unusualness = unusual.unusualness(episodes, day_type, rare)

    scored = [replace(model).fit(train, held_out) for model in models]
    rebuilt = {model.kind: (model.n_components_, model.rebuild(held_out)) for model in scored}
    judged = {scores.BASELINE: (0, scores.commonest(train, held_out)), **rebuilt}
    comparison = scores.compare(held_out, judged)
    activity_errors = pl.concat(scores.activity_errors(name, held_out, made) for name, (_, made) in judged.items())

    final = scored[0] if train is slots else replace(models[0]).fit(slots)
    generator = next((model for model in (final, *scored) if isinstance(model, Generator)), None)
    code, pca = final.transform(slots), _pca(slots, SIGNATURE_LENGTH, [final])
    eigenvectors = pca.components_[pca.explained_variance_ratio_ > 1e-9][:EIGENBEHAVIOURS]
    per_day = {"day_type": day_type + 1, "unusualness": unusualness}
    per_day |= {f"code_{k + 1}": numbers for k, numbers in enumerate(code.T)}
    return Patterns(
        method=final.kind,
        model=final,
        slots=slots,
        rhythm=counts.sum(axis=0) / len(slots),
        codes=slots.days.with_columns(pl.DataFrame(per_day)),
        held_out=held_out,
        held_out_rebuilt=rebuilt[final.kind][1],
        tested=train is slots,
        comparison=comparison,
        activity_errors=activity_errors,
        curve=scores.error_curve(_pca(train, curve_k, scored), held_out),
        losses=_losses(scored),
        generated=generator.sample(_GENERATED_DAYS, seed=seed) if generator else None,
        eigenvectors=eigenvectors.reshape(-1, *slots.layout.shape),
        eigenbehaviours=_eigenbehaviours(pca, len(eigenvectors)),
        day_types=describe_day_types(slots, counts, representatives),
        day_type_rhythms=counts / counts.sum(axis=1, keepdims=True),
        signatures=signatures(slots, code if pca is final else pca.transform(slots), day_type),
        unusual_days=unusual.unusual_days(slots, day_type, rare, unusualness),
        metrics=_metrics(final, days, comparison, activity_errors),
    )


def _prepare(diary: Any, test: Any, seed: int) -> _Days:
    slots = diary if isinstance(diary, Slots) else to_slots(diary)
    _require_days(slots, FEWEST_DAYS, "Patterns need")
    if test is None:
        return _Days(slots, *scores.split_by_vehicle(slots, seed))
    test = test if isinstance(test, Slots) else to_slots(test, like=slots.layout)
    _require_days(test, 1, "The test diary needs")
    layout = slots.layout.holding(slots.layout.pairs + test.layout.pairs)
    slots = slots.relabel(layout)
    return _Days(slots, slots, test.relabel(layout), "the test diary")


def _require_days(slots: Slots, fewest: int, who_needs: str) -> None:
    if len(slots) < fewest:
        unit = slots.layout.row_name
        message = f"{who_needs} at least {fewest} whole {unit}{'s' * (fewest > 1)}, and the diary has {len(slots)}."
        if slots.partial_days:
            message += f" Left out as only partly observed: {slots.partial_days}."
        raise TooFewDays(message)


def _pca(slots: Slots, k: int, fitted: Sequence[PatternModel]) -> PCA:
    """A PCA of these days with k components or more, from among those fitted on them if there is one."""
    k = min(k, most_components(slots) - 1) or 1
    return next((m for m in fitted if isinstance(m, PCA) and m.n_components_ >= k), None) or PCA(k).fit(slots)


def _losses(models: Sequence[PatternModel]) -> pl.DataFrame:
    rows = [(model.kind, epoch, *pair) for model in models for epoch, pair in enumerate(model.losses_, 1)]
    return pl.DataFrame(rows, schema=_LOSSES, orient="row")


def _eigenbehaviours(pca: PCA, n: int) -> pl.DataFrame:
    described = [describe_eigenvector(v.reshape(pca.layout_.shape), pca.layout_) for v in pca.components_[:n]]
    shares = pca.explained_variance_ratio_[:n]
    return pl.DataFrame(
        {
            "component": np.arange(n) + 1,
            "variance_explained": shares,
            "description": pl.Series(described, dtype=pl.String),
        }
    )


def _metrics(model: PatternModel, days: _Days, comparison: pl.DataFrame, by_activity: pl.DataFrame) -> dict[str, Any]:
    slots, _, held_out, split = days
    return {
        **comparison.row(1, named=True),
        "k": model.n_components_,
        "baseline_wrong_slots": comparison["wrong_slots"][0],
        "days": len(slots),
        "partial_days": slots.partial_days,
        "vehicles": slots.days["vehicle"].n_unique(),
        "held_out_days": len(held_out),
        "partial_test_days": held_out.partial_days,
        "split": split,
        "activities": slots.layout.labels,
        "slots": slots.layout.n_slots,
        "parameters": model.parameters(),
        "fitted": model.summary(),
        "comparison": comparison.to_dicts(),
        "activity_errors": by_activity.to_dicts(),
    }

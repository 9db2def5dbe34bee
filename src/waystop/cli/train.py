"""The train and evaluate commands."""

import json
import logging
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import waystop
from waystop.cli.options import Column, Crs, Dates, Dbc, Inputs, ModelName, Seed, Timezone, roles
from waystop.core.errors import require

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()
log = logging.getLogger("waystop")

Labels = Option("--labels", metavar="FILE", help="Spans with vehicle, start, end and activity.")
Signals = Annotated[
    str | None, Option("--signals", metavar="LIST", help="Use just these signals, such as speed_mps,gear, or none.")
]
DetectorName = Option("--detector", metavar="gve|sta|cbsmot", help="AVPE's detector, which is tuned first.")
Merge = Option("--merge", metavar="SECONDS", min=0, max=86400, help="AVPE joins halts less than this apart.")
Classifier = Option("--classifier", metavar="forest|svm", help="AVPE's classifier.")


@app.command()
def train(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    labels: Annotated[Path | None, Labels] = None,
    label_from: Annotated[
        str | None, Option(metavar="SIGNAL", help="Make the labels from a door, PTO, park brake or ignition signal.")
    ] = None,
    recipe: Annotated[str, Option(metavar="default|avpe", help="waystop's own recipe, or the paper's.")] = "default",
    signals: Signals = None,
    detector: Annotated[str | None, DetectorName] = None,
    merge: Annotated[int | None, Merge] = None,
    classifier: Annotated[str | None, Classifier] = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    column: Column = None,
    crs: Crs = None,
    dbc: Dbc = None,
    dates: Dates = None,
) -> None:
    """Learn to tell stops from traffic in your own fleet."""
    from waystop.cli.outputs import check_outputs

    require((labels is None) != (label_from is None), "Give either --labels FILE or --label-from SIGNAL.")
    check_outputs([output], [*inputs, labels, *(dbc or [])])
    fixes = waystop.read(inputs, timezone=timezone, columns=roles(column), crs=crs, dbc=dbc, dates=dates)
    model = waystop.train(
        fixes,
        _read_labels(labels, fixes, timezone, dates) if labels else None,
        label_from=label_from,
        recipe=recipe,
        signals=_names(signals),
        detector=detector,
        merge_within=None if merge is None else timedelta(seconds=merge),
        classifier=classifier,
        seed=seed,
    )
    model.save(output)
    log.info("Wrote %s. It relies most on %s.", output, ", ".join(list(model.importances)[:3]))


@app.command()
def evaluate(
    inputs: Inputs,
    labels: Annotated[Path, Labels],
    model: ModelName = "default",
    signals: Signals = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    compare: Annotated[
        bool, Option("--compare", help="Train and score AVPE's variants, as CSV. The next three options narrow them.")
    ] = False,
    detector: Annotated[list[str] | None, DetectorName] = None,
    merge: Annotated[list[int] | None, Merge] = None,
    classifier: Annotated[list[str] | None, Classifier] = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    column: Column = None,
    crs: Crs = None,
    dbc: Dbc = None,
    dates: Dates = None,
) -> None:
    """Score a model against labels."""
    thresholds = [timedelta(seconds=seconds) for seconds in merge or []]
    given = {"detectors": detector, "merge_within": thresholds, "classifiers": classifier}
    variants: dict[str, Any] = {name: values for name, values in given.items() if values}
    require(compare or not variants, "--detector, --merge and --classifier go with --compare.")
    require(not compare or model == "default", "--compare trains its own models. Leave out --model.")
    fixes = waystop.read(inputs, timezone=timezone, columns=roles(column), crs=crs, dbc=dbc, dates=dates)
    truth = _read_labels(labels, fixes, timezone, dates)
    if compare:
        table = waystop.compare(fixes, truth, signals=_names(signals), seed=seed, **variants)
        print(table.write_json() if as_json else table.write_csv().rstrip())
        return
    result = waystop.evaluate(fixes, truth, model=model, signals=_names(signals))
    document = {**result.scores, "confusion": result.confusion.to_dicts(), "features": result.features}
    print(json.dumps(document, indent=1) if as_json else result)


def _read_labels(path: Path, fixes: "pl.DataFrame", timezone: str | None, dates: str | None) -> "pl.DataFrame":
    from waystop.training.labels import check_labels

    return check_labels(waystop.read_labels(path, timezone=timezone, dates=dates), fixes, str(path))


def _names(signals: str | None) -> list[str] | None:
    if signals is None:
        return None
    return [] if signals == "none" else [name.strip() for name in signals.split(",")]

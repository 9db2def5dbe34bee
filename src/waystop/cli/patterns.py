"""The patterns and synthesize commands."""

import logging
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from waystop.cli.options import Dates, Folder, Seed
from waystop.core.errors import require

if TYPE_CHECKING:
    from waystop.patterns.result import Patterns

app = typer.Typer()
log = logging.getLogger("waystop")

_CURVE_K = 100


@app.command()
def patterns(
    diaries: Annotated[list[str], Argument(metavar="DIARY...", help="Diaries from `run` or from a survey.")],
    output: Folder,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="pca (the default), logistic-pca, autoencoder or vae. Repeat it, or give all, to compare them; "
            "the first is saved.",
        ),
    ] = None,
    k: Annotated[int | None, Option("-k", help="Numbers in a day's code; for logistic-pca, per activity.")] = None,
    test: Annotated[
        str | None, Option(metavar="DIARY", help="Days to score on. Otherwise a quarter of the vehicles.")
    ] = None,
    recipe: Annotated[str, Option(metavar="default|paper", help="paper: the networks as published.")] = "default",
    variance: Annotated[float | None, Option(help="pca: the least K that explains this share of variance.")] = None,
    max_error: Annotated[float | None, Option(help="pca: the least K that gets this share of slots wrong.")] = None,
    m: Annotated[float | None, Option("--m", help="logistic-pca: the logit of a certain cell.")] = None,
    threshold: Annotated[float | None, Option(help="logistic-pca: the probability that counts as yes (0.5).")] = None,
    epochs: Annotated[int | None, Option(help="autoencoder and vae: how long to train.")] = None,
    day_types: Annotated[int | None, Option(help="How many kinds of day. Otherwise chosen from the data.")] = None,
    slot_minutes: Annotated[int, Option(min=1, max=720, help="The length of a slot.")] = 5,
    weekly: Annotated[bool, Option("--weekly", help="A row for each vehicle and week, not day.")] = False,
    where: Annotated[str | None, Option(metavar="COLUMN", help="Model this column of zones or places too.")] = None,
    max_unknown: Annotated[float, Option(help="Leave out days with a greater share of gaps than this.")] = 0.1,
    dates: Dates = None,
    seed: Seed = 0,
) -> None:
    """Find kinds of day, similar vehicles and odd days."""
    from waystop.cli.outputs import check_outputs
    from waystop.patterns.diary import to_slots
    from waystop.patterns.discovery import find_patterns
    from waystop.patterns.registry import build_models
    from waystop.pipeline.pattern_files import TABLES, write_patterns

    check_outputs([output / f"{name}.csv" for name in TABLES], [*diaries, test])
    asked = {"n_components": k, "variance": variance, "max_error": max_error, "m": m, "threshold": threshold}
    asked |= {"epochs": epochs, "seed": seed}
    model, *rivals = build_models(method or ["pca"], recipe, {name: v for name, v in asked.items() if v is not None})
    slot = timedelta(minutes=slot_minutes)
    slots = to_slots(diaries, slot=slot, weekly=weekly, where=where, max_unknown=max_unknown, dates=dates)
    held_out = to_slots(test, where=where, max_unknown=max_unknown, like=slots.layout, dates=dates) if test else None
    found = find_patterns(slots, model, test=held_out, rivals=rivals, day_types=day_types, curve_k=_CURVE_K, seed=seed)
    write_patterns(found, output)
    typer.echo(_summary(found))
    log.info("Wrote %s. Open report.html there.", output)


@app.command()
def synthesize(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="The folder from `patterns --method vae`, or its model.waystop.")
    ],
    n: Annotated[int, Option("-n", help="How many days.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Otherwise CSV on standard output.")
    ] = None,
    given: Annotated[
        str | None, Option(metavar="NAME=VALUE", help="Days of one kind, such as vehicle_class=van.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Make up a diary of new days that are like the real ones."""
    from waystop.cli.outputs import check_outputs
    from waystop.output.tables import write_table
    from waystop.patterns import registry

    name, equals, value = (given or "").partition("=")
    require(given is None or bool(equals), f"--given {given}: give a name and a value, such as vehicle_class=van.")
    model = model / "model.waystop" if model.is_dir() else model
    check_outputs([output] if output else [], [model])
    write_table(registry.synthesize(model, n, given={name: value} if given else None, seed=seed), output)
    if output:
        log.info("Wrote %s.", output)


def _summary(found: "Patterns") -> str:
    metrics, unit = found.metrics, found.slots.layout.row_name
    left_out = f" Left out as partly observed: {metrics['partial_days']:,}." if metrics["partial_days"] else ""
    return "\n".join(
        [
            f"{metrics['days']:,} {unit}s of {metrics['vehicles']:,} vehicles.{left_out}",
            "",
            *(f"{share:6.1%}  {words}" for share, words in found.day_types.select("share", "description").rows()),
            "",
            f"Errors on {metrics['held_out_days']:,} held-out {unit}s ({metrics['split']}):",
            f"{'method':<22}{'K':>4}{'wrong slots':>14}{'paper error':>14}",
            *("{:<22}{:>4}{:>14.2%}{:>14.2%}".format(*row) for row in found.comparison.rows()),
        ]
    )

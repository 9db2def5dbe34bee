"""The demo, run and stops commands."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import waystop
from waystop.cli.options import Column, Crs, Dates, Dbc, Folder, Inputs, ModelName, Seed, Timezone, roles

app = typer.Typer()
log = logging.getLogger("waystop")

DetectorName = Annotated[
    str | None,
    Option("--detector", metavar="NAME", help="standstills, staypoints, gve, sta or cbsmot. By default, the model's."),
]


@app.command()
def demo(output: Folder = Path("waystop-demo"), seed: Seed = 0) -> None:
    """Take a simulated fleet through the whole job."""
    fleet = waystop.simulate(seed=seed)
    log.info("Simulated %s fixes. The vehicles, the town and its sites are made up.", f"{len(fleet.fixes):,}")
    _conclude(waystop.run(fleet.fixes, sites=fleet.sites, output=output, seed=seed), output)


@app.command()
def run(
    inputs: Inputs,
    output: Folder,
    model: ModelName = "default",
    detector: DetectorName = None,
    sites: Annotated[Path | None, Option(metavar="FILE", help="Named places: name, lat, lon, kind, radius.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="Corrections: vehicle, start, end, activity.")] = None,
    format: Annotated[str, Option(metavar="csv|parquet|xlsx|geojson", help="Format of the tables.")] = "csv",
    timezone: Timezone = None,
    column: Column = None,
    crs: Crs = None,
    dbc: Dbc = None,
    dates: Dates = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to share the work.")] = None,
    seed: Seed = 0,
) -> None:
    """The main job: all tables and a report.

    It finds stops, trips, places, diaries and patterns.
    """
    result = waystop.run(
        inputs,
        model=model,
        detector=detector,
        sites=sites,
        labels=labels,
        output=output,
        format=format,
        scheduler=scheduler,
        seed=seed,
        timezone=timezone,
        columns=roles(column),
        crs=crs,
        dbc=dbc,
        dates=dates,
    )
    _conclude(result, output)


@app.command()
def stops(
    inputs: Inputs,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Its suffix sets the format.")] = None,
    model: ModelName = "default",
    detector: DetectorName = None,
    timezone: Timezone = None,
    column: Column = None,
    crs: Crs = None,
    dbc: Dbc = None,
    dates: Dates = None,
) -> None:
    """Find the stops alone. They go to standard output as CSV, or to a file."""
    from waystop.cli.outputs import check_outputs
    from waystop.output.tables import format_of, write_table

    if output is not None:
        format_of(output)
        check_outputs([output], [*inputs, *(dbc or [])])
    found = waystop.find_stops(
        inputs, model=model, detector=detector, timezone=timezone, columns=roles(column), crs=crs, dbc=dbc, dates=dates
    )
    write_table(found, output)
    if output is not None:
        log.info("Wrote %s stops to %s.", f"{len(found):,}", output)


def _conclude(result: "waystop.Result", output: Path) -> None:
    log.info("%r\nOpen %s in a browser. The tables are beside it.", result, output / "report.html")

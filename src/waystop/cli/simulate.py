"""The simulate command."""

import logging
from datetime import timedelta
from typing import Annotated

import typer
from typer import Option

from waystop.cli.options import Folder, Seed
from waystop.core.errors import require

app = typer.Typer()
log = logging.getLogger("waystop")


@app.command()
def simulate(
    output: Folder,
    vehicles: Annotated[int, Option(metavar="N", help="Size of the fleet.")] = 18,
    days: Annotated[int, Option(metavar="N", help="Days to simulate, from a Monday.")] = 14,
    interval: Annotated[float, Option(metavar="SECONDS", help="Time between fixes.")] = 10,
    classes: Annotated[str, Option(metavar="LIST", help="Classes that the vehicles take in turn.")] = "truck,van,car",
    seed: Seed = 0,
) -> None:
    """Make labelled telemetry for trials and benchmarks."""
    from waystop.simulation import fleet

    require(0 < interval <= 3600, "--interval: give a number of seconds from 0.1 to 3600.")
    names = [name.strip() for name in classes.split(",")]
    simulation = fleet.simulate(vehicles, days, interval=timedelta(seconds=interval), classes=names, seed=seed)
    simulation.write(output)
    log.info(
        "Wrote %s simulated fixes to %s, with their true labels, diary and sites.", f"{len(simulation.fixes):,}", output
    )

"""The inspect command."""

import typer

from waystop.cli.options import Column, Crs, Dates, Dbc, Inputs, Timezone, roles

app = typer.Typer()


@app.command()
def inspect(
    inputs: Inputs,
    timezone: Timezone = None,
    column: Column = None,
    crs: Crs = None,
    dbc: Dbc = None,
    dates: Dates = None,
) -> None:
    """Show how the input is read, and its quality."""
    from waystop.pipeline import inspection

    typer.echo(inspection.inspect(inputs, timezone=timezone, columns=roles(column), crs=crs, dbc=dbc, dates=dates))

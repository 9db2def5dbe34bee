"""The patterns command."""

import typer

app = typer.Typer()

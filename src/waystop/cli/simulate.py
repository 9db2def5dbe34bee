"""The simulate command."""

import typer

app = typer.Typer()

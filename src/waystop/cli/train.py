"""The train command."""

import typer

app = typer.Typer()

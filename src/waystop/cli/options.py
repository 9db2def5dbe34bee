"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from waystop.core.errors import require

Inputs = Annotated[list[str], Argument(metavar="INPUT...", help="Files, folders or globs of telemetry.")]
Timezone = Annotated[
    str | None, Option("--timezone", metavar="ZONE", help="Zone of times written without one, such as Europe/Berlin.")
]
Column = Annotated[
    list[str] | None, Option("--column", metavar="ROLE=NAME", help="Which column has a role, such as time=fixTime.")
]
Crs = Annotated[
    str | None, Option("--crs", metavar="CRS", help="Projection of x and y, such as EPSG:3067, or radians.")
]
Dbc = Annotated[list[Path] | None, Option("--dbc", metavar="FILE", help="Decodes raw CAN logs. May be repeated.")]
Dates = Annotated[
    str | None, Option("--dates", metavar="day-first|month-first", help="How to read dates such as 03/04/2024.")
]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
ModelName = Annotated[str, Option("--model", metavar="NAME_OR_FILE", help="default, bus, or a file from `train`.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**31 - 1, help="Makes whatever is random repeat exactly.")]


def roles(pairs: list[str] | None) -> dict[str, str]:
    """The values of --column, by role."""
    for pair in pairs or []:
        require("=" in pair, f"--column {pair}: give the role and the name, such as --column time=fixTime.")
    return {role.strip(): name for role, _, name in (pair.partition("=") for pair in pairs or [])}

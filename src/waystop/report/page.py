"""One HTML file that holds its own scripts, styles and data."""

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from waystop.core.arrays import Array
from waystop.core.atomic import new_file
from waystop.core.version import __version__
from waystop.report import wording

# The main OpenStreetMap servers refuse pages opened from a file, which cannot send a referrer.
TILE_SERVER = "https://tile.openstreetmap.de"


def write_page(
    path: str | os.PathLike[str],
    template: str,
    context: Mapping[str, Any],
    scripts: Sequence[str],
    data: Mapping[str, Any],
) -> None:
    """Fill a template. The named scripts get `data`, in which frames and arrays may stand."""
    with ThreadPoolExecutor(1) as pool:
        packing = pool.submit(lambda: _base64(zlib.compress(_json(data), 1)))
        code = [_plotly_js(), "\n".join(map(_asset, ("page.js", *scripts))).encode()]
        page = _markup(template, context, code)
    with new_file(path) as scratch, scratch.open("wb") as file:
        file.write(f'{page}\n<script id="data" type="text/plain">{packing.result()}</script>'.encode(errors="replace"))
        for script in code:
            file.writelines([b"\n<script>", script, b"</script>"])
        file.write(b"\n</body>\n</html>\n")


def _markup(template: str, context: Mapping[str, Any], code: list[bytes]) -> str:
    """The page up to its data. Its security policy lets no script run but `code`."""
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters.update({name: getattr(wording, name) for name in wording.__all__})
    return environment.get_template(template).render(
        context,
        version=__version__,
        style=_asset("page.css"),
        script_hashes=[_base64(hashlib.sha256(script).digest()) for script in code],
        tile_server=TILE_SERVER,
    )


def _asset(name: str) -> str:
    return (Path(__file__).with_name("assets") / name).read_text("utf-8")


def _plotly_js() -> bytes:
    """The script that ships with the plotly package, found without importing that."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'plotly'")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _json(data: Mapping[str, Any]) -> bytes:
    members = (
        f'"{name}":{_columns(value) if isinstance(value, pl.DataFrame) else json.dumps(value, default=_typed_array)}'
        for name, value in data.items()
    )
    return ("{" + ",".join(members) + "}").encode()


def _columns(table: pl.DataFrame) -> str:
    """A frame as JSON, a list for each column. Polars writes this many times faster than `json` can."""
    return table.select(pl.all().implode()).write_ndjson()


def _typed_array(values: Array) -> dict[str, str]:
    """Plotly's compact form of an array."""
    dtype = "u1" if values.dtype == np.uint8 else "f4"
    shape = ",".join(map(str, values.shape))
    return {"dtype": dtype, "bdata": _base64(values.astype(f"<{dtype}").tobytes()), "shape": shape}

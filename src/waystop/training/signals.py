"""Leaving signals out, to learn or to be judged without them."""

from collections.abc import Sequence

import polars as pl

from waystop.core.errors import require
from waystop.core.schema import FIXES, QUALITY


def with_signals(fixes: pl.DataFrame, signals: Sequence[str] | None) -> pl.DataFrame:
    """The fixes with just these signals, or with all for None."""
    if signals is None:
        return fixes
    require(not isinstance(signals, str), "signals must be a list of names; [] is GPS alone.")
    present = [name for name in fixes.columns if name not in FIXES | QUALITY]
    for name in signals:
        require(
            name in present, f"--signals: there is no signal {name!r}. The fixes have {', '.join(present) or 'none'}."
        )
    return pl.DataFrame([column for column in fixes if column.name in signals or column.name not in present])

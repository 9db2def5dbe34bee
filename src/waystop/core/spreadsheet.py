"""Keeping users' text from running as a formula when a CSV is opened in a spreadsheet."""

import polars as pl

# Text that already starts with apostrophes gains one too, so that `unguard` restores every value exactly.
_FORMULA = r"'*[ ]*[=+\-@\t\r\n]"


def guard(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return pl.when(~text.str.contains(f"^{_FORMULA}")).then(text).otherwise("'" + text)


def unguard(text: pl.Expr) -> pl.Expr:
    """Undo `guard`."""
    return pl.when(text.str.contains(f"^'{_FORMULA}")).then(text.str.slice(1)).otherwise(text)

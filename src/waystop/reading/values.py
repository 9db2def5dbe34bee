"""Cells as people write them, turned into text, numbers and flags. What cannot be read becomes null."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from waystop.core.schema import FLAG, REAL, TEXT
from waystop.core.spreadsheet import unguard
from waystop.reading.table import names_of

_MISSING = r"(?i)^\s*(|[-–—?]+|na|n/a|nan|nat|null|none|nil|\\N|[+-]?inf(inity)?|∞|#[a-z/0]+[!?]?)\s*$"  # noqa: RUF001
_NUMBER = r"[+-]?[\d.,' ]*\d(?:[eE][+-]?\d+)?"
_FITTING_SHARE = 0.9


def _words(true: str, false: str) -> dict[str, bool]:
    return dict.fromkeys(true.split(), True) | dict.fromkeys(false.split(), False)


# Words that make any column a flag, and those that do so only where its name promises one.
PLAIN_FLAGS = _words("true yes on wahr ja buckled fastened", "false no off falsch nein unbuckled unfastened")
FLAGS = PLAIN_FLAGS | _words("1 1.0 t y active engaged applied set", "0 0.0 f n inactive disengaged released notset")
ROLE_FLAGS = {
    "ignition": _words("run running start crank idle idling ignitionon", "accessory acc stopped ignitionoff"),
    "door_open": _words("open opened ajar", "closed shut"),
    "locked": _words("locked", "unlocked"),
    "valid": _words("valid a", "invalid v"),
}
_GEARS = {"park": "P", "parking": "P", "reverse": "R", "neutral": "N", "drive": "D", **{g.lower(): g for g in "PRND"}}


def text(values: pl.Series) -> pl.Series:
    """Trimmed text, null where blank. A whole number loses the ".0" that a spreadsheet or pandas gave it."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(TEXT).str.strip_suffix(".0")
    return values.cast(TEXT).str.strip_chars().replace("", None)


def names(values: pl.Series, guarded: bool) -> pl.Series:
    """Text that names something. `guarded` says that it is from a CSV, which waystop may have written."""
    # Hashes are told apart several times faster than text.
    if values.dtype == TEXT and not values.gather(values.hash().arg_unique()).str.contains(r"^$|^[\s']|\s$|\xa0").any():
        return values
    trimmed = text(values).str.replace_all(r"\xa0", " ")
    return pl.select(unguard(pl.lit(trimmed))).to_series().alias(values.name) if guarded else trimmed


def filled(values: pl.Series) -> pl.Series:
    """Which cells hold something other than a mark for a missing value."""
    if values.dtype == TEXT:
        return ~values.str.contains(_MISSING).fill_null(True)
    return values.is_finite().fill_null(False) if values.dtype.is_float() else values.is_not_null()


def examples(values: pl.Series, most: int = 200) -> pl.Series:
    """Some filled cells, from all along a column."""
    values = values.drop_nulls()
    spread = values.gather_every(len(values) // most + 1)
    spread = spread.filter(filled(spread))
    return spread if len(spread) or len(values) <= most else values.filter(filled(values)).head(most)


def has_decimal_commas(head: pl.DataFrame) -> bool:
    """Whether more numbers are written as 1,5 than as 1.5. Those such as 1,500 decide only if there is no other."""
    columns = [head[name].head(200) for name in names_of(head) if head[name].dtype == TEXT]
    cells = pl.concat([pl.Series(dtype=TEXT), *columns]).str.strip_chars()
    for decimals in (r"(\d{1,2}|\d{4,})", r"\d{3}"):
        commas, points = (int(cells.str.contains(rf"^-?\d+{mark}{decimals}$").sum()) for mark in (",", r"\."))
        if commas or points:
            return commas > points
    return False


def suffix(values: pl.Series) -> str:
    """The unit that most cells have after their number, as in "45 km/h"."""
    if values.dtype != TEXT:
        return ""
    found = [hit[1] for cell in values if (hit := re.fullmatch(rf"\s*{_NUMBER}\s*([^\d\s.,]\D*?)\s*", cell[:60]))]
    return max(sorted(set(found)), key=found.count) if 2 * len(found) > len(values) else ""


def numbers(values: pl.Series, commas: bool = False, unit: str = "") -> pl.Series:
    """Finite numbers. `commas` says that the comma is the decimal mark; `unit` may follow each number."""
    if values.dtype != TEXT:
        read = values.cast(REAL) if values.dtype.is_numeric() or values.dtype == FLAG else numbers(text(values))
    elif commas or (read := values.cast(REAL, strict=False)).null_count() > values.null_count():
        plain = values.str.normalize("NFKC").str.replace("\u2212", "-").str.strip_chars().str.strip_suffix(unit)
        plain = plain.str.strip_chars().str.strip_prefix("'")
        plain = plain.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        thousands = r"[. ']" if commas else r"[, ']"
        grouped = plain.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([.,]\d*)?$").fill_null(False)
        plain = plain.str.replace_all(thousands, "").zip_with(grouped, plain)
        read = plain.str.replace(",", ".").cast(REAL, strict=False)
    return read if math.isfinite(read.sum()) else read.set(~read.is_finite().fill_null(True), None)


def flags(values: pl.Series, words: Mapping[str, bool] = FLAGS) -> pl.Series:
    """True and false, from the words for them."""
    if values.dtype == FLAG:
        return values
    if values.dtype.is_numeric():
        return values.cast(REAL).replace_strict([0.0, 1.0], [False, True], default=None, return_dtype=FLAG)
    seen = values.cast(TEXT).unique().drop_nulls()
    meant = seen.str.to_lowercase().str.replace_all(r"[\s_]|\.\s*$", "").replace_strict(words, default=None)
    return values.cast(TEXT).replace_strict(seen, meant.cast(FLAG), default=None, return_dtype=FLAG)


@dataclass(frozen=True)
class Cells:
    """How to read one column: as what type, and for which role if it has one."""

    kind: pl.DataType
    role: str = ""
    commas: bool = False
    unit: str = ""

    def read(self, values: pl.Series) -> pl.Series:
        if self.kind == REAL:
            return numbers(values, self.commas, self.unit)
        if self.kind == FLAG:
            return flags(values, FLAGS | ROLE_FLAGS.get(self.role, {}))
        words = text(values)
        words = words.set(~filled(words), None)
        return words.str.to_lowercase().replace_strict(_GEARS, default=words) if self.role == "gear" else words

    def fits(self, sample: pl.Series) -> bool:
        """Whether nearly all of these filled cells can be read so."""
        return self.read(sample).count() >= _FITTING_SHARE * len(sample)


def cells_like(sample: pl.Series, commas: bool) -> Cells:
    """How to read a column of no known role, judging by some of its filled cells."""
    if sample.dtype != TEXT:
        return Cells(REAL if sample.dtype.is_numeric() else FLAG if sample.dtype == FLAG else TEXT)
    if flags(sample, PLAIN_FLAGS).count() >= _FITTING_SHARE * len(sample):
        return Cells(FLAG)
    is_code = sample.str.contains(r"^\s*(0\d|\d{16})").any()
    return Cells(REAL, commas=commas) if not is_code and Cells(REAL, commas=commas).fits(sample) else Cells(TEXT)

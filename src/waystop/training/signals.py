"""Which signals a model learns from, or is judged with."""

from collections.abc import Sequence

import polars as pl

from waystop.activities.signals import Channel
from waystop.core.errors import require
from waystop.core.schema import FIXES, KNOWN_SIGNALS, QUALITY
from waystop.core.tracks import Tracks
from waystop.reading.roles import FIX_ROLES, matches, snake

MAX_CATEGORIES = 8
MAX_CHANNELS = 32


def channels_of(tracks: Tracks) -> tuple[Channel, ...]:
    """The signals worth learning from. One that only counts up, as an odometer does, tells the time and no more."""
    channels: list[Channel] = []
    for signal in tracks.signals:
        values = signal.drop_nulls()
        if values.n_unique() < 2:
            continue
        if signal.dtype == pl.String:
            if values.n_unique() <= 4 * MAX_CATEGORIES:
                common = values.alias("value").value_counts().sort("count", "value", descending=True)["value"]
                channels += [Channel(signal.name, category) for category in common[:MAX_CATEGORIES]]
        elif signal.dtype == pl.Boolean or (values.diff() < 0).sum() >= max(
            len(tracks.vehicles), 0.01 * values.n_unique()
        ):
            channels.append(Channel(signal.name))
    # Of very many signals, those that are known to tell of stops come first.
    return tuple(sorted(channels, key=lambda channel: channel.signal not in KNOWN_SIGNALS)[:MAX_CHANNELS])


def signal_name(fixes: pl.DataFrame, given: str) -> str:
    """What the fixes call a signal that a user may know by its name in their file."""
    roles = [role for role in KNOWN_SIGNALS if matches(FIX_ROLES[role], [given])]
    return next((name for name in (given, snake(given), *roles) if name in fixes), given)


def with_signals(fixes: pl.DataFrame, signals: Sequence[str] | None) -> pl.DataFrame:
    """The fixes with just these signals, or with all for None."""
    if signals is None:
        return fixes
    require(not isinstance(signals, str), "signals must be a list of names; [] is GPS alone.")
    signals = [signal_name(fixes, name) for name in signals]
    present = [name for name in fixes.columns if name not in FIXES | QUALITY]
    for name in signals:
        require(
            name in present, f"--signals: there is no signal {name!r}. The fixes have {', '.join(present) or 'none'}."
        )
    return pl.DataFrame([column for column in fixes if column.name in signals or column.name not in present])

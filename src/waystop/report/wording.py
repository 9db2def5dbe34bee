"""Numbers, times and names as a reader would say them."""

from datetime import date

from waystop.core.activities import INCIDENTAL, PURPOSEFUL

# The filters of the templates.
__all__ = [
    "activity",
    "count",
    "day",
    "distance",
    "duration",
    "method",
    "number",
    "percent",
    "sentence",
    "setting",
]

MISSING = "\N{EN DASH}"

_METHODS = {
    "pca": "PCA",
    "logistic-pca": "logistic PCA",
    "vae": "VAE",
    "paper-autoencoder": "autoencoder (paper's recipe)",
    "paper-vae": "VAE (paper's recipe)",
}


def number(value: float | None) -> str:
    """A whole number with its thousands marked."""
    return MISSING if value is None else f"{value:,.0f}"


def count(value: float, noun: str) -> str:
    """Such as "1 stop" or "1,200 stops"."""
    return f"{number(value)} {noun}{'' if round(value) == 1 else 's'}"


def percent(share: float | None) -> str:
    """A share from 0 to 1, with a decimal where rounding would hide what matters."""
    if share is None:
        return MISSING
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.995 <= share < 1 else f"{share:.0%}"


def distance(metres: float | None) -> str:
    """Such as "850 m", "4.2 km" or "1,310 km"."""
    if metres is None:
        return MISSING
    if metres < 999.5:
        return f"{metres:.0f} m"
    return f"{metres / 1000:.1f} km" if metres < 9950 else f"{metres / 1000:,.0f} km"


def duration(seconds: float | None) -> str:
    """Such as "45 s", "12 min", "2 h 05 min" or "310 h"."""
    if seconds is None:
        return MISSING
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours == 0:
        return f"{minutes} min"
    return f"{hours} h {minutes:02} min" if hours < 10 else f"{seconds / 3600:,.0f} h"


def clock(seconds: float | None) -> str:
    """A time of day, from the seconds since midnight."""
    return MISSING if seconds is None else f"{seconds // 3600:02.0f}:{seconds % 3600 // 60:02.0f}"


def day(value: date) -> str:
    """Such as "Mon 3 Jun 2024"."""
    return f"{value:%a} {value.day} {value:%b %Y}"


def activity(name: str) -> str:
    """Built-in names lose their underscores. The user's own stay as written."""
    known, at, zone = name.partition(" @ ")
    if known not in PURPOSEFUL | INCIDENTAL:
        return name
    return known.replace("pickup_", "pickup and ").replace("_", " ") + at + zone


def method(name: str) -> str:
    """A pattern method as the literature writes it."""
    return _METHODS.get(name, name)


def sentence(text: str) -> str:
    """A description with a capital and a full stop."""
    return f"{text[:1].upper()}{text[1:]}."


def setting(value: object) -> str:
    """A value of run.json, without brackets and quotes."""
    if isinstance(value, dict):
        parts = ((name, setting(part)) for name, part in value.items() if part is not None)
        return ", ".join(f"{name} ({text})" if ", " in text else f"{name}: {text}" for name, text in parts)
    return ", ".join(map(setting, value)) if isinstance(value, list | tuple) else str(value)

"""Which column has which role, and in what unit, as far as its name tells."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from waystop.core.errors import InputError, UsageError
from waystop.reading.table import listing


class Unit(NamedTuple):
    """A unit, with the factor that brings it to the one that waystop uses."""

    name: str
    factor: float


# Each unit by a pattern of its spellings, in lower case and without punctuation.
Units = Mapping[str, Unit]
SPEEDS: Units = {
    "mps|ms|ms1|msec|met(er|re)s?(per)?sec(ond)?": Unit("m/s", 1.0),
    "kmh|kph|kmph|kmhr|kilomet(er|re)s?(per)?hour": Unit("km/h", 1 / 3.6),
    "mph|mih|miles?(per)?hour": Unit("mph", 0.44704),
    "kn|kts?|knots?": Unit("knots", 1852 / 3600),
}
LENGTHS: Units = {
    "m|met(er|re)s?": Unit("m", 1.0),
    "kms?|kilomet(er|re)s?": Unit("km", 1000.0),
    "mi|miles?": Unit("miles", 1609.344),
    "ft|feet": Unit("feet", 0.3048),
}
RADIANS = Unit("radians", 180 / math.pi)
ANGLES: Units = {
    "deg(rees?)?|dd": Unit("degrees", 1.0),
    "rad(ians?)?": RADIANS,
    "e7": Unit("1e-7 degrees", 1e-7),
    "semicircles?": Unit("semicircles", 180 / 2**31),
    "e6": Unit("1e-6 degrees", 1e-6),
}
UTC = Unit("UTC", 1.0)
ZONES: Units = {"utc|gmt|z|zulu": UTC}

# Words that exports put around a name without changing what it means.
_BEFORE = "gps|gnss|geo|pos|position|location|loc|coords?|point|fix|vehicle|veh|car|obd|can|ecu|status|odometry"
_BEFORE += "|attributes|properties|geometry|diagnostic|current|is|debug"
_AFTER = "gps|gnss|obd|can|ecu|status|state|value|flag|wgs84"


@dataclass(frozen=True)
class Role:
    """Patterns of a role's names, best first, in lower case and without punctuation."""

    names: tuple[str, ...]
    units: Units = field(default_factory=dict)
    exact: bool = False


class Match(NamedTuple):
    """A column that could take a role. A lower rank is a better fit."""

    rank: tuple[int, int]
    name: str
    unit: Unit | None


_ID = "(id|identifier|name|no|nr|num|number|ref|code|label|key)"
_VEHICLE = Role(
    (
        "vehicle",
        f"(vehicle|veh){_ID}|idvehicle",
        f"(device|truck|lorry|van|car|bus|taxi|cab|tracker|asset|fahrzeug|vehiculo|vehicule){_ID}?|unit{_ID}",
        "(vehicle|device)?(vin|imei)|(licen[cs]e|number)?plate(no|number)?|reg(istration|o)?(no|number)?|kennzeichen"
        "|fleet(no|number)|unit",
        f"(user|person|respondent|participant|courier|object|entity){_ID}?|uid|vid",
    ),
    exact=True,
)
_LAT = Role(("lat|latitude|lattitude", "breite|breitengrad|latitud|latitudine", "y|ycoord(inate)?|northing"), ANGLES)
_LON = Role(
    ("lon|lng|long|longitude|longtitude", "l(ae|a)nge(ngrad)?|longitud|longitudine", "x|xcoord(inate)?|easting"), ANGLES
)
_POSITION = Role(("geometry|geom|thegeom|wkt|latlon|latlng|latlong|coordinates|coords|position|location",))
_DATE = Role(("(local|utc)?date|day|datum|fecha",), ZONES)
_SITE = "site|place|location|customer|client|company|account|store|depot|stop|zone|geofence"
_ACTIVITY = Role(("activity(type|name)?", "label|purpose|stoptype", "type|class|category"), exact=True)

# Times that a server or device stamped on the message are those of the fix only if there is no other.
LAST_RESORT_TIME = re.compile("server|receiv|device|creat|updat|insert|upload|modif|ingest|import|export")

FIX_ROLES: Mapping[str, Role] = {
    "vehicle": _VEHICLE,
    "time": Role(
        (
            "(fix|gps|gnss|position|location)(date)?time(stamp)?|locatedat",
            "(utc|local|unix|epoch|iso|event|record|log)?(date(and)?)?time(stamp)?(iso|unix|epoch|local)?(s|ms|us|ns)?"
            "|(unix|epoch)(s|ms|seconds|millis)?|recordedat(time)?|trackedat|utc|ts|tst|t|when|zeit(stempel)?|uhrzeit|hora",
        ),
        ZONES,
        exact=True,
    ),
    "date": _DATE,
    "lat": _LAT,
    "lon": _LON,
    "position": _POSITION,
    "north_south": Role(("ns|lat(itude)?(dir|direction|hemisphere|ref)",), exact=True),
    "east_west": Role(("ew|lon(g|gitude)?(dir|direction|hemisphere|ref)",), exact=True),
    "name": Role(
        ("(signal|diagnostic|parameter|metric|channel|sensor|variable)(id|name)?|pid", "name|key"), exact=True
    ),
    "value": Role(("(signal)?value|data|reading|val",), exact=True),
    "unit": Role(("units?|uom|unitofmeasure",), exact=True),
    "accuracy_m": Role(("(horizontal|horiz|h)?accuracy|hacc",), LENGTHS),
    "hdop": Role(("hdop|horizontaldilution(ofprecision)?",)),
    "valid": Role(("valid|validity",)),
    "speed_mps": Role(
        (
            "speed",
            "(wheelbased|navigationbased)vehiclespeed|(engine)?roadspeed|groundspeed|vel(ocity)?|spd|geschwindigkeit",
        ),
        SPEEDS,
    ),
    "odometer_m": Role(("odometer|odo", "mileage|(highresolution)?total(vehicle)?distance|distancetotal"), LENGTHS),
    "ignition": Role(("ignition(on)?|ign", "engine(on|running|states)?|acc|zundung")),
    "engine_rpm": Role(("(engine)?rpm|engine(speed|rpm)(rpm)?",)),
    "door_open": Role(("(any)?doors?(is)?open(ed)?", "doors?|drst")),
    "park_brake": Role(("(park|parking|hand)brake(is)?(on|active|engaged|applied|switch)?",)),
    "pto": Role(("(pto|powertakeoff)(on|active|engaged)?",)),
    "locked": Role(("(doors?)?(is)?locked", "(doors?|central)locks?")),
    "gear": Role(
        (
            "gear|shift(state|position)|gear(lever|selector)(position)?|prndl?",
            "(transmission)?(current)?gear(position)?",
        )
    ),
    "steering_deg": Role(("steering(wheel)?(angle)?",), ANGLES),
}
SPAN_ROLES: Mapping[str, Role] = {
    "vehicle": Role((*_VEHICLE.names, "id"), exact=True),
    "start": Role(
        ("(start|begin)((date)?time(stamp)?)?|(started|starts)at|timestart", "from|arrival(time)?|startdate"),
        ZONES,
        True,
    ),
    "end": Role(
        (
            "(end|finish)((date)?time(stamp)?)?|(ended|finished|ends)at|timeend",
            "to|until|stop(time)?|departure(time)?|enddate",
        ),
        ZONES,
        True,
    ),
    "date": _DATE,
    "activity": _ACTIVITY,
    "purposeful": Role(("purposeful",)),
    "timezone": Role(("timezone",), exact=True),
}
SITE_ROLES: Mapping[str, Role] = {
    "name": Role((f"({_SITE})?name", f"{_SITE}|title|label"), exact=True),
    "lat": _LAT,
    "lon": _LON,
    "position": _POSITION,
    "kind": Role(("(site)?kind", "(site)?(type|category)"), exact=True),
    "radius_m": Role(("radius",), LENGTHS),
}


def snake(name: str) -> str:
    """A name in snake_case."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_").replace("seat_belt", "seatbelt")


def squash(name: str) -> str:
    """A name in lower case, without accents or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name.replace("°", "deg")).lower())


def unit_of(spelling: str, units: Units) -> Unit | None:
    """The unit that is spelt so."""
    return next((unit for pattern, unit in units.items() if re.fullmatch(pattern, squash(spelling))), None)


def matches(role: Role, names: Iterable[str]) -> list[Match]:
    """The columns that could take a role, best first."""
    found = []
    for name in names:
        for spelling in _spellings(name):
            if hit := _pattern(role.names, tuple(role.units), role.exact).fullmatch(spelling):
                tier = next(tier for tier in range(len(role.names)) if hit[f"tier{tier}"])
                unit = unit_of(hit["unit"], role.units) if hit["unit"] else None
                unit = UTC if role.units is ZONES and spelling.startswith("utc") else unit
                found.append(Match((tier, len(hit["before"]) + len(hit["after"])), name, unit))
                break
    return sorted(found, key=lambda match: (match.rank, match.unit is None))


def has_role(roles: Mapping[str, Role], name: str) -> bool:
    """Whether any role goes by this name."""
    return any(matches(role, [name]) for role in roles.values())


def declared(columns: Mapping[str, str]) -> dict[str, Match]:
    """The roles given with --column. A role may carry a unit, as `speed_kmh` does."""
    found = {}
    for key, name in columns.items():
        fits = [(role, match) for role in FIX_ROLES for match in matches(FIX_ROLES[role], [key])]
        if key in FIX_ROLES and not FIX_ROLES[key].units:
            fits = [(key, Match((0, 0), key, None))]
        if not fits:
            raise UsageError(f"--column {key}={name}: there is no such role. The roles are {', '.join(FIX_ROLES)}.")
        found[fits[0][0]] = Match((-1, 0), str(name), fits[0][1].unit)
    return found


def locate(wanted: str, names: list[str]) -> str | None:
    """The column that a user means, by its name in any spelling or by its number from 1."""
    alike = [name for name in names if squash(name) == squash(wanted)]
    if wanted in names or alike:
        return wanted if wanted in names else alike[0]
    return names[int(wanted) - 1] if wanted.isdecimal() and 0 < int(wanted) <= len(names) else None


def missing(role: str, names: list[str], remedy: str) -> InputError:
    """The error for a role that no column takes."""
    return InputError(f"no column gives the {role} (its columns are: {listing(names, 30)}). {remedy}")


@lru_cache(maxsize=20_000)
def _spellings(name: str) -> tuple[str, ...]:
    """A name as it stands, then without remarks in brackets. Geotab's signals all end in "Id"."""
    name = re.sub(r"^(Diagnostic.+)Id\b", r"\1", name[:120])
    return tuple(dict.fromkeys((squash(name), squash(re.sub(r"\(.*?\)|\[.*?\]", "", name)))))


@lru_cache
def _pattern(names: tuple[str, ...], units: tuple[str, ...], exact: bool) -> re.Pattern[str]:
    tiers = "|".join(f"(?P<tier{tier}>{name})" for tier, name in enumerate(names))
    before, after = ("", "") if exact else (f"(?:{_BEFORE}){{0,3}}?", f"(?:{_AFTER}){{0,2}}")
    return re.compile(f"(?P<before>{before})(?:{tiers})(?P<after>{after})(?:(?:in)?(?P<unit>{'|'.join(units)}))?")

"""The small tables that stand in for the fixes in all later stages."""

import numpy as np
import polars as pl

from waystop.core import schema
from waystop.core.arrays import Floats, Ints
from waystop.core.geo import distance_m, wrap
from waystop.core.jit import kernel
from waystop.core.tracks import Steps, Tracks
from waystop.core.zones import zone_at
from waystop.halts.detector import Spans
from waystop.halts.silence import Silences

# An engine that is off for less than this has stalled or has a loose contact.
FLAP_US = 15 * schema.SECOND_US


def halt_table(tracks: Tracks, spans: Spans, silences: Silences) -> tuple[pl.DataFrame, Floats]:
    """The columns of FOUND_HALTS, and the distance that each vehicle drove."""
    vehicle = tracks.vehicle_of(spans.first)
    driven, driven_end, total = np.empty(len(spans)), np.empty(len(spans)), np.empty(len(tracks.vehicles))
    times = (tracks.time, spans.start, spans.end)
    _add_up(
        tracks.offsets, tracks.lat, tracks.lon, tracks.steps, spans.first, spans.last, *times, driven, driven_end, total
    )

    silent_us = np.concatenate([[0], np.cumsum(tracks.time[silences.rows + 1] - tracks.time[silences.rows])])
    inside_us = np.subtract(*(silent_us[np.searchsorted(silences.rows, row)] for row in (spans.last, spans.first)))
    evidence = (2 * inside_us > spans.end - spans.start).astype(np.uint32)
    if len(ignition := tracks.signal("ignition")):
        evidence[ignition[spans.first] == 0] = 2

    lat, lon = centres(tracks, spans)
    table = span_table(tracks, vehicle, spans.start, spans.end).with_columns(
        lat=lat,
        lon=lon,
        evidence=pl.Series(["observed", "gap", "signal"], dtype=schema.WORD).gather(evidence),
        truncated=(spans.first == tracks.offsets[vehicle]) | (spans.last == tracks.offsets[vehicle + 1] - 1),
        driven_m=driven,
        driven_end_m=driven_end,
    )
    return table, total


def vehicle_table(tracks: Tracks, distance_m: Floats) -> pl.DataFrame:
    """The columns of VEHICLES. A vehicle's position, and so its zone, is that of its middle fix."""
    first, stop = tracks.offsets[:-1], tracks.offsets[1:]
    lat, lon = tracks.lat[(first + stop) // 2], tracks.lon[(first + stop) // 2]
    engine = _engine(tracks)
    known = np.logical_or.reduceat(~np.isnan(engine), first) if len(engine) else np.zeros(len(first), bool)
    return span_table(tracks, np.arange(len(first)), tracks.time[first], tracks.time[stop - 1]).with_columns(
        lat=lat,
        lon=lon,
        timezone=pl.Series(map(zone_at, lat.tolist(), lon.tolist()), dtype=pl.String),
        fixes=stop - first,
        interval_s=pl.Series(tracks.interval_s, dtype=pl.Float64, nan_to_null=True).round(3),
        distance_m=distance_m,
        engine_known=known,
    )


def gap_table(tracks: Tracks, spans: Spans, silences: Silences) -> pl.DataFrame:
    """The silences that nothing explains and that the detector put in no halt."""
    rows = silences.rows[silences.unknown]
    halt_end = np.concatenate([[0], spans.end])[np.searchsorted(spans.first, rows, side="right")]
    halt_first = np.concatenate([[-1], spans.first])[np.searchsorted(spans.first, rows, side="right")]
    covered = (halt_first >= tracks.offsets[tracks.vehicle_of(rows)]) & (halt_end >= tracks.time[rows + 1])
    rows = rows[~covered]
    table = span_table(tracks, tracks.vehicle_of(rows), tracks.time[rows], tracks.time[rows + 1])
    return table.with_columns(distance_m=tracks.steps.length_m[rows].astype(float))


def engine_table(tracks: Tracks, silences: Silences) -> pl.DataFrame:
    """When the engine ran, debounced."""
    if not len(engine := _engine(tracks)):
        return schema.empty(schema.ENGINE_ON)
    running = (engine > 0) & (tracks.steps.duration_s > 0)
    # A logger that the ignition powers never gets to say that the engine went off.
    running[silences.rows[silences.parked & (tracks.steps.duration_s[silences.rows] > 600)]] = False
    first, last = np.flatnonzero(np.diff(running, prepend=False, append=False)).reshape(-1, 2).T
    vehicle, start, end = tracks.vehicle_of(first), tracks.time[first], tracks.time[last]
    opens = np.ones(len(first), bool)
    opens[1:] = (start[1:] - end[:-1] > FLAP_US) | (vehicle[1:] != vehicle[:-1])
    vehicle, start, end = vehicle[opens], start[opens], end[np.roll(opens, -1)]
    lasting = end - start > FLAP_US
    return span_table(tracks, vehicle[lasting], start[lasting], end[lasting])


def span_table(tracks: Tracks, vehicle: Ints, start: Ints, end: Ints) -> pl.DataFrame:
    """Vehicle names, and times cut to whole seconds."""
    start_time, end_time = (pl.Series(time - time % schema.SECOND_US, dtype=schema.TIME) for time in (start, end))
    return pl.DataFrame({"vehicle": tracks.vehicles.gather(vehicle), "start": start_time, "end": end_time})


def centres(tracks: Tracks, spans: Spans) -> tuple[Floats, Floats]:
    """Each span's mean position over time."""
    lat, lon = np.empty(len(spans)), np.empty(len(spans))
    # A span at the edge of its vehicle's log must not look at the neighbouring vehicle's fixes.
    vehicle = tracks.vehicle_of(spans.first)
    bounds = (tracks.offsets[vehicle], tracks.offsets[vehicle + 1] - 1)
    _average(tracks.time, tracks.lat, tracks.lon, spans.first, spans.last, bounds, lat, lon)
    return lat, lon


def _engine(tracks: Tracks) -> Floats:
    # An ignition can be on while the engine is not.
    rpm, ignition = tracks.signal("engine_rpm"), tracks.signal("ignition")
    if len(rpm) and len(ignition):
        return np.where(np.isnan(rpm), ignition, rpm)
    return rpm if len(rpm) else ignition


@kernel
def _average(
    time: Ints,
    lat: Floats,
    lon: Floats,
    first: Ints,
    last: Ints,
    bounds: tuple[Ints, Ints],
    mean_lat: Floats,
    mean_lon: Floats,
) -> None:
    for span in range(len(first)):
        origin = first[span]
        north = east = weight = 0.0
        for i in range(origin, last[span]):
            lasted, share = time[i + 1] - time[i], 0.5
            if lasted > 120e6:
                # A silence is spent on the side where the vehicle was seen to move less.
                before, after = max(i - 1, bounds[0][span]), min(i + 2, bounds[1][span])
                arrival = distance_m(lat[before], lon[before], lat[i], lon[i])
                share = 1.0 if arrival > 30 > distance_m(lat[i + 1], lon[i + 1], lat[after], lon[after]) else 0.0
            north += lasted * (lat[i] - lat[origin] + share * (lat[i + 1] - lat[i]))
            east += lasted * (wrap(lon[i] - lon[origin]) + share * wrap(lon[i + 1] - lon[i]))
            weight += lasted
        mean_lat[span] = lat[origin] + north / max(weight, 1.0)
        mean_lon[span] = wrap(lon[origin] + east / max(weight, 1.0))


@kernel
def _add_up(
    offsets: Ints, lat: Floats, lon: Floats, steps: Steps, first: Ints, last: Ints, time: Ints, start: Ints, end: Ints,
    driven: Floats, driven_end: Floats, total: Floats,
) -> None:  # fmt: skip
    """Distance so far at each span. Within a span only the way from end to end counts, so drift adds nothing."""
    span = 0
    for vehicle in range(len(offsets) - 1):
        so_far, i, high = 0.0, offsets[vehicle], offsets[vehicle + 1] - 1
        while span < len(first) and first[span] <= high:
            for step in range(i, first[span]):
                so_far += steps.length_m[step]
            origin, i = first[span], last[span]
            across = distance_m(lat[origin], lon[origin], lat[i], lon[i])
            driven[span], driven_end[span] = so_far, so_far + across
            early, late = max(start[span] - time[origin], 0), max(time[i] - end[span], 0)
            if early + late:
                # The span was cut short to leave time for this distance, so it was driven outside.
                driven[span] = driven_end[span] = so_far + across * early / (early + late)
            so_far += across
            span += 1
        for step in range(i, high):
            so_far += steps.length_m[step]
        total[vehicle] = so_far

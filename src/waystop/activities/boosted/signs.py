"""Plain signs of a stop or of traffic. They sharpen the built-in models, and need no training."""

from typing import NamedTuple

import numpy as np

from waystop.activities.boosted import motion
from waystop.activities.signals import MEASURES, Channel, signal_features
from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans

# No light stays red for four minutes, but a queue that has crept up to the spot may stand for longer.
LONG_S, LONG_IN_QUEUE_S, QUEUE_S = 240.0, 600.0, 150.0
DRIVING_MPS = 5.0


class Sign(NamedTuple):
    """A state of a signal that, held for so long in a halt, shows a stop."""

    reason: str
    channel: Channel
    state: bool
    least_s: float


SIGNS = (
    Sign("parking brake on", Channel("park_brake"), True, 120),
    Sign("gear in park", Channel("gear", "P"), True, 60),
    Sign("power take-off on", Channel("pto"), True, 5),
    Sign("door open", Channel("door_open"), True, 1),
    Sign("ignition off", Channel("ignition"), False, 45),
)
# By the number that `find_signs` gives. Later ones overrule earlier ones.
REASONS = ("", "stood longer than traffic does", *(sign.reason for sign in SIGNS))
NONE, LONG = 0, 1
IGNITION_OFF = REASONS.index("ignition off")


def find_signs(tracks: Tracks, spans: Spans, features: Floats) -> Ints:
    """For each span the number of its strongest sign of a stop, or NONE."""
    column = dict(zip(motion.NAMES, features.T, strict=False))
    duration_s, standing = column["duration"], column["standing"] > 0
    first, whole = _standstills(tracks, spans)
    stood_s = np.add.reduceat(duration_s * standing, first)[whole]
    # Traffic that is slow enough looks like standing to a detector that allows for noise, but it gets somewhere.
    stayed = (column["net_distance"] < 0.1 * stood_s) | (
        column["longest_step"] >= np.maximum(duration_s, LONG_IN_QUEUE_S)
    )
    long = stood_s >= np.where(column["dwell_60m"] - stood_s > QUEUE_S, LONG_IN_QUEUE_S, LONG_S)
    found = np.where(standing & stayed & long, LONG, NONE).astype(np.uint8)
    for number, sign in enumerate(SIGNS, LONG + 1):
        if len(values := sign.channel.values(tracks)):
            share = signal_features(tracks, spans, (sign.channel,))[:, MEASURES.index("mean")]
            held_s = duration_s * (share if sign.state else 1 - share)
            sound = _is_sound(tracks, values == sign.state)[tracks.vehicle_of(spans.first)]
            found[sound & (held_s >= sign.least_s - 0.01)] = number
    return np.maximum.reduceat(found, first)[whole]


def _standstills(tracks: Tracks, spans: Spans) -> tuple[Ints, Ints]:
    """Pieces that only the ignition parts are judged as one: the first piece of each such whole, and each's whole."""
    opens = np.ones(len(spans), bool)
    if len(ignition := tracks.signal("ignition")):
        cuts = spans.first[1:]
        opens[1:] = ~((cuts == spans.last[:-1]) & (np.abs(ignition[cuts] - ignition[cuts - 1]) > 0))
    return np.flatnonzero(opens), np.cumsum(opens) - 1


def _is_sound(tracks: Tracks, shown: Bools) -> Bools:
    """For each vehicle, whether the sign is mostly absent while it drives. A stuck or inverted signal is not."""
    driving = tracks.steps.length_m > DRIVING_MPS * tracks.steps.duration_s
    first = tracks.offsets[:-1]
    return np.add.reduceat(driving & shown, first, dtype=int) <= 0.3 * np.add.reduceat(driving, first, dtype=int)

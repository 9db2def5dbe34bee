"""The default recipe's model: boosted trees on each piece of a halt, then on its context."""

import os
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from waystop.activities.boosted import context, motion, sequence, signs
from waystop.activities.boosted.joining import join_pieces
from waystop.activities.model import PROBABILITY
from waystop.activities.signals import MEASURES, Channel, signal_features
from waystop.activities.trees import Trees
from waystop.core.arrays import Floats
from waystop.core.modelfile import Arrays, Settings, save_model_file
from waystop.core.schema import WORD
from waystop.core.threads import in_threads
from waystop.core.tracks import Tracks
from waystop.halts.detector import Detector, Spans
from waystop.halts.passes import MAX_TRACED_S
from waystop.halts.registry import describe, rebuild
from waystop.halts.survey import centres

KIND = "boosted"
# Own features that travel with a piece to the second look.
CARRIED = ("duration", "net_speed", "dwell_25m", "standing", "interval")
CONTEXT_NAMES = ("first_look", "signals_known", *CARRIED, *sequence.NAMES, *context.NAMES)
# The second look starts from this share of the first, which is too sure of itself in a new town.
TRUST = 0.6
SIGN_LOGIT = 5.0
BATCH_PIECES = 50_000
REASONS = (
    *signs.REASONS,
    "its duration and approach are those of a stop",
    "the halts around it show a stop",
    "its duration and approach are those of traffic",
    "the halts around it show traffic",
    "crept without standing",
)


def feature_names(channels: tuple[Channel, ...]) -> tuple[str, ...]:
    """The columns of the features that `describe_pieces` gives."""
    return (*motion.NAMES, *(f"{channel}: {measure}" for channel in channels for measure in MEASURES))


def describe_pieces(tracks: Tracks, spans: Spans, channels: tuple[Channel, ...]) -> tuple[Floats, pl.DataFrame]:
    """Each piece's features, and the few columns of it that outlive the fixes."""
    features, heading = motion.motion_features(tracks, spans, *centres(tracks, spans))
    pieces = pl.DataFrame({name: features[:, motion.NAMES.index(name)].copy() for name in CARRIED}).with_columns(
        pl.col("standing").cast(pl.Boolean),
        east=heading[0].astype(np.float32),
        north=heading[1].astype(np.float32),
        touches=spans.first == np.append(-1, spans.last)[:-1],
    )
    if not channels:
        return features, pieces.with_columns(signals_known=pl.lit(0, pl.UInt8))
    signals = signal_features(tracks, spans, channels)
    # The more signals a first look had, the more the second may trust it.
    known = np.isfinite(signals[:, :: len(MEASURES)]).sum(axis=1, dtype=np.uint8)
    return np.hstack([features, signals]), pieces.with_columns(signals_known=known)


def context_features(pieces: pl.DataFrame, fleet: context.Fleet) -> Floats:
    """A row of CONTEXT_NAMES for each piece that has had a first look."""
    carried = pieces.select(pl.col("logit", "signals_known", *CARRIED).cast(pl.Float32)).to_numpy()
    return np.hstack([carried, sequence.sequence_features(pieces), fleet.features(pieces)])


@dataclass(frozen=True)
class BoostedModel:
    """Tells stops from traffic in two looks, and names the activity with a third set of trees.

    activities: whether each is purposeful. The first of each sort is the name where there are no trees to choose.
    min_stop_s: anything shorter is no stop.
    uses_signs: whether plain signs, such as an open door, overrule the trees.
    """

    detector: Detector
    channels: tuple[Channel, ...]
    activities: dict[str, bool]
    first_look: Trees
    second_look: Trees | None
    naming: Trees | None
    min_stop_s: float
    uses_signs: bool
    importances: dict[str, float]

    def __repr__(self) -> str:
        signals = sorted({channel.signal for channel in self.channels})
        return f"BoostedModel(activities={list(self.activities)}, signals={signals})"

    def judge(self, tracks: Tracks, spans: Spans) -> pl.DataFrame:
        features, pieces = describe_pieces(tracks, spans, self.channels)
        rank = signs.find_signs(tracks, spans, features) if self.uses_signs else np.zeros(len(spans), np.uint8)
        logit = np.full(len(spans), SIGN_LOGIT, np.float32)
        logit[rank == signs.NONE] = self.first_look.predict(features[rank == signs.NONE])[:, 0]
        return pieces.with_columns(*self._shares(features), logit=logit, rank=rank)

    def decide(self, halts: pl.DataFrame, passes: pl.DataFrame) -> pl.DataFrame:
        dense = halts["interval"] <= MAX_TRACED_S
        fleet = context.Fleet(halts if dense.all() else halts.filter(dense), passes) if dense.any() else None
        batch = (halts["vehicle"] != halts["vehicle"].shift()).fill_null(True).arg_true().to_numpy()
        cuts = batch[np.unique(batch // BATCH_PIECES, return_index=True)[1]].tolist() or [0]
        parts = [halts[low:high] for low, high in pairwise([*cuts, len(halts)])]
        return pl.concat(in_threads(lambda part: self._decide(part, fleet), parts))

    def _decide(self, halts: pl.DataFrame, fleet: context.Fleet | None) -> pl.DataFrame:
        first, rank = halts["logit"].to_numpy(), halts["rank"].to_numpy()
        logit, dense = first.copy(), halts["interval"].to_numpy() <= MAX_TRACED_S
        if self.second_look and fleet and dense.any():
            features = context_features(halts.filter(dense), fleet)
            logit[dense] = TRUST * first[dense] + self.second_look.predict(features)[:, 0]
        logit[rank != signs.NONE] = SIGN_LOGIT

        stop, swayed = logit > 0, (logit > 0) != (first > 0)
        learned = len(signs.REASONS) + np.where(stop, swayed, np.where(halts["standing"], 2 + swayed, 4))
        halts = halts.with_columns(
            logit=logit,
            reason=pl.Series(REASONS, dtype=WORD).gather(np.where(rank != signs.NONE, rank, learned)),
            evidence=pl.when(pl.col("rank") > signs.LONG).then(pl.lit("signal", WORD)).otherwise("evidence"),
            # A piece that was only bridged must not speak for a stop.
            rank=rank + stop,
        )
        halts = join_pieces(halts, self.activities, self.min_stop_s)
        switched_off = (pl.col("reason") == REASONS[signs.IGNITION_OFF]) & (pl.col("activity") == "stop")
        return halts.with_columns(activity=pl.when(switched_off).then(pl.lit("parked", WORD)).otherwise("activity"))

    def _shares(self, features: Floats) -> list[pl.Series]:
        """The probability of each activity, given that a piece is of its sort."""
        purposeful = np.array(list(self.activities.values()))
        shares = np.ones((len(features), len(purposeful)), np.float32)
        if self.naming is not None:
            scores = self.naming.predict(features)
            for sort in (purposeful, ~purposeful):
                odds = np.exp(scores[:, sort] - scores[:, sort].max(axis=1, keepdims=True))
                shares[:, sort] = odds / odds.sum(axis=1, keepdims=True)
        return [pl.Series(PROBABILITY + name, share) for name, share in zip(self.activities, shares.T, strict=True)]

    def save(self, path: str | os.PathLike[str]) -> None:
        settings = {
            "detector": describe(self.detector),
            "channels": self.channels,
            "activities": self.activities,
            "min_stop_s": self.min_stop_s,
            "uses_signs": self.uses_signs,
            "importances": self.importances,
            "features": feature_names(self.channels),
            "context": CONTEXT_NAMES,
        }
        ensembles = {"first_look": self.first_look, "second_look": self.second_look, "naming": self.naming}
        arrays = {key: array for name, trees in ensembles.items() if trees for key, array in trees.arrays(name).items()}
        save_model_file(path, KIND, settings, arrays)

    @classmethod
    def build(cls, settings: Settings, arrays: Arrays) -> "BoostedModel":
        """From the content of a model file."""
        channels = tuple(Channel(*channel) for channel in settings["channels"])
        activities = {str(name): bool(purposeful) for name, purposeful in settings["activities"].items()}

        def trees(name: str, stored: list[str], names: tuple[str, ...]) -> Trees:
            # By name, so that features can be added without changing what a stored model predicts.
            return Trees.from_arrays(arrays, name, len(stored)).reading(stored, names)

        own, around = (settings["features"], feature_names(channels)), (settings["context"], CONTEXT_NAMES)
        second_look = trees("second_look", *around) if "second_look.roots" in arrays else None
        naming = trees("naming", *own) if "naming.roots" in arrays else None
        if len(set(activities.values())) < 2 or len(activities) != (naming.width if naming else 2):
            raise ValueError("its activities do not fit its trees")
        return cls(
            rebuild(settings["detector"]),
            channels,
            activities,
            trees("first_look", *own),
            second_look,
            naming,
            float(settings["min_stop_s"]),
            bool(settings["uses_signs"]),
            dict(settings["importances"]),
        )

"""The AVPE paper's model: one classifier on statistics of the signals during each halt."""

import logging
import os
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from waystop.activities.avpe.classifiers import Forest, Svm, build_classifier
from waystop.activities.avpe.features import MEASURES, Feature, measure_features
from waystop.activities.model import PROBABILITY
from waystop.activities.signals import Channel
from waystop.core.arrays import Floats
from waystop.core.modelfile import Arrays, Settings, save_model_file
from waystop.core.schema import FOUND_HALTS
from waystop.core.tracks import Tracks
from waystop.halts.detector import Detector, Spans
from waystop.halts.registry import describe, rebuild

log = logging.getLogger("waystop")

KIND = "avpe"


@dataclass(frozen=True)
class AvpeModel:
    """Judges each halt on its own, so journeys may come in any batches.

    activities: whether each is purposeful, in the order of the classifier's classes.
    typical: each feature's median in training, which stands in where its signal is unknown.
    auc_by_count: the cross-validated AUC with each number of features that was tried.
    """

    detector: Detector
    features: list[Feature] = field(repr=False)
    activities: dict[str, bool]
    classifier: Forest | Svm = field(repr=False)
    typical: Floats = field(repr=False)
    importances: dict[str, float] = field(repr=False)
    auc_by_count: dict[int, float] = field(repr=False)

    def judge(self, tracks: Tracks, spans: Spans) -> pl.DataFrame:
        values = measure_features(tracks, spans, self.features)
        chances = self.classifier.predict(np.where(np.isnan(values), self.typical, values))
        unknown = {f"unknown:{name.channel.signal}": np.isnan(values[:, i]) for i, name in enumerate(self.features)}
        return pl.DataFrame(chances, [PROBABILITY + name for name in self.activities], orient="row").with_columns(
            pl.Series(name, rows) for name, rows in unknown.items()
        )

    def decide(self, halts: pl.DataFrame, passes: pl.DataFrame) -> pl.DataFrame:
        chances = pl.DataFrame([halts[PROBABILITY + name] for name in self.activities])
        best, is_purposeful = chances.to_numpy().argmax(axis=1), np.array(list(self.activities.values()))
        of_its_sort = is_purposeful == is_purposeful[best, None]
        return halts.select(
            *FOUND_HALTS,
            pl.Series("activity", list(self.activities)).gather(best),
            pl.Series("purposeful", is_purposeful[best]),
            pl.Series("confidence", (chances.to_numpy() * of_its_sort).sum(axis=1).round(3)),
            self._reason(halts).alias("reason"),
            *chances.cast(pl.Float32),
        )

    def _reason(self, halts: pl.DataFrame) -> pl.Expr:
        """Names any signal that a halt had to do without."""
        reason = pl.lit("its signals are most like those of this activity")
        for signal in dict.fromkeys(feature.channel.signal for feature in reversed(self.features)):
            unknown = halts[f"unknown:{signal}"]
            if unknown.sum() > 0.05 * len(halts):
                log.warning("%s is unknown in %d of %d halts, which are guessed.", signal, unknown.sum(), len(halts))
            reason = pl.when(unknown).then(pl.lit(f"a guess, as {signal} is unknown here")).otherwise(reason)
        return reason

    def save(self, path: str | os.PathLike[str]) -> None:
        settings = {
            "detector": describe(self.detector),
            "features": self.features,
            "activities": self.activities,
            "importances": self.importances,
            "auc_by_count": self.auc_by_count,
        }
        save_model_file(path, KIND, settings, {"typical": self.typical, **self.classifier.arrays()})

    @classmethod
    def build(cls, settings: Settings, arrays: Arrays) -> "AvpeModel":
        """From the content of a model file."""
        features = [Feature(Channel(*channel), measure) for channel, measure in settings["features"]]
        activities = {str(name): bool(purposeful) for name, purposeful in settings["activities"].items()}
        if not features or any(feature.measure not in MEASURES for feature in features):
            raise ValueError("it lists unknown features")
        return cls(
            rebuild(settings["detector"]),
            features,
            activities,
            build_classifier(arrays, len(features), len(activities)),
            arrays["typical"].astype(float).reshape(len(features)),
            dict(settings["importances"]),
            {int(count): float(auc) for count, auc in settings["auc_by_count"].items()},
        )

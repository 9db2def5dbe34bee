"""What was found in a set of days: all that the tables and figures need."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from waystop.core.arrays import Floats
from waystop.patterns.model import PatternModel
from waystop.patterns.slots import Slots


@dataclass(frozen=True)
class Patterns:
    """The patterns of a diary. Shares run from 0 to 1, and a "day" is a week in the weekly layout.

    G is the number of `slots.layout.labels` and T is `slots.layout.n_slots`. A `row` is a position in `slots`.
    Day types, signatures, unusual days and eigenbehaviours do not depend on the method.
    """

    #: pca, logistic-pca, autoencoder, vae, paper-autoencoder or paper-vae.
    method: str
    model: PatternModel
    #: Every day that was used. `slots.sample(1000).matrix()` is the paper's activity matrix.
    slots: Slots
    #: (G, T): the share of days that have each activity in each slot.
    rhythm: Floats
    #: A row a day: vehicle, date, attributes, day_type, unusualness, and the model's code_1 to code_K.
    codes: pl.DataFrame

    #: Days that the scored fit did not see, and the same days as it rebuilt them.
    held_out: Slots
    held_out_rebuilt: Slots
    #: Whether those came from a test diary. If not, `model` is a second fit, on all days.
    tested: bool
    #: A row a method, the first being "most common activity": method, k, wrong_slots, paper_error.
    comparison: pl.DataFrame
    #: A row a method and activity: method, activity, share (of held-out slots), wrong_slots (the share of
    #: the activity's slots that were missed; null if it has none), precision (null if it was never predicted).
    activity_errors: pl.DataFrame
    #: PCA against K: k, variance_explained (cumulative), wrong_slots, paper_error.
    curve: pl.DataFrame
    #: Neural methods, otherwise empty: method, epoch, train_loss, test_loss.
    losses: pl.DataFrame
    #: New days, if a VAE was fitted.
    generated: Slots | None

    #: (components, G, T): the leading eigenvectors, each of unit length.
    eigenvectors: Floats
    #: A row for each of them: component (from 1), variance_explained (its own), description.
    eigenbehaviours: pl.DataFrame
    #: Commonest first: day_type (from 1), days, share, description, and its representative's vehicle, date, row.
    day_types: pl.DataFrame
    #: (day types, G, T): the rhythm of each.
    day_type_rhythms: Floats
    #: A row a vehicle: vehicle, days, day_type (its commonest), regularity (the share of slots in which two of its
    #: days agree; null with one day), neighbour_1 to neighbour_3 (the most similar vehicles, or null), distance_1
    #: to distance_3, and signature_1 onward (its mean PCA code).
    signatures: pl.DataFrame
    #: Oddest first: vehicle, date, row, day_type, unusualness (0 to 1), hours (such as "02:00-05:30"), description.
    unusual_days: pl.DataFrame

    #: The content of metrics.json. Always has method, k, days, partial_days, vehicles, held_out_days, split (in
    #: words), wrong_slots, paper_error and baseline_wrong_slots.
    metrics: dict[str, Any]

    def reconstruction(self) -> Slots:
        """The test days as the model rebuilds them, or all days if none were given."""
        return self.held_out_rebuilt if self.tested else self.model.rebuild(self.slots)

    def tables(self) -> dict[str, pl.DataFrame]:
        """The small tables, by file name. The reconstruction, as large as the diary, is not among them."""
        tables = {
            "codes": self.codes,
            "eigenbehaviours": self.eigenbehaviours,
            "day_types": self.day_types.drop("row"),
            "signatures": self.signatures,
            "unusual_days": self.unusual_days.drop("row"),
        }
        return {name: table.with_columns(pl.col(pl.Float64).round(4)) for name, table in tables.items()}

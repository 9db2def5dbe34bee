"""The contract that all pattern models share: fit, transform, inverse_transform and one model file."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import ClassVar, Self

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Floats, Ints
from waystop.core.errors import InputError, require
from waystop.core.jit import kernel
from waystop.core.modelfile import Arrays, Settings, save_model_file
from waystop.patterns.blas import one_thread
from waystop.patterns.slots import Layout, Slots, numbered_days

MAX_COMPONENTS = 512
MAX_SAMPLED_DAYS = 2_000_000


class TooFewDays(InputError):
    """There are not enough whole days to find patterns in."""


@dataclass
class PatternModel(ABC):
    """Turns each day into K numbers, and back. The fields of a subclass are its parameters."""

    kind: ClassVar[str]

    def fit(self, slots: Slots, test: Slots | None = None) -> Self:
        """Learn from `slots`. `test` only adds its loss to `losses_`, for models that are trained in epochs."""
        require(isinstance(slots, Slots), "Fit the model on slots: waystop.to_slots(diary).")
        self.check()
        if len(slots) < 2:
            raise TooFewDays(f"A model needs at least 2 whole days, and there are {len(slots)}.")
        self.layout_ = slots.layout
        #: The loss on training and test days after each epoch.
        self.losses_: list[tuple[float, float | None]] = []
        with one_thread():
            self.weights_ = self._fit(slots, None if test is None else test.relabel(slots.layout))
        return self

    def transform(self, slots: Slots) -> Floats:
        """(days, K): the code of each day."""
        require(isinstance(slots, Slots), "Give the model slots: waystop.to_slots(diary).")
        slots = slots.relabel(self._fitted_layout())
        return self._in_batches(len(slots), self.n_components_, np.float32, lambda rows: self._encode(slots.take(rows)))

    def inverse_transform(self, codes: Floats) -> Slots:
        """The day that each code stands for."""
        layout, codes = self._fitted_layout(), self._checked(codes)
        grid = self._in_batches(len(codes), layout.n_slots, np.uint8, lambda rows: self._decode(codes[rows]))
        return Slots(layout, grid, numbered_days(len(grid)))

    def rebuild(self, slots: Slots) -> Slots:
        """The days after a round trip through their codes."""
        return replace(self.inverse_transform(self.transform(slots)), days=slots.days)

    @abstractmethod
    def check(self) -> None:
        """Refuse parameters that cannot be used, or a method whose libraries are not installed."""

    def parameters(self) -> Settings:
        """As plain numbers, even where NumPy's were given."""
        return {name: np.asarray(value).item() for name, value in asdict(self).items()}

    def summary(self) -> Settings:
        """What the fit chose or reached, for metrics.json."""
        return {"train_loss": self.losses_[-1][0]} if self.losses_ else {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `waystop.load_pattern_model`."""
        layout = self._fitted_layout()
        described = {**asdict(layout), "slot": layout.slot.total_seconds()}
        save_model_file(path, self.kind, {"parameters": self.parameters(), "layout": described}, self.weights_)

    @classmethod
    def restore(cls, settings: Settings, arrays: Arrays) -> Self:
        """Undo `save`."""
        model, saved = cls(**settings["parameters"]), settings["layout"]
        slot = timedelta(seconds=saved["slot"])
        model.layout_ = Layout(tuple(saved["activities"]), tuple(saved["zones"]), slot, saved["days_per_row"])
        model.weights_, model.losses_ = arrays, []
        # A round trip shows at once whether the arrays fit together.
        model.transform(model.inverse_transform(np.zeros((1, model.n_components_))))
        return model

    @property
    @abstractmethod
    def n_components_(self) -> int:
        """K, as fitted."""

    @abstractmethod
    def _fit(self, slots: Slots, test: Slots | None) -> Arrays:
        """All that was learnt, as plain arrays."""

    @abstractmethod
    def _encode(self, slots: Slots) -> Floats: ...

    @abstractmethod
    def _decode(self, codes: Floats) -> Ints: ...

    def _fitted_layout(self) -> Layout:
        require(hasattr(self, "weights_"), "Fit the model first.")
        return self.layout_

    def _checked(self, codes: Floats) -> Floats:
        codes, k = np.asarray(codes, dtype=np.float32), self.n_components_
        require(codes.shape[1:] == (k,) and bool(np.isfinite(codes).all()), f"Each code must be {k} finite numbers.")
        return codes

    def _in_batches(self, n_rows: int, width: int, kind: type | np.dtype, work: Callable[[Ints], Array]) -> Array:
        result: Array = np.empty((n_rows, width), dtype=kind)
        with one_thread():
            for rows in self.layout_.batches(n_rows):
                result[rows] = work(rows)
        return result


class Generator(PatternModel):
    """A model that can make up new days."""

    def sample(self, n: int, *, given: Mapping[str, str] | None = None, seed: int = 0) -> Slots:
        """`n` new days. `given` asks for those of one value of an attribute, such as {"vehicle_class": "van"}."""
        layout, given = self._fitted_layout(), dict(given or {})
        require(1 <= n <= MAX_SAMPLED_DAYS, f"Ask for 1 to {MAX_SAMPLED_DAYS:,} days.")
        choices = [f"{name}={value}" for name, value in self.conditions_]
        asked = [f"{name}={value}" for name, value in given.items()]
        require(
            len(asked) <= 1 and set(asked) <= set(choices),
            f"The model cannot make days for {' and '.join(asked)}. "
            + (f"Give one of: {', '.join(choices)}." if choices else "It has learnt no attributes."),
        )
        grid = self._sample(n, choices.index(asked[0]) + 1 if asked else 0, np.random.default_rng(seed))
        attributes = [pl.lit(str(value)).alias(name) for name, value in given.items()]
        return Slots(layout, grid, numbered_days(n).with_columns(attributes))

    @property
    def conditions_(self) -> list[tuple[str, str]]:
        """The attributes and values that can be given."""
        return [(str(name), str(value)) for name, value in self.weights_.get("conditions", ())]

    @abstractmethod
    def _sample(self, n: int, condition: int, random: np.random.Generator) -> Ints:
        """`condition` counts from 1 along `conditions_`, and 0 asks for none."""


def check_components(k: int | None, most: int = MAX_COMPONENTS) -> None:
    most = min(most, MAX_COMPONENTS)
    require(k is None or 1 <= k <= most, f"K must be from 1 to {most} for these days, and {k} is not.")


def largest(values: Floats, layout: Layout) -> Ints:
    """The activity with the largest value in each slot, or the first of equals, from rows of the activity matrix."""
    blocks = np.ascontiguousarray(values, np.float32).reshape(len(values), *layout.shape)
    grid = np.zeros((len(values), layout.n_slots), dtype=np.uint8)
    _argmax(blocks, np.empty(layout.n_slots, dtype=np.float32), np.empty(layout.n_slots, dtype=np.int32), grid)
    return grid


@kernel
def _argmax(blocks: Floats, best: Floats, winner: Ints, grid: Ints) -> None:
    # NumPy is ten times slower along a middle axis.
    for row in range(len(grid)):
        best[:], winner[:] = -np.inf, 0
        for g in range(blocks.shape[1]):
            values = blocks[row, g]
            for t in range(len(best)):
                winner[t] = max(winner[t], np.int32(g * (values[t] > best[t])))
                best[t] = max(best[t], values[t])
        for t in range(len(best)):
            grid[row, t] = winner[t]

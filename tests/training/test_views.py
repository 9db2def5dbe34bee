import numpy as np
import polars as pl
import pytest
from tracks import Track

from waystop.cleaning.clean import to_tracks
from waystop.core.schema import LABELS, conform, seconds
from waystop.training.boosted.views import retimed


def scene(interval_s):
    track = Track().drive(2).stand(2).drive(2).wait(1).drive(2).drive(10, silent=True).drive(1).stand(2).drive(1)
    labels = pl.DataFrame(track.stops, ["start", "end"], orient="row").with_columns(activity=pl.lit("stop"))
    labels = labels.join(pl.DataFrame({"vehicle": ["a", "b"], "purposeful": True}), how="cross")
    fixes = pl.concat(track.fixes(interval_s, noise_m=0).with_columns(vehicle=pl.lit(name)) for name in "ab")
    return to_tracks(fixes), conform(labels, LABELS).sort("vehicle", "start")


@pytest.mark.parametrize("interval_s", [1, 2, 5])
def test_the_time_between_retimed_fixes_does_not_give_the_label_away(interval_s):
    tracks, labels = scene(interval_s)
    moved, _ = retimed(tracks, labels, 0.65, 2.0, 1.1)
    np.testing.assert_array_equal(*(np.unique(each.steps.duration_s) for each in (tracks, moved)))


@pytest.mark.parametrize("interval_s", [1, 5])
def test_retiming_keeps_the_way_and_scales_each_kind_of_time(interval_s):
    tracks, labels = scene(interval_s)
    moved, labels = retimed(tracks, labels, 0.5, 3.0, 1.25)
    assert np.nansum(moved.steps.length_m) == pytest.approx(np.nansum(tracks.steps.length_m), rel=1e-3)
    assert labels.select(seconds()).to_series().to_list() == pytest.approx([60] * 4, abs=interval_s)
    standing_s = moved.steps.duration_s[moved.steps.length_m < 0.01].sum()
    assert standing_s == pytest.approx(2 * (2 * 60 + 3 * 60), abs=8 * interval_s)
    at_stop = (moved.time > labels["start"].dt.epoch()[0]) & (moved.time < labels["end"].dt.epoch()[0])
    assert np.ptp(moved.lon[at_stop]) < 1e-9

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from days import diary, fleet, names, shift

import waystop
from waystop import WaystopError, to_diary, to_slots

HOUR = timedelta(hours=1)
ANSWERS = {
    "off_shift": ["Start/end my shift, change driver"],
    "pickup": ["Pick up cargo", "Pick up trailer"],
    "delivery": ["Deliver cargo", "Drop off trailer"],
    "work_other": ["Fueling", "Maintenance", "Other work-related business", "Provide services"],
    "rest": ["Meal", "Resting"],
    "anomaly": ["Fail to deliver/pick up", "Queuing", "Personal errands"],
    "travel": ["Travel"],
    "gap": ["Other please specify", "GPS data gap"],
}


def test_a_slot_takes_the_activity_at_its_first_second():
    slots = to_slots(diary((0, 8.01, "home"), (8.01, 8.9, "shop"), (8.9, 10, "travel"), (10, 24, "work")), slot=HOUR)
    assert names(slots)[7:11] == ["home", "home", "travel", "work"]


def test_slots_come_back_as_the_same_diary_in_any_row_order():
    days = fleet()
    assert to_diary(to_slots(days.sample(fraction=1, shuffle=True, seed=0))).equals(days)


def test_an_episode_across_midnight_is_in_each_of_its_days():
    slots = to_slots(diary((0, 20, "home"), (20, 50, "work"), (50, 72, "home")), slot=HOUR)
    assert slots.days["date"].to_list() == [date(2024, 6, 3), date(2024, 6, 4), date(2024, 6, 5)]
    assert [names(slots, row).count("work") for row in range(3)] == [4, 24, 2]


def test_the_seventeen_answers_fall_into_the_papers_types():
    pairs = [(kind, answer) for kind, answers in ANSWERS.items() for answer in answers]
    episodes = [(hour, hour + 1, answer) for hour, (_, answer) in enumerate(pairs)]
    slots = to_slots(diary(*episodes, (17, 24, "Pick up cargo; Deliver cargo")), slot=HOUR)
    assert names(slots) == [kind for kind, _ in pairs] + ["pickup_delivery"] * 7
    assert (len(pairs), len(slots.matrix()), len(slots.matrix(overlapping=True))) == (17, 9, 8)


def test_another_set_of_activities_keeps_its_names():
    slots = to_slots(diary((0, 8, "home"), (8, 9, "Travel"), (9, 10, "meal"), (10, 20, "gym"), (20, 24, "bar")))
    assert slots.layout.labels == ["bar", "gym", "home", "meal", "travel"]


def test_picking_up_passengers_is_not_picking_up_cargo():
    slots = to_slots(diary((0, 8, "pick_up"), (8, 9, "Pickup"), (9, 10, "Work (other)"), (10, 24, "ChangeShift")))
    assert slots.layout.labels == ["off_shift", "pickup", "work_other", "pick_up"]


@pytest.mark.parametrize(
    ("together", "main"),
    [(("rest", "delivery"), "delivery"), (("travel", "base"), "base"), (("delivery", "pickup"), "pickup_delivery")],
)
def test_of_overlapping_activities_one_is_main_and_all_are_kept(together, main):
    slots = to_slots(diary((0, 9, "off_shift"), *((9, 24, activity) for activity in together)), slot=HOUR)
    assert names(slots)[9] == main
    assert sum(slots.matrix().values()).tolist() == [[1] * 24]
    assert {label for label, block in slots.matrix(overlapping=True).items() if block[0, 9]} == set(together)


def test_a_short_hole_is_a_gap_and_a_long_one_costs_the_day():
    days = [diary((0, 9, "home"), (11, 24, "work")), diary((0, 9, "home"), (12, 24, "work"), day=1)]
    slots = to_slots(pl.concat([*days, diary((0, 9, "gap"), (9, 24, "work"), day=2)]), slot=HOUR)
    assert (len(slots), slots.partial_days, names(slots)[8:12]) == (1, 2, ["home", "gap", "gap", "work"])


@pytest.mark.parametrize(("end", "cause"), [(3, "before"), (24 * 400, "over a year")])
def test_impossible_times_are_refused(end, cause):
    with pytest.raises(WaystopError, match=cause):
        to_slots(diary((0, 9, "home"), (9, end, "work")))


@pytest.mark.parametrize(("midnight", "hours"), [("2024-03-30T23:00", 23), ("2024-10-26T22:00", 25)])
def test_days_of_a_clock_change_follow_the_wall_clock(midnight, hours, tmp_path):
    first = datetime.fromisoformat(midnight).replace(tzinfo=UTC)
    edges = [first + h * HOUR for h in (0, 2.75, 3.25, hours - 16, hours)]
    episodes = {"start": edges[:-1], "end": edges[1:], "activity": ["off_shift", "travel", "off_shift", "stop"]}
    days = pl.DataFrame({"vehicle": "a", **episodes, "place": "p", "timezone": "Europe/Berlin"})
    local = days.with_columns(pl.col("start", "end").dt.convert_time_zone("Europe/Berlin"))
    local.drop("timezone").write_csv(tmp_path / "diary.csv", datetime_format="%Y-%m-%dT%H:%M:%S%:z")
    slots = to_slots(days)
    assert len(slots) == 1
    assert names(slots).index("stop") == 8 * 12
    assert "gap" not in names(slots)
    assert names(to_slots(tmp_path / "diary.csv")) == names(slots)


def test_a_week_runs_from_monday_and_days_that_nobody_reports_do_not_count():
    slots = to_slots(pl.concat([fleet(2, 5), shift(6, 5, "delivery", day=2)], how="diagonal"), weekly=True, slot=HOUR)
    assert (slots.grid.shape, slots.partial_days, slots.days["date"][0]) == ((2, 168), 1, date(2024, 6, 3))
    assert names(slots)[119:121] == ["off_shift", "gap"]


def test_attributes_are_the_columns_that_stay_the_same_all_day():
    days = fleet(2, 1).with_columns(pl.col("activity").alias("note"), pl.lit("x").alias("=make*"))
    assert to_slots(days).days.columns == ["vehicle", "date", "kind", "=make*"]


def test_the_commonest_places_get_labels_and_test_days_share_them():
    days = [shift(6, 12 - n / 2, "stop", day=n).with_columns(place=pl.lit(f"p{n}")) for n in range(18)]
    days = pl.concat(days).with_columns(place=pl.when(activity="stop").then("place"))
    slots = waystop.to_slots(days, where="place")
    assert [names(slots, row)[100] for row in (0, 15, 16)] == ["stop @ p0", "stop @ p15", "stop"]
    assert to_diary(slots).row(2)[3:] == ("stop", "p0")
    assert np.array_equal(to_slots(days.tail(15), where="place", like=slots.layout).grid, slots.grid[-3:])


def test_an_empty_diary_gives_no_rows():
    assert to_slots(diary()).grid.shape == (0, 288)
    assert to_diary(to_slots(diary())).columns == ["vehicle", "start", "end", "activity"]


@pytest.mark.parametrize("minutes", [0, 7, -5])
def test_slots_must_divide_the_day(minutes):
    with pytest.raises(WaystopError, match="divide"):
        to_slots(fleet(1, 1), slot=timedelta(minutes=minutes))


def test_free_text_for_an_activity_is_refused():
    with pytest.raises(WaystopError, match="limit is 64"):
        to_slots(diary(*((n / 4, (n + 1) / 4, f"note {n}") for n in range(96))))

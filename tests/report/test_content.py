import base64
import json
import re
import subprocess
import sys
import zlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from findings import Log, findings, labels

import waystop
from waystop.diaries.account import build_account
from waystop.report import days, explorer, wording
from waystop.report import map as fleet_map
from waystop.report.figures import fleet_figures
from waystop.report.fleet import write_fleet_report
from waystop.report.palette import palette_for
from waystop.report.summary import summary_html, summary_text

RUN = {"settings": {}, "inputs": [], "rows": {"read": 0, "used": 0, "dropped": {}}, "notes": []}

# Normal vision, then full protanopia, deuteranopia and tritanopia (Machado, Oliveira and Fernandes, 2009).
VISIONS = np.array(
    [
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
)


def lab(colour):
    linear = ((np.array(list(bytes.fromhex(colour[1:]))) / 255 + 0.055) / 1.055) ** 2.4
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    x, y, z = np.cbrt(to_xyz @ (VISIONS @ linear).clip(0, 1).T)
    return np.stack([116 * y, 500 * (x - y), 200 * (y - z)], axis=1)


def written(folder, account, patterns=None, run=RUN, given=None):
    """The page's own markup, and its data."""
    write_fleet_report(folder / "report.html", account, patterns, run, given)
    page, rest = (folder / "report.html").read_text("utf-8").split('<script id="data" type="text/plain">')
    return " ".join(page.split()), json.loads(zlib.decompress(base64.b64decode(rest[: rest.index("<")])))


def round_trip(name="v1", **where):
    return Log(name, **where).stop(20).drive(5).wait(2, 900).drive(5).stop(40, 3000, 1000)


def test_the_summary_states_the_totals():
    text = " ".join(summary_text(build_account(findings(round_trip())), None).split())
    assert text.startswith("1 vehicle, Mon 3 Jun 2024 - 2 stops in 10 km of driving. The median stop lasted 30 min.")
    assert "runs from 08:20 to 08:32" in text
    assert "traffic took 2 min, or 17% of the time on the road" in text


def test_summaries_show_names_as_text():
    sites = pl.DataFrame({"name": ["<i>\x1b[2J"], "lat": 52.5, "lon": 13.4, "kind": "base", "radius_m": 50.0})
    account = build_account(findings(round_trip("a"), round_trip("b")), sites=sites.with_columns(polygon=None))
    assert "&lt;i&gt;" in summary_html(account, None)
    assert "<i> [2J" in " ".join(summary_text(account, None).split())


@pytest.mark.parametrize(
    ("seconds", "text"), [(59.4, "59 s"), (59.6, "1 min"), (3599, "1 h 00 min"), (36_000, "10 h"), (None, "\u2013")]
)
def test_durations_round_into_the_next_unit(seconds, text):
    assert wording.duration(seconds) == text


def test_no_path_or_address_reaches_the_page(tmp_path):
    skipped = {"cut short": {"count": 2}}
    source = {"path": "/home/a secret/log.csv", "format": "csv", "rows": 1, "skipped": skipped, "columns": {}}
    settings = {"sites": "C:\\secret\\yards.csv", "dbc": ["secret/bus.dbc"], "scheduler": "tcp://secret:1"}
    run = RUN | {"inputs": [source], "settings": settings, "notes": ["/home/a secret/log.csv: 2 rows are cut short."]}
    page, _ = written(tmp_path, build_account(findings(round_trip())), run=run)
    assert "secret" not in page
    assert all(name in page for name in ("log.csv: 2 rows", "2 cut short", "yards.csv", "bus.dbc"))


def test_labels_of_other_fleets_stay_out(tmp_path):
    account = build_account(findings(round_trip()))
    own = account.stops.head(1).select("vehicle", "start", "end", "activity", purposeful=True)
    page, data = written(tmp_path, account, given=pl.concat([own, own.with_columns(vehicle=pl.lit("theirs"))]))
    assert data["labels"]["vehicle"] == ["v1"]
    assert "holds 1 of the 2 labels" in page


def test_a_halt_is_listed_on_each_local_day_that_it_touches(tmp_path, monkeypatch):
    monkeypatch.setattr(days, "_SLICE_ROWS", 2)
    start = datetime(2024, 6, 3, 21, tzinfo=UTC)
    berlin = Log("a", start).stop(10).drive(10).stop(26 * 60).drive(10).stop(10)
    lima = Log("b", start, "America/Lima", (-12.0, -77.0)).drive(10).stop(10).drive(10)
    _, data = written(tmp_path, build_account(findings(berlin, lima, Log("c", start).drive(5))))
    assert data["days"]["halts"] == [2, 1, 2, 1, 0]
    assert data["halts"]["start_offset"] == [7200] * 5 + [-18_000]


def test_thinning_keeps_the_linked_days_and_says_so(fleet, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_ROWS", (len(fleet.halts) + len(fleet.diary)) * 2 // 3)
    monkeypatch.setattr(fleet_map, "MAX_ROAD_CELLS", 500)
    monkeypatch.setattr(fleet_map, "MAX_DOTS", 40)
    page, data = written(tmp_path, fleet, fleet.patterns)
    kept = set(zip(data["days"]["vehicle"], data["days"]["date"], strict=True))
    assert set() < set(re.findall(r'data-vehicle="(.*?)" data-date="(.*?)"', page)) <= kept
    assert len(data["halts"]["start"]) + len(data["episodes"]["from"]) <= explorer.MAX_ROWS
    assert f"timelines cover {len(kept)} of the {len(fleet.days)} vehicle-days" in page
    assert int(data["charts"]["map"]["data"][0]["x"]["shape"]) <= 500
    assert f"40 of the {len(fleet.stops)} stops" in page
    assert "instead of 20 m" in page


def test_the_report_for_taxis_is_under_ten_megabytes(data, tmp_path):
    taxis = waystop.run(data / "stops/taxis/fixes.parquet")
    write_fleet_report(tmp_path / "report.html", taxis, taxis.patterns, taxis.record)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000


def test_the_first_view_crosses_the_antimeridian_and_ignores_strays():
    account = build_account(findings(round_trip(zone="Pacific/Fiji", origin=(-16.8, 179.99))))
    lon = np.r_[(np.linspace(179.99, 180.02, 200) + 180) % 360 - 180, 0]
    roads = pl.DataFrame({"lat": [-16.8] * 200 + [90.0], "lon": lon, "passes": 1})
    chart = fleet_figures(replace(account, roads=roads), None)["map"]
    (west, east), (south, north) = chart.layout.xaxis.range, chart.layout.yaxis.range
    assert 3 < east - west < 5
    assert 1 < north - south < 2


def test_a_fleet_with_one_fix_has_a_report(tmp_path):
    page, _ = written(tmp_path, build_account(findings(Log())))
    assert "No stops were found" in page


def test_a_labelled_stop_with_no_position_has_a_report(tmp_path):
    page, data = written(tmp_path, build_account(findings(Log().drive(30)), labels=labels((5, 10, "delivery"))))
    assert "1 stop in" in page
    assert data["halts"]["x_m"] == [None]


def test_the_rhythm_accounts_for_every_logged_hour(fleet):
    hours = sum(trace.y.mean() for trace in fleet.figures()["rhythm"].data) / 100 * 24 * len(fleet.days)
    assert hours == pytest.approx((fleet.diary["end"] - fleet.diary["start"]).sum() / timedelta(hours=1))


def test_figures_are_valid_plotly_with_titled_axes_and_one_colour_an_activity(fleet):
    figures = fleet.figures()
    paper = waystop.pattern_figures(fleet.patterns)
    assert {"rhythm", "activity_matrix", "variance", "error", "reconstruction", "eigenbehaviour_1"} < set(paper)
    assert all(f.layout.xaxis.title.text and f.layout.yaxis.title.text for f in [*figures.values(), *paper.values()])
    names = ("rhythm", "time_use", "halt_durations", "day_type_1")
    colours = {(t.name, t.marker.color or t.fillcolor) for name in names for t in figures[name].data}
    assert len(colours) == len(dict(colours)) == len({colour for _, colour in colours})


def test_colours_stay_apart_for_colour_blind_readers():
    names = ["traffic", "travel", "base", "gap", "off_shift", "stop", "rest", *(f"own {n}" for n in range(8))]
    colours = palette_for(names)
    assert colours["rest"] == palette_for(["rest"])["rest"]
    assert min(np.linalg.norm(lab(a) - lab(b), axis=1).min() for a, b in combinations(colours.values(), 2)) > 12


def test_writing_a_report_does_not_import_plotly():
    code = "import sys, waystop.report.fleet, waystop.report.page as p; p._plotly_js(); print('plotly' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"

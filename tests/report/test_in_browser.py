from datetime import UTC, datetime, timedelta

import polars as pl
from tracks import Track

import waystop
from waystop.report.patterns import write_patterns_report

MARKUP = '=1+1 </script><b>"a",&amp; $$x$$ @{x} %{x}'
PAINTED = """async canvas => {
    await new Promise(requestAnimationFrame);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.reduce((opacity, value, i) => opacity + (i % 4 == 3) * value, 0);
}"""


def three_stops(vehicle="v1", **where):
    return Track(vehicle, **where).stand(20).drive(10).stand(20).drive(10).stand(20).fixes()


def correct(page, row, activity):
    page.locator("#halts select").nth(row).select_option(activity)


def download(page, path):
    with page.expect_download() as event:
        page.click("#download")
    event.value.save_as(path)
    return path


def drawn(page):
    charts = page.locator("[data-chart]")
    return charts.count() == charts.filter(has=page.locator(".trace, .hm image")).count() > 5


def test_a_fleet_report_draws_and_links_its_views_offline(fleet, read, tmp_path):
    fleet.write(tmp_path)
    page = read(tmp_path / "report.html")
    assert drawn(page)

    roads_and_stops = page.eval_on_selector("#fleet-map canvas", PAINTED)
    page.locator("#fleet-map .traces", has_text="Filtered halts").locator(".legendtoggle").click()
    page.wait_for_selector("#fleet-map .traces[style*='opacity: 0.5']", state="detached")
    assert page.eval_on_selector("#fleet-map canvas", PAINTED) > roads_and_stops > 0
    page.set_viewport_size({"width": 900, "height": 700})
    page.wait_for_selector("#fleet-map .main-svg[width='852']")
    assert page.eval_on_selector("#fleet-map canvas", PAINTED) > 0

    vehicle, date = fleet.days.sort("stops").select("vehicle", "date").row(-1)
    page.select_option("#vehicle", vehicle)
    page.select_option("#day", str(date))
    days = (pl.col("start").dt.date() <= date) & (pl.col("end").dt.date() >= date)
    halts = fleet.halts.filter(days, vehicle=vehicle)
    rows = page.locator("#halts tr").all_inner_texts()
    assert len(rows) == len(halts)
    for text, halt in zip(rows, halts.to_dicts(), strict=True):
        assert text.startswith(f"{halt['start']:%H:%M:%S}")
        assert f"{'Kept' if halt['purposeful'] else 'Filtered'}: {halt['reason']}" in text

    page.locator("#halts tr b").nth(2).click()
    page.wait_for_selector("#timeline .shapelayer path", state="attached")
    page.wait_for_selector("#day-map .trace:last-child .point", state="attached")
    ringed, marked = page.eval_on_selector("#day-map > div", "map => [map.data[2].x[0], map.data[1].x[2]]")
    assert ringed == marked

    page.locator("a[data-date]").first.click()
    typical = fleet.patterns.day_types.row(0, named=True)
    assert (page.input_value("#vehicle"), page.input_value("#day")) == (typical["vehicle"], str(typical["date"]))
    assert page.requested == []


def test_corrections_change_the_next_run_and_accumulate(read, tmp_path):
    # The clocks go back during the middle stop.
    fixes = three_stops(MARKUP, start=datetime(2024, 10, 27, 0, 20, tzinfo=UTC))
    first = waystop.run(fixes, output=tmp_path)
    page = read(tmp_path / "report.html")
    correct(page, 1, "traffic")
    labels = download(page, tmp_path / "first.csv")
    vehicle, start, end, *_ = pl.read_csv(labels).row(0)
    assert (vehicle, start[-6:], end[-6:]) == (f"'{MARKUP}", "+02:00", "+01:00")
    assert waystop.run(fixes, labels=labels, output=tmp_path).stops["start"].equals(first.stops["start"][[0, 2]])

    page = read(tmp_path / "report.html")
    correct(page, 0, "delivery")
    third = waystop.run(fixes, labels=download(page, tmp_path / "second.csv"))
    assert third.halts["activity"].to_list()[:2] == ["delivery", "traffic"]

    correct(page, 1, "fuel")
    assert pl.read_csv(download(page, tmp_path / "third.csv"))["activity"].to_list() == ["delivery", "fuel"]


def test_a_correction_is_cut_out_of_a_longer_label(read, tmp_path):
    fixes = three_stops()
    whole = {"vehicle": "v1", "start": fixes["time"][0], "end": fixes["time"][-1], "activity": "traffic"}
    middle = waystop.run(fixes, labels=pl.DataFrame([whole]), output=tmp_path).halts.row(1, named=True)
    page = read(tmp_path / "report.html")
    correct(page, 1, "rest")
    labels = pl.read_csv(download(page, tmp_path / "labels.csv"), try_parse_dates=True)
    assert labels.select("start", "end", "activity").rows() == [
        (whole["start"], middle["start"], "traffic"),
        (middle["start"], middle["end"], "rest"),
        (middle["end"], whole["end"], "traffic"),
    ]


def test_users_text_stays_text(read, tmp_path):
    fixes = pl.concat([three_stops(MARKUP), three_stops("007")])
    start = fixes["time"][0]
    label = {"vehicle": "007", "start": start, "end": start + timedelta(minutes=20), "activity": MARKUP}
    sites = pl.DataFrame({"name": [MARKUP], "lat": [52.5], "lon": [13.4]})
    waystop.run(fixes, sites=sites, labels=pl.DataFrame([label | {"purposeful": True}]), output=tmp_path)
    page = read(tmp_path / "report.html")
    assert MARKUP in page.inner_text("#findings")
    assert page.locator("#vehicle option").all_text_contents() == ["007", MARKUP]
    assert f"{MARKUP} at {MARKUP}" in page.inner_text("#halts")
    for chart in ("#timeline", "[data-chart=time_use]"):
        assert MARKUP in page.locator(f"{chart} .legendtext").all_text_contents()
    for chart, trace in {"#timeline": 0, "#fleet-map > div": -1, "[data-chart=time_use]": 0}.items():
        hover = (
            f"plot => Plotly.Fx.hover(plot, [{{curveNumber: plot.data.length * {-trace} + {trace}, pointNumber: 0}}])"
        )
        page.eval_on_selector(chart, hover)
        assert MARKUP in page.locator(f"{chart} .hovertext").text_content()


def test_tiles_are_asked_for_only_when_switched_on(read, tmp_path):
    waystop.run(Track(lat=52.52, lon=13.38).drive(5).fixes(), output=tmp_path)
    page = read(tmp_path / "report.html")
    assert "No stops were found" in page.inner_text("#findings")
    assert page.requested == []
    with page.expect_response("**/14/8802/5373.png", timeout=10_000):  # The tile that holds 52.52 N, 13.407 E.
        page.check("#tiles")


def test_a_patterns_report_draws_offline(fleet, read, tmp_path):
    write_patterns_report(tmp_path / "report.html", fleet.patterns)
    page = read(tmp_path / "report.html")
    assert drawn(page)
    assert page.requested == []

import json
from datetime import UTC, datetime

import pytest
import shapely

import waystop
from waystop.core.errors import InputError

HEADER = "vehicle,start,end,activity\n"


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return tmp_path / "a.csv"

    return write


def test_labels_are_read_as_people_type_them(file):
    typed = file("Labels\n\nVehicle;Date;Start;End;Activity\n007;23.06.2024;22:00;6:00; Drop off\nTotal;;;;\n")
    start, end = datetime(2024, 6, 23, 20, tzinfo=UTC), datetime(2024, 6, 24, 4, tzinfo=UTC)
    assert waystop.read_labels(typed, timezone="Europe/Berlin").rows() == [("007", start, end, "drop_off", True)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,2024-06-03T09:00Z,2024-06-03T08:00Z,rest", "line 2: the end .* before"),
        ("a,2024-06-03T08:00Z,2024-06-03T09:00Z,lunch", "purposeful"),
        ("a,2024-06-03T08:00Z,soon,rest", "line 2: the end"),
        ("a,2024-06-03T08:00,2024-06-03T09:00,rest", "--timezone"),
        ("a,2024-06-03T08:00Z,2024-06-03T09:00Z,rest\na,2024-06-03T08:30Z,2024-06-03T10:00Z,fuel", "2 and 3 overlap"),
    ],
)
def test_faulty_labels_are_refused(file, rows, cause):
    with pytest.raises(InputError, match=cause):
        waystop.read_labels(file(HEADER + rows))


def test_a_file_of_no_labels_is_an_empty_table(file):
    assert waystop.read_labels(file(HEADER)).shape == (0, 5)


def test_a_diary_keeps_wall_clock_times_and_guarded_text(file):
    diary = waystop.read_diary(file(HEADER + "'=a,2024-10-27T02:50:00+02:00,2024-10-27T02:10:00+01:00,'+b\n"))
    assert diary.rows() == [("=a", datetime(2024, 10, 27, 2, 50), datetime(2024, 10, 27, 2, 50), "+b")]
    assert waystop.read_diary(diary).equals(diary)


def test_a_diary_in_utc_follows_its_timezone_column(file):
    text = "vehicle,start,end,activity,timezone\na,2024-06-03T08:00Z,2024-06-03T09:00Z,rest,Asia/Tokyo\n"
    assert waystop.read_diary(file(text))["start"][0] == datetime(2024, 6, 3, 17)


def test_sites_may_lack_a_name_and_give_radii_in_any_unit(file):
    sites = waystop.read_sites(file("Name;Latitude;Longitude;Type;Radius (km)\n;52,5;13,4;fuel;0,2\n"))
    assert sites.rows() == [(None, 52.5, 13.4, "fuel", 200.0, None)]


def test_a_site_without_a_position_is_refused(file):
    with pytest.raises(InputError, match='line 3: the name "b"'):
        waystop.read_sites(file("name,lat,lon\na,1,2\nb,,2\n"))


def test_a_polygon_site_gets_a_point_inside_it(file):
    ring = [[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3], [0, 0]]
    shapes = [{"type": "Polygon", "coordinates": [ring]}, {"type": "Point", "coordinates": [13.4, 52.5]}]
    features = [{"type": "Feature", "geometry": shape, "properties": {"name": "a"}} for shape in shapes]
    area, point = waystop.read_sites(file(json.dumps({"type": "FeatureCollection", "features": features}))).rows()
    assert shapely.from_wkb(area[5]).contains(shapely.Point(area[2], area[1]))
    assert point == ("a", 52.5, 13.4, None, None, None)


@pytest.mark.parametrize("name", ["Tugi 👩‍🔬 ✅", "Vue\u0308 So\u0302no\u0302", "é"])
def test_unusual_utf8_is_not_taken_for_another_encoding(file, name):
    assert waystop.read_sites(file(f"name,lat,lon\n{name},1,2\n"))["name"][0] == name


def test_whole_spreadsheet_days_are_midnights(file):
    assert waystop.read_diary(file(HEADER + "a,45446,45447,rest\n"))["end"][0] == datetime(2024, 6, 4)

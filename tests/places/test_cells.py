import numpy as np
import pytest
from findings import position

from waystop.core.cells import gather, nearest, to_points, to_positions

ORIGINS = [(52.5, 13.4), (0.0, 0.0), (-16.8, 180.0), (89.9, -40.0)]


def scatter(rng, count, origin, spread_m=600):
    spots = [position(east, north, origin) for east, north in rng.uniform(-spread_m, spread_m, (count, 2))]
    return to_points(*(np.array([spot[axis] for spot in spots]) for axis in ("lat", "lon")))


def plain_gather(points, weight, radius_m):
    group = np.full(len(points), -1)
    for seed in np.argsort(-weight):
        if group[seed] < 0:
            centre = points[seed]
            for _ in range(3):
                members = (group < 0) & (np.linalg.norm(points - centre, axis=1) <= radius_m)
                centre = np.average(points[members], axis=0, weights=weight[members])
                if np.linalg.norm(points[seed] - centre) > radius_m:
                    break
            group[members] = group.max() + 1
    return group


def test_points_give_their_positions_back():
    lat, lon = np.array([0.0, 89.99, -45.0, 10.0]), np.array([0.0, 12.0, -179.99, 179.99])
    assert np.allclose(to_positions(to_points(lat, lon)), [lat, lon], atol=1e-9)


@pytest.mark.parametrize("origin", ORIGINS)
def test_nearest_agrees_with_trying_every_target(origin):
    rng = np.random.default_rng(0)
    points, targets, reach_m = scatter(rng, 2000, origin), scatter(rng, 150, origin), 2 ** rng.uniform(0, 7.5, 150)
    apart_m = np.linalg.norm(points[:, None] - targets, axis=2)
    apart_m[apart_m > reach_m] = np.inf
    expected = np.where(np.isfinite(apart_m).any(axis=1), apart_m.argmin(axis=1), -1)
    assert 0.2 < np.mean(expected >= 0) < 0.8
    assert nearest(points, targets, reach_m).tolist() == expected.tolist()


@pytest.mark.parametrize("origin", ORIGINS)
def test_gather_agrees_with_trying_every_point(origin):
    rng = np.random.default_rng(1)
    points, weight = scatter(rng, 1500, origin), rng.uniform(1, 9, 1500)
    assert gather(points, weight, 75.0).tolist() == plain_gather(points, weight, 75.0).tolist()

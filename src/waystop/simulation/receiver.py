"""When the logger records a fix, and how wrong its position is."""

import numpy as np

from waystop.core.arrays import Floats
from waystop.core.jit import kernel
from waystop.simulation.motion import Motion
from waystop.simulation.route import Route
from waystop.simulation.signals import Conduct, during
from waystop.simulation.town import Town

HEARTBEAT_S = 900


def fix_times(
    interval_s: float,
    end_s: float,
    town: Town,
    route: Route,
    motion: Motion,
    conduct: Conduct,
    random: np.random.Generator,
) -> Floats:
    """Times from 0 to `end_s`. With the ignition off, a logger carries on, sends a rare heartbeat or is silent."""
    time_s = np.arange(0, end_s, interval_s, dtype=float)
    off_s, on_s = conduct.off_s
    asleep_s = random.choice([interval_s, HEARTBEAT_S, np.inf], p=[0.25, 0.3, 0.45])
    kept = random.random(len(time_s)) > 0.002
    if asleep_s > interval_s:
        first_fix_s = on_s + np.where(on_s - off_s > 1800, random.exponential(25, len(on_s)), 2)
        kept &= ~during(time_s, off_s + random.uniform(0, 30), first_fix_s)
        kept[:: int(min(asleep_s / interval_s, len(kept)))] = True
    time_s = time_s[kept]
    along_m = motion.at(time_s)[0]
    hidden = town.underground(
        np.interp(along_m, route.along_m, route.x_m), np.interp(along_m, route.along_m, route.y_m)
    )
    return np.unique(np.r_[0, time_s[~hidden], np.ceil(end_s) - 1])


def position_errors_m(
    time_s: Floats, motion: Motion, multipath: Floats, conduct: Conduct, random: np.random.Generator
) -> Floats:
    """Errors along both axes: a slow wander, jitter, reflections at each visit's site, cold starts and spikes."""
    count, step_s = len(time_s), np.diff(time_s, prepend=-np.inf)
    level_m, still = random.lognormal(np.log(2.3), 0.45), motion.at(time_s)[1] == 0
    visit = np.searchsorted(motion.visits.start_s, time_s, side="right") - 1
    reflections = np.where(time_s < motion.visits.end_s[visit], multipath[visit], 1) - 0.7 * ~still
    # Many receivers hold their position while they sense no motion.
    held = still & np.r_[False, still[:-1]] & (random.random() < 0.3)
    wander = _correlated(random.standard_normal((2, count)), np.exp(-step_s / random.uniform(40, 300)))
    drift = _correlated(random.standard_normal((2, count)), np.exp(-step_s / random.uniform(15, 90)))
    jitter = random.normal(0, random.uniform(0.03, 0.35), (2, count))
    error_m = level_m * (wander + 0.6 * reflections * drift + jitter)

    woken = (step_s > 1800) & (time_s > 0) & ~during(time_s, *conduct.off_s)
    since_s = time_s - np.maximum.accumulate(np.where(woken, time_s, -np.inf))
    error_m += 25 * drift * np.exp(-since_s / 20)
    error_m = error_m[:, np.maximum.accumulate(np.where(held & (step_s < 1800), 0, np.arange(count)))]
    spikes = random.integers(count, size=random.poisson(count * random.uniform(0, 4e-4)))
    error_m[:, spikes] += random.normal(0, random.lognormal(np.log(120), 1, len(spikes)), (2, len(spikes)))
    errors_m: Floats = error_m
    return errors_m


@kernel
def _correlated(white: Floats, memory: Floats) -> Floats:
    """Rows of noise with unit variance, in which each value keeps the share `memory` of the one before."""
    for row in white:
        for i in range(1, len(row)):
            row[i] = memory[i] * row[i - 1] + np.sqrt(1 - memory[i] ** 2) * row[i]
    return white

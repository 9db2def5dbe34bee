"""Speed and peak memory beside the peers: python benchmarks/speed.py [PART...]

The parts are halts, peers, commands, start, others, reading, patterns and scale. All are run by default.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import FASTMOB, HERE, STOPS, WORK, header, measure, peer_python, row

WAYSTOP = Path(sys.executable).with_name("waystop")
OUT = WORK / "out"
SLOWER_PEERS = {
    "trackintel": ("trackintel", "pyarrow"),
    "movingpandas": ("movingpandas", "pyarrow"),
    "skmob": ("scikit-mobility", "numpy<2", "pandas<2", "pyarrow<17", "setuptools<80", "shapely<2.1"),
}
SIZES = (20_000, 1_000_000, 10_000_000)
INPUTS = [f"{size}-{interval}-{layout}" for size in SIZES for interval in (1, 60) for layout in ("long", "short")]
INPUTS += ["10000000-1-fleet", "10000000-60-fleet", *(["10000000-60-taxis"] if STOPS.exists() else [])]


def made(name):
    # In a process of its own: a child's peak memory starts from its parent's.
    return Path(measure(sys.executable, HERE / "inputs.py", name).output.strip())


def ask(python, task, path, repeats=1):
    return measure(python, HERE / "contenders.py", task, path, repeats=repeats)


def answer(python, task, path):
    return json.loads(ask(python, task, path).output)


def shown(result):
    return f"{result.seconds:.2f} s, {result.peak_gb:.2f} GB"


def agree(name, ours, theirs):
    if abs(ours - theirs) > max(0.001 * theirs, 1):
        sys.exit(f"{name}: we find {ours} stay points where the peer finds {theirs}")


def halts():
    """find_halts, frame to frame, as times faster than fastmob's stay_locations."""
    detectors = ("staypoints", "standstills", "gve", "sta", "cbsmot")
    header("fixes-interval-layout", "fastmob", *detectors)
    for name in INPUTS:
        path = made(f"{name}.parquet")
        peer, ours = answer(peer_python(*FASTMOB), "fastmob_halts", path), answer(sys.executable, "waystop_halts", path)
        agree(name, ours["staypoints"]["rows"], peer["rows"])
        row(
            name, f"{peer['seconds']:.3f} s", *(f"{peer['seconds'] / ours[each]['seconds']:.1f}x" for each in detectors)
        )


def peers():
    """Stay points in the slower peers."""
    header("peer", "its time", "its stays", "our time", "our stays", "ratio")
    path = made("200000-60-fleet.parquet")
    ours = answer(sys.executable, "waystop_halts", path)["staypoints"]
    for name, requirements in SLOWER_PEERS.items():
        peer = answer(peer_python(*requirements), f"{name}_halts", path)
        if name == "trackintel":  # The others' rules differ from ours.
            agree(name, ours["rows"], peer["rows"])
        ratio = f"{peer['seconds'] / ours['seconds']:.0f}x"
        row(name, f"{peer['seconds']:.2f} s", peer["rows"], f"{ours['seconds']:.4f} s", ours["rows"], ratio)


def commands():
    """Whole processes, and the Python calls in a process that has made them before."""
    header("fixes-interval-layout", "fastmob", "`run`", "ratio", "`stops`", "`inspect`", "calls: run, stops, inspect")
    for name in INPUTS:
        path = made(f"{name}.parquet")
        calls = answer(sys.executable, "waystop_calls", path)
        peer, ours = (
            ask(peer_python(*FASTMOB), "fastmob_run", path, 2),
            measure(WAYSTOP, "run", path, "-o", OUT, repeats=2),
        )
        stops, inspect = measure(WAYSTOP, "stops", path), measure(WAYSTOP, "inspect", path)
        times = ", ".join(f"{call['seconds']:.2f}" for call in calls.values()) + " s"
        row(name, shown(peer), shown(ours), f"{peer.seconds / ours.seconds:.2f}x", shown(stops), shown(inspect), times)


def start():
    path = made("20000-60-fleet.csv")
    header("whole process", "time and memory", "fastmob script", "ratio")
    ours = measure(WAYSTOP, "stops", path, repeats=9)
    for title, task, needs in (("pandas", "fastmob_stops_with_pandas", ["pandas"]), ("Polars", "fastmob_stops", [])):
        peer = ask(peer_python(*FASTMOB, *needs), task, path, 9)
        row(
            "`stops`, 20,000 rows of CSV",
            shown(ours),
            f"with {title}: {shown(peer)}",
            f"{peer.seconds / ours.seconds:.2f}x",
        )
    with tempfile.TemporaryDirectory() as cache:
        row(
            "the same, first run ever",
            shown(measure("env", f"NUMBA_CACHE_DIR={cache}", WAYSTOP, "stops", path)),
            "",
            "",
        )
    row("`--help`", shown(measure(WAYSTOP, "--help", repeats=5)), "", "")
    row("`demo`", shown(measure(WAYSTOP, "demo", "-o", OUT, repeats=2)), "", "")


def others():
    """The commands that need labels or a diary, on simulated fleets with all signals."""
    header("fixes", "`simulate`", "`train`", "`evaluate`", "`patterns`")
    for vehicles, days in ((3, 5), (36, 15), (180, 30)):
        fleet, model = WORK / "fleet", WORK / "model.waystop"
        simulate = measure(WAYSTOP, "simulate", "-o", fleet, "--vehicles", vehicles, "--days", days)
        labelled = (fleet / "fixes.parquet", "--labels", fleet / "labels.csv")
        train = measure(WAYSTOP, "train", *labelled, "-o", model)
        evaluate = measure(WAYSTOP, "evaluate", *labelled, "--model", model)
        patterns = measure(WAYSTOP, "patterns", fleet / "diary.csv", "-o", WORK / "patterns")
        count = measure(sys.executable, "-c", f"import polars; print(len(polars.read_parquet('{labelled[0]}')))").output
        row(f"{int(count):,}", *map(shown, (simulate, train, evaluate, patterns)))


def reading():
    subprocess.run([sys.executable, HERE / "reading.py"], check=True)


def patterns():
    subprocess.run([sys.executable, HERE / "pattern_speed.py"], check=True)


def scale():
    """`run` on copies of the real taxis. Needs 15 GB of disk, and 12 GB of memory to make the inputs."""
    header("input", "10 M fixes", "100 M fixes", "ratio")
    for title, name in (("one unsorted CSV", "60-shuffled.csv"), ("daily Parquet files", "60-daily.days")):
        small, large = (measure(WAYSTOP, "run", made(f"{count}-{name}"), "-o", OUT) for count in (10**7, 10**8))
        row(title, shown(small), shown(large), f"{large.seconds / small.seconds:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (halts, peers, commands, start, others, reading, patterns, scale)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown: {', '.join(unknown)}\n{__doc__}")
    # As after an ordinary install, no module is to be compiled anew at each start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(f"{os.cpu_count()} cores")
    for part in sys.argv[1:] or parts:
        parts[part]()

"""Peers, each in an environment of its own, and measuring whole processes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
WORK = HERE / ".work"
STOPS = HERE.parents[1] / "shared" / "data" / "stops"
FASTMOB = ("fastmob==0.3.2", "polars")


class Measure(NamedTuple):
    seconds: float
    peak_gb: float
    output: str


def peer_python(*requirements: str) -> Path:
    """The interpreter of an environment with these packages, which is made on first use."""
    folder = WORK / "peers" / re.sub(r"\W+", "-", " ".join(requirements))
    if not (folder / "ready").exists():
        print(f"Installing {' '.join(requirements)}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-qq", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def measure(*command: object, repeats: int = 1) -> Measure:
    """The quickest of some runs of a command."""
    return min(_measure([str(word) for word in command]) for _ in range(repeats))


def _measure(command: list[str]) -> Measure:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=messages).pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0), messages.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{messages.read()[-2000:]}")
        return Measure(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output.read())


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))

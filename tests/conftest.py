import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the third-party data in ../shared/data")
    return SHARED / "data"


@pytest.fixture
def command(tmp_path):
    """Run `waystop` in the test's own folder, and check its exit status."""

    def run(*arguments, status=0):
        line = [sys.executable, "-m", "waystop", *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run

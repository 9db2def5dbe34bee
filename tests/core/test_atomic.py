from pathlib import Path

import pytest

from waystop.core.atomic import new_files
from waystop.core.errors import OutputError


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(folder, outdated=(), failure=None, **files):
    with new_files(folder, outdated) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)
        if failure:
            raise failure


def test_new_files_replace_the_old_and_leave_the_rest(tmp_path):
    write(tmp_path, a="old", b="old", mine="kept")
    write(tmp_path, ["b", "../" + tmp_path.name], a="new", c="new")
    assert content(tmp_path) == {"a": "new", "c": "new", "mine": "kept"}


@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), OutputError)]
)
def test_a_failure_leaves_everything_as_it_was(tmp_path, failure, seen):
    write(tmp_path, a="old")
    for folder in (tmp_path, tmp_path / "fresh"):
        with pytest.raises(seen):
            write(folder, ["a"], failure, a="new")
    assert content(tmp_path) == {"a": "old"}


@pytest.mark.parametrize("failing_move", range(5))
def test_an_interruption_among_the_moves_is_undone(tmp_path, monkeypatch, failing_move):
    write(tmp_path, a="old", b="old")
    moves, replace = iter(range(99)), Path.replace

    def interrupted(path, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, a="new", b="new", c="new")
    assert content(tmp_path) == {"a": "old", "b": "old"}

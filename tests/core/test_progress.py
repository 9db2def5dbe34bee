from waystop.core import progress


def test_the_bar_comes_only_with_long_work_and_loses_no_item(monkeypatch, capsys):
    assert list(progress.progress(range(5), "Counting")) == [0, 1, 2, 3, 4]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "QUIET_S", -1)
    assert list(progress.progress(range(5), "Counting")) == [0, 1, 2, 3, 4]
    assert "1/5" in capsys.readouterr().err

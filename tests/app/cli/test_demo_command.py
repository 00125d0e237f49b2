import sys

import pytest
from PIL import Image


@pytest.mark.skipif(sys.platform != "linux", reason="others always have a display")
@pytest.mark.usefixtures("no_display")
def test_with_no_display_it_prints_scores_and_draws_a_picture(gliomap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = gliomap("demo")
    assert status == 0
    assert "synthetic" in out
    dice = next(line for line in out.splitlines() if line.startswith("Dice")).split()[1:]
    assert len(dice) == 3
    assert float(dice[0]) > 0.5
    assert "gliomap-demo.png" in err
    with Image.open(tmp_path / "gliomap-demo.png") as picture:
        assert picture.format == "PNG"


def test_an_offscreen_platform_opens_no_window(refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    (tmp_path / "gliomap-demo.png").mkdir()
    assert "Cannot write gliomap-demo.png" in refused("demo")


@pytest.mark.parametrize(("name", "cause"), [("a.jpg", ".png"), ("no/a.png", "does not exist")])
def test_a_picture_that_cannot_be_written(refused, tmp_path, name, cause):
    assert cause in refused("demo", "-o", tmp_path / name)

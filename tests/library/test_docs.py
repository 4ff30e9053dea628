"""The manual's examples of the library, run as they are written."""

import re
from pathlib import Path

import pytest
import skimage.data
from PIL import Image

import rimline

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Gives the variables that a page's examples leave."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(skimage.data.chelsea()).save("cat.jpg")

    def run(page, change=("", "")):
        variables = {"rimline": rimline}
        for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
            exec(code.replace(*change), variables)
        return variables

    return run


@pytest.mark.parametrize("change", [("", ""), ("model, contours)", "model)")])
def test_the_three_steps_give_the_contours_of_extract(run_examples, change):
    found = run_examples("python.md", change)["contours"]
    expected = rimline.extract("cat.jpg", preset="paper").contours
    assert [c.points.tolist() for c in found] == [c.points.tolist() for c in expected]


def test_the_boundary_example_finds_lines(run_examples):
    assert 0 < run_examples("boundaries.md")["strong"].mean() < 0.1

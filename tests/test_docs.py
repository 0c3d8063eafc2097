"""The manual's Python examples run, and the README shows what its example prints."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
PAGES = ["heatmaps", "hotspots", "rows", "samples", "modes", "frames", "bandwidth", "coming-from"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.filterwarnings("ignore::spatialkde.SpatialKDEWarning")
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = blocks(page, "python")
    assert code
    exec("\n".join(code), {})
    pyplot.close("all")
    assert capsys.readouterr().out == "".join(blocks(page, "text"))

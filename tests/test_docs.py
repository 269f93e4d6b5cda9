"""The code in the README and the docs runs, and prints what the page says.

`pytest tests/test_docs.py --basetemp=build/docs` leaves the pages' pictures in that folder.
"""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from dask.distributed import Client

import river_kld

matplotlib.use("Agg")
ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda p: p.stem)
def test_a_page_prints_what_it_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "\n".join(blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(
        source, {"__name__": "page"}, page.name, page.name, 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test).failed == 0


def test_the_readme_example(capsys):
    [code], [printed] = blocks(PAGES[0], "python"), blocks(PAGES[0], "text")
    exec(code, {})
    assert capsys.readouterr().out == printed


RECIPE = ROOT / "docs" / "many-streams.md"


def test_the_recipe_runs_as_a_script(tmp_path):
    [code], [printed] = blocks(RECIPE, "python"), blocks(RECIPE, "text")
    (script := tmp_path / "fleet.py").write_text(code)
    assert subprocess.check_output([sys.executable, script], text=True, timeout=120) == printed


def test_the_recipe_leaves_no_batch_on_the_scheduler():
    def batches():
        for batch in recipe["readings"](15):
            yield batch
            held.append(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

    exec(blocks(RECIPE, "python")[0], recipe := {"__name__": "recipe"})
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        held = []
        assert [machine for machine, _ in recipe["watch"](client, batches())] == ["b"]
    assert max(held) <= 9  # Three tasks a batch, whose release takes a moment.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_pictures_exist(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    modules = river_kld, river_kld.datasets, river_kld.evaluate, river_kld.plot
    assert [n for m in modules for n in m.__all__ if not re.search(rf"[`.]{n}\b", reference)] == []

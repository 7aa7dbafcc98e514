"""The Python examples of the manual, the README and the docstrings run as they stand."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import preflearn as pf

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("src/**/*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_a_page_runs_from_top_to_bottom(page):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        # Blank lines in front give a traceback the page's own line numbers.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, page, "exec"), names)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_s_examples_give_what_they_show(name):
    results = doctest.testmod(import_module(name))
    assert results.attempted
    assert not results.failed


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"^::: preflearn\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(listed) == set(pf.__all__)


def test_every_page_is_in_the_site_s_menu():
    menu = re.findall(r"[\w-]+\.md", (ROOT / "mkdocs.yml").read_text("utf-8"))
    assert {page.name for page in PAGES[1:]} <= set(menu)

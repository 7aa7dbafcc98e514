import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

import preflearn as pf
from preflearn.display.table import Table
from preflearn.results import Estimate

# Runs in a frame of a given width, since a headless window cannot be as narrow as a phone.
PROBE = """<body><pre id="out"></pre><script>
const found = {};
function probe(frame) {
  const page = frame.contentDocument, box = page.querySelector("#people input");
  const rows = () => [...page.querySelectorAll("#people tbody tr")].map(r => r.cells[0].innerText);
  const before = rows().length;
  box.value = "ROW 37";
  box.dispatchEvent(new Event("input"));
  found[frame.width] = {
    before, after: rows(), scripts: page.scripts.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    items: [...page.querySelectorAll("#answer tbody tr")].map(r => r.cells[1].textContent),
  };
  out.textContent = JSON.stringify(found);
}
</script>"""


def page_of(result, tmp_path):
    result.report(tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def headline(page):
    return html.unescape(re.search("<h1>(.*)</h1>", page)[1])


def test_the_answer_comes_first_and_nothing_is_fetched(fit, tmp_path):
    page = page_of(fit, tmp_path)
    assert re.findall('<section id="(.*)"', page) == [
        "answer",
        "said",
        "certainty",
        "people",
        "data",
        "model",
    ]
    assert not re.search(r"\b(src|href)=|url\(|@import", page)
    assert page.count("<script>") == 1
    assert "Do not rely" not in page


@pytest.mark.parametrize(
    ("counts", "words"),
    [([30, 3], "A comes first."), ([5, 5], "There is no clear winner.")],
)
def test_the_headline_claims_only_what_is_sure(counts, words, tmp_path):
    data = pf.Rankings.from_orderings([list("ABC"), list("BAC")], counts=counts)
    assert headline(page_of(pf.Mallows().fit(data, seed=1), tmp_path)) == words


def top(page):
    return html.unescape(page[page.index("<header>") : page.index("</header>")])


def test_the_top_gives_the_gap_and_the_favourite_in_plain_words(tmp_path):
    ballots = [list("ABC"), list("CBA"), list("BAC")]
    fit = pf.fit(pf.Rankings.from_orderings(ballots, counts=[400, 350, 250]), seed=1)
    page = page_of(fit, tmp_path)
    assert headline(page) == "B comes first."
    assert "60% prefer B to A." in top(page)
    assert "The most first choices go to A (40%, against 25% for B)" in top(page)
    assert 'aria-label="1st: 40%. 2nd: 25%. 3rd: 35%. "' in page
    assert not re.search("truly|true place|assessor|posterior|interval", top(page))


def test_a_cycle_has_no_winner_and_the_top_says_why(tmp_path):
    ballots = [list("ABC"), list("BCA"), list("CAB")]
    fit = pf.fit(pf.Rankings.from_orderings(ballots, counts=[400, 330, 270]), seed=1)
    page = page_of(fit, tmp_path)
    assert headline(page) == "There is no clear winner."
    assert "A is top of the list, but head to head 60% prefer C." in top(page)
    assert "cycle" in top(page)


def test_a_model_that_is_too_sure_names_no_winner(tmp_path):
    ballots = [list("ABC"), list("ACB"), list("BAC")]
    data = pf.Rankings.from_orderings(ballots, counts=[120, 88, 192])
    too_sure = pf.PlackettLuce().fit(data, seed=1)
    assert too_sure.top_k(1)["A"] > 0.99
    for result in (too_sure, pf.Borda().fit(data), pf.fit(data, seed=1)):
        assert headline(page_of(result, tmp_path)) == "There is no clear winner."


def test_a_divisive_item_is_shown_by_its_name(tmp_path):
    ballots = pf.Rankings.from_orderings([list("XABCDE"), list("ABCDEX")], counts=[150, 250])
    pf.fit(ballots, seed=1).report(tmp_path / "a.html", names={"X": "<Marmite>"})
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<Marmite> divides people" in top(page)
    assert "<Marmite>" not in page
    assert "&lt;Marmite&gt;" in page[page.index("Items that divide") : page.index("<h3>Head to")]


def test_notes_on_method_are_not_at_the_top(tmp_path):
    rows = {"assessor": [1, 1, 2, 2, 3, 3], "item": list("ABABAB"), "rating": [5, 1, 4, 2, 5, 3]}
    page = page_of(pf.fit(pf.Ratings(rows), seed=1), tmp_path)
    assert page.index("errors_by") > page.index('id="model"')


def test_an_unconverged_report_warns_before_its_answer(fit, tmp_path):
    with pytest.raises(pf.NotConverged) as stopped:
        fit.model.fit(fit.data, max_seconds=0)
    page = page_of(stopped.value.fit, tmp_path)
    assert page.index("Do not rely on this report") < page.index("<h1>")


def test_an_estimate_has_a_report_without_chances(tmp_path):
    games = pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "A"]})
    page = page_of(pf.BradleyTerry().mle(games), tmp_path)
    assert headline(page) == "A and B share first place."
    assert "How sure" not in page


def test_in_a_browser_wide_and_narrow(noisy_fit, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    fit = noisy_fit(["W" * 150, "<script>x()</script>", "<img src=x>", "{{ 7 * 7 }}"], assessors=40)
    inside = html.escape(page_of(fit, tmp_path))
    frames = (
        f'<iframe width={w} onload="probe(this)" srcdoc="{inside}"></iframe>' for w in (360, 1200)
    )
    (tmp_path / "probe.html").write_text(PROBE + "".join(frames), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    run = subprocess.run(
        [*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=60
    )
    found = json.loads(html.unescape(re.search('<pre id="out">(.*?)</pre>', run.stdout)[1]))
    expected = {"before": 15, "after": ["Row 37"], "scripts": 1, "overflow": 0}
    expected["items"] = list(fit.consensus().index)
    assert found == {"360": expected, "1200": expected}


def test_an_unconverged_report_draws_nobody(tmp_path, monkeypatch):
    lists = pf.Rankings.from_orderings([list("AB"), list("CD"), list("DA")], unranked="below")
    with pytest.raises(pf.NotConverged) as stopped:
        pf.Mallows(clusters=2).fit(lists, max_seconds=0)
    monkeypatch.setattr(pf.Fit, "individuals", property(lambda _: pytest.fail("drawn")))
    assert "<td>Row 2</td><td>C</td>" in page_of(stopped.value.fit, tmp_path)


def test_a_table_that_a_result_adds_reaches_every_output(tmp_path):
    class Judged(Estimate):
        def overview(self):
            whole = super().overview()
            judges = Table("judges", pd.DataFrame({"bias": [0.25]}), heading="Who leans")
            return replace(whole, tables=(*whole.tables, judges))

    plain = pf.Borda().fit(pf.Rankings([[1, 2], [1, 2]]))
    result = Judged(plain.model, plain.data, plain.title, plain.ranks)
    result.export(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["judges"] == [{"bias": 0.25}]
    assert "Bias" in result.summary()
    assert "<h2>Who leans</h2>" in page_of(result, tmp_path)

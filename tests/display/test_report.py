import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.display.tallies import pooled_tallies, tallies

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


def test_each_person_is_set_against_the_consensus():
    lists = {f"u{i}": list("ABCD") for i in range(9)}
    lists |= {"v": ["C"], "w": [{"A", "D"}, "B"]}
    fit = pf.PlackettLuce(ties="unordered").fit(
        pf.Rankings.from_orderings(lists, unranked="below"), seed=1
    )
    people = fit.people().loc[["u0", "v", "w"]]
    assert list(people.first_choice) == ["A", "C", "A, D"]
    assert list(people.preferences) == [6, 3, 5]
    assert list(people.shared_with_consensus) == pytest.approx([1, 1 / 3, 3 / 5])


def test_tallies_count_what_was_said():
    ranked = pf.Rankings.from_orderings([["A", "B"], [{"A", "C"}]], None, "below", counts=[3, 1])
    np.testing.assert_allclose(tallies(ranked), [[4, 4, 1.125], [3, 0, 2], [1, 1, 1.5]])
    games = pd.DataFrame(
        {"winner": ["A", "A"], "loser": "B", "tie": [False, True], "count": [2, 5]}
    )
    np.testing.assert_array_equal(tallies(pf.Comparisons(games)), [[2, 0, 5], [0, 2, 5]])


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


def test_batches_share_one_table_of_tallies(tmp_path):
    rows = [[1, 2, 3], [2, 1, 3], [3, 1, 2]]
    batches = [pf.Rankings(rows[:2]), pf.Rankings(rows[2:])]
    assert pooled_tallies(batches).equals(tallies(pf.Rankings(rows)))
    pf.Borda().fit(batches).report(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text().count("Times ranked") == 1

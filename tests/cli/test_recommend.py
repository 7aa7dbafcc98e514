"""Exclusions, reasons, similar items and unknown items in `preflearn recommend`."""

from pathlib import Path

import pytest


@pytest.fixture
def shop(run):
    """Ten people each for A, B and E, and for C and D. Zoe has A and C."""
    rows = [f"{kind}{n},{item}" for n in range(10) for kind in ("ABE", "CD") for item in kind]
    Path("shop.csv").write_text("\n".join(["user,item", *rows, "zoe,A", "zoe,C"]))
    done = run("recommend shop.csv --seed 1 --out shop.fit")
    assert "Validation chose" in done.err
    return lambda flags: run(f"recommend shop.fit --json {flags}")


def items(done, table="recommendations"):
    return sorted(row["item"] for row in done.json[table])


def test_reasons_are_shown_with_their_names(shop):
    Path("names.csv").write_text("id,title\nA,Apple\nB,Bean\nC,Cherry\nD,Date\nE,Egg\n")
    rows = shop("--assessor zoe --because --names names.csv").json["recommendations"]
    reasons = {row["name"]: row["because_name"] for row in rows}
    assert reasons == {"Bean": "Apple", "Egg": "Apple", "Date": "Cherry"}


@pytest.mark.parametrize(
    "text", ["item\nB\n", "B\nQ\n", "productId,why\nB,sold out\n", "user,item\nzoe,B\nCD1,E\n"]
)
def test_a_file_of_exclusions_is_for_everyone_or_by_person(shop, text):
    Path("out.csv").write_text(text)
    assert items(shop("--assessor zoe --exclude-file out.csv --exclude D")) == ["E"]


def test_an_excluded_item_that_does_not_exist_is_noted(shop):
    assert "no item 'b' to exclude" in shop("--exclude b").err
    Path("out.csv").write_text("x,y\nA,B\n")
    assert "Head the column of items" in shop("--exclude-file out.csv").err


def test_similar_items(shop):
    assert items(shop("--similar B --top 2"), "similar_items") == ["A", "E"]
    assert items(shop("--similar B --similar D -m 1 --exclude E"), "similar_items") == ["A", "C"]
    assert "no item 'Q'" in shop("--similar Q").err
    assert "cannot go with" in shop("--similar B --because").err


def test_a_newcomers_unknown_item_is_passed_over(shop):
    Path("new.csv").write_text("user,item\nx,C\nx,Q\n")
    done = shop("--new new.csv --top 1")
    assert items(done) == ["D"]
    assert "Passed over 1 mention of 1 item that the fit does not know: 'Q'" in done.err


def test_rankings_take_exclusions_but_have_no_reasons(run):
    line = "recommend top.csv --unranked below --model mallows --json --assessor u"
    assert items(run(f"{line} --exclude C")) == ["D"]
    assert "--because needs item-to-item" in run(f"{line} --because").err

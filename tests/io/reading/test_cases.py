"""Files in the shape of real ones are read right, or the error leads to the right reading."""

import re
import shlex
from pathlib import Path

import pytest

import preflearn as pf
from preflearn.cli import main
from preflearn.io.reading.gist import first_answer, outcome

CASES = Path(__file__).parent / "cases"
FRUITS = "Pears Plums Figs Dates"
ANN_BO_CY = "Ann Bo Cy"

# The items, and the reading in a few words.
READ_AS_THEY_ARE = {
    "qualtrics_preview.csv": (FRUITS, "4 items, 12 people, 'Pears' first"),
    "qualtrics_do.csv": (FRUITS, "4 items, 30 people, 'Pears' first"),
    "qualtrics_99.csv": (FRUITS, "4 items, 20 people, 'Pears' first"),
    "gforms_high_is_best.csv": (FRUITS, "4 items, 30 people, 'Pears' first"),
    "lime_codes.csv": ("AO01 AO02 AO03 AO04", "4 items, 12 people, 'AO01' first"),
    "lime_de.csv": (FRUITS, "4 items, 12 people, 'Pears' first"),
    "msforms.csv": (FRUITS, "4 items, 12 people, 'Pears' first"),
    "msforms_office2.csv": (FRUITS, "4 items, 12 people, 'Pears' first"),
    "ballots_undervote.csv": (ANN_BO_CY, "3 items, 5 people, 'Cy' first"),
    "ballots_repeat.csv": (ANN_BO_CY, "3 items, 5 people, 'Ann' first"),
    "ballots_headings.csv": (ANN_BO_CY, "3 items, 5 people, 'Ann' first"),
    "race_two_rank_columns.csv": ("ann bo cy", "3 items, 3 rankings, 'ann' first"),
    "ranks_from_zero.csv": ("Ann Bo Cy Di Ed", "5 items, 1 ranking, 'Ann' first"),
    "ranks_and_codes.csv": ("pay hours leave office", "4 items, 5 people, 'pay' first"),
    "pairs_with_ranks.csv": ("good fair poor", "3 items, 5 comparisons, 'good' first"),
    "wiki_survey.csv": ("Parks Buses Lamps", "3 items, 3 comparisons, 'Parks' first"),
    "arena_not_blind.json": ("ant bee cod doe", "4 items, 40 comparisons, 'ant' first"),
    "tie_inconsistent.jsonl": ("ant bee cod doe", "4 items, 60 comparisons, 'bee' first"),
    "ids_and_names.csv": (ANN_BO_CY, "3 items, 5 comparisons, 'Ann' first"),
    "tennis_names.csv": (ANN_BO_CY, "3 items, 5 comparisons, 'Cy' first"),
    "is_a_selected.csv": ("x y z", "3 items, 5 comparisons, 'y' first"),
    "heading_with_sign.csv": ("Ada Bo Cy", "3 items, 3 comparisons, 'Ada' first"),
}
# The cause, the items under every offer, and the offer that is right with what it gives.
ASKED_ABOUT = {
    "qualtrics_grid_do.csv": ("not ranks", FRUITS, "--kind ratings", "30 people, 'Pears'"),
    "qualtrics_most_least.csv": ("most", "Tea Coffee Juice Water", "--better higher", "'Tea'"),
    "sparse_stars.csv": ("plainly ranks", "A B C D E F", "--kind ratings", "60 people, 'A'"),
    "ballots_count_first.csv": (
        "a count. The first row is no ballot",
        "1 2 3",
        "--kind orderings --columns count=1 --unranked below",
        "93 people, '1'",
    ),
    "ballots_count_prefix.csv": ("out of range", "Ann Bo Cy Di", "--better lower", "17 people"),
    "clicks_null.csv": ("'NULL'", "200 201", "--missing NULL", "2 people, '200'"),
    "race_non_finishers.csv": ("'NC'", ANN_BO_CY, "--last NC,DQ", "2 rankings, 'Ann'"),
    "race_shared_car.csv": ("Rows 1 and 4", "ann bo cy di", "--skip-invalid", "'ann'"),
    "best_is_worst.csv": ("Row 5", "a b c d e", "--skip-invalid", "5 people, 'a'"),
    "zero_is_unranked.csv": ("no rank", "fig kiwi lime pear plum", "--unranked unseen", "'fig'"),
    "lowest_wins.csv": ("high 'score'", ANN_BO_CY, "--better lower", "2 rankings, 'Ann'"),
    "two_verdicts.jsonl": ("'g2_winner'", "m-a m-b", "--columns outcome=g1_winner", "'m-a'"),
    "preference_number.json": ("'0'", "m-a m-b", "--tie 0", "6 comparisons, 'm-a'"),
    "cr_cr_lf.csv": ("Row 4", "A B C", "--skip-invalid", "4 people, 'A'"),
}
REFUSED = {
    "one_reader.csv": "one person's ratings",
    "chosen_texts.jsonl": "No item occurs twice",
    "games.pgn": "PGN",
    "nested_chosen.json": "nested objects",
}


def shell(capsys, name, *flags):
    status = main(["read", str(CASES / name), *flags])
    return status, "".join(capsys.readouterr())


def offers_in(message):
    return dict(re.findall(r"^  (--.*?)  \(.*\) gives (.*)$", message, re.MULTILINE))


def readings_after_advice(path, **options):
    """The data under each option that an error offers, and under those that follow it."""
    try:
        return [pf.read(path, **options)]
    except pf.DataError as error:
        remedies = error.remedies
    assert len(remedies) <= 3
    found = [readings_after_advice(path, **options | remedy.options) for remedy in remedies]
    assert all(found)
    return [data for each in found for data in each]


@pytest.mark.parametrize("name", READ_AS_THEY_ARE)
def test_read_with_no_option(name):
    items, words = READ_AS_THEY_ARE[name]
    data = pf.read(CASES / name)
    assert (set(data.items), outcome(data)) == (set(items.split()), words)


@pytest.mark.parametrize("name", ASKED_ABOUT)
def test_the_error_offers_the_right_option_and_each_offer_works(name, capsys):
    cause, _, flags, result = ASKED_ABOUT[name]
    status, message = shell(capsys, name)
    assert status == 2
    assert cause in message.splitlines()[0]
    assert len(message.splitlines()) <= 5
    assert "Python" not in message
    offers = offers_in(message)
    assert result in offers[flags]
    for offer, gives in offers.items():
        status, _ = shell(capsys, name, *shlex.split(offer))
        assert status == (2 if "question" in gives else 0)


@pytest.mark.parametrize("unranked", [None, "below", "unseen"])
@pytest.mark.parametrize("name", [*READ_AS_THEY_ARE, *ASKED_ABOUT, *REFUSED])
def test_no_offer_leads_to_nonsense(name, unranked):
    options = {} if unranked is None else {"unranked": unranked}
    try:
        readings = readings_after_advice(CASES / name, **options)
    except ValueError as error:
        if unranked and re.search("unranked applies only|they are unseen", str(error)):
            return
        raise
    items = READ_AS_THEY_ARE.get(name, [""])[0] or ASKED_ABOUT.get(name, ["", ""])[1]
    assert readings or unranked or name in REFUSED
    assert all(set(data.items) == set(items.split()) for data in readings)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_says_what_the_file_is(name):
    with pytest.raises(pf.DataError, match=REFUSED[name]) as caught:
        pf.read(CASES / name)
    assert not caught.value.remedies


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("qualtrics_preview.csv", "Left out 20 rows that 'Status' marks as a preview"),
        ("arena_not_blind.json", "Left out 20 rows that 'anony' marks as not blind"),
        ("wiki_survey.csv", "Left out 4 rows that 'Valid' marks as invalid"),
        ("ballots_repeat.csv", "In 2 rows a repeated item kept its best rank"),
        ("ballots_undervote.csv", "1 ballot ended at an overvote"),
    ],
)
def test_what_is_left_out_is_counted(name, note):
    assert note in " ".join(pf.read(CASES / name).notes)


def test_the_rows_of_two_forms_are_different_people():
    parts = [pf.read(CASES / name) for name in ("msforms.csv", "msforms_office2.csv")]
    assert "24 assessors" in pf.data.Dataset(parts).describe()


def test_the_rows_are_the_models():
    words = first_answer(pf.read(CASES / "models_by_tasks.csv"))
    assert re.findall(r"'(\w+)", words) == ["Puma", "Lynx", "Wren", "Orca", "Ibis"]


def test_stars_are_no_ranks_of_a_subset():
    with pytest.raises(pf.DataError, match="kind='ratings'"):
        pf.read(CASES / "sparse_stars.csv", unranked="unseen")


@pytest.mark.parametrize("name", ["ratings_no_header.tsv", "ratings_double_colon.dat"])
def test_movielens_with_no_header(name):
    data = pf.read(CASES / name)
    assert data.describe() == "174 ratings of 39 items by 29 assessors"
    assert data.time.min() > 880_000_000


def test_ragged_lists_start_at_column_5():
    readings = readings_after_advice(CASES / "ragged_lists.txt")
    assert {tuple(data.lengths) for data in readings} == {(5, 2, 3, 7, 1)}


def test_read_shows_the_reading_and_fit_its_first_answer(capsys):
    status, text = shell(capsys, "gforms_high_is_best.csv")
    answer = "Row 1 prefers 'Pears' to 'Plums' to 'Figs' to 'Dates'."
    assert status == 0
    assert text.startswith("Rankings of 4 items by 30 assessors")
    assert "higher numbers are better" in text
    assert text.splitlines()[-1] == answer
    assert main(["fit", str(CASES / "gforms_high_is_best.csv"), "--model", "borda"]) == 0
    assert answer in capsys.readouterr().err

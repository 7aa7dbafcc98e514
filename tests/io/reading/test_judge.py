"""Nonsense is refused under any option, advice is tried first, and the general options work."""

import io

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.cli import main
from preflearn.io.reading import judge
from preflearn.io.reading.gist import first_answer

RANKS = "A,B,C / 1,2,3 / 2,1,3 / 3,1,2 / 1,3,2"


def read(rows, **options):
    return pf.read(io.StringIO(rows.replace(" / ", "\n") + "\n"), **options)


def offers(rows, **options):
    with pytest.raises(pf.DataError) as caught:
        read(rows, **options)
    return [remedy.options for remedy in caught.value.remedies]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("Book Id,A,B / 901,5,4 / 902,3,4", {"kind": "ratings", "columns": "1-3"}, "holds ids"),
        ("x,A,B / 1700000000,5,4 / 1700000009,3,4", {"kind": "clicks", "columns": "1-3"}, "times"),
        ("A,B,pages / 5,4,300 / 3,4,210", {"kind": "ratings"}, "'pages' is on another scale"),
        ("A,B,pages / 5,4,300 / 3,4,210", {"better": "lower"}, "'pages' is on another scale"),
        ("winner,loser / A,undervote / A,B", {}, "'undervote' seems to mark"),
        ("user,item,rating / u,A,4 / u,B,99 / v,A,1", {}, "99 lies apart"),
        ("user,item,rating / u,A,4 / u,B,5 / u,C,1 / u,D,2 / u,E,2", {}, "one person's"),
        ("user,item,rating,time" + "".join(f" / u,A,3,{n}" for n in range(9)), {}, "corrections"),
        ("ranking / AB / BA / CAB", {"unranked": "below"}, "no separator"),
        ("vote / A / B / A", {"unranked": "unseen"}, "No ranking has two"),
        (
            "race,name,place" + "".join(f" / r,p{n % 30},{n % 6 + 1}" for n in range(30)),
            {"columns": "item=name"},
            "several",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_nonsense_is_refused(rows, options, cause):
    with pytest.raises(pf.DataError, match=cause):
        read(rows, **options)


def test_a_marker_may_be_declared_real():
    assert "NULL" in read("user,item / u,NULL / v,A", missing=[]).items
    assert read("user,item,rating / u,A,4 / u,B,99", missing=[]).values.max() == 99
    assert read("user,item,rating / u,A,-1 / u,B,1 / u,C,0 / v,A,2").values.min() == -1


def test_items_need_not_recur_in_a_batch(tmp_path, capsys):
    games = "winner,loser" + "".join(f"\nw{n},l{n}" for n in range(6))
    (tmp_path / "round.csv").write_text(games)
    assert main(["read", str(tmp_path / "round.csv")]) == 2
    assert "No item occurs twice" in capsys.readouterr().err
    assert read(games).n_items == 12
    many = "winner,loser" + "".join(f" / w{n},l{n}" for n in range(101))
    assert offers(many) == []
    assert len(read(many, items=[f"{side}{n}" for side in "wl" for n in range(101)])) == 101


def test_measurements_are_not_offered_as_ratings():
    rng = np.random.default_rng(0)
    flowers = pd.DataFrame(rng.normal([5.8, 3, 4, 1.2], [0.8, 0.3, 1.7, 0.3], (60, 4)).round(1))
    assert offers(flowers.add_prefix("size ").to_csv(index=False)) == []


def test_ranks_with_a_slip_are_not_offered_as_ratings():
    assert offers(RANKS + " / 1,2,4") == [{"skip_invalid": True}]
    assert offers(RANKS + " / 1,2,99", unranked="below")[0] == {"missing": "99"}


def test_one_sides_word_is_neither_dropped_nor_a_tie():
    assert offers("left,right,winner / A,B,left / B,C,left / A,C,other") == []


def test_an_offer_in_python_goes_on_from_the_options_given():
    with pytest.raises(pf.DataError, match=r"columns=\['assessor=who', 'count=weight'\]"):
        read("who,ranking,weight / p,A>B,2 / q,B>A,3", columns="assessor=who")


def test_a_clear_file_is_read_once_and_a_large_one_is_tried_in_part(monkeypatch):
    sizes = []
    whole = judge.judge
    monkeypatch.setattr(
        judge, "judge", lambda table, o: sizes.append(len(table)) or whole(table, o)
    )
    monkeypatch.setattr(judge, "_TRIAL_CELLS", 900)
    rows = "A,B,C" + " / 1,2,3" * 1000
    read(rows)
    assert sizes == [1000]
    with pytest.raises(pf.DataError, match=r"(?s)Row 1001.*some of the rows.*skip_invalid"):
        read(rows + " / 1,2,4")
    assert sizes[1:] == [1001, 300]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (RANKS, "1,2,7"),
        (RANKS, "1,two,3"),
        ("ranking / A>B / B>A / A>B", "A>A"),
        ("winner,loser / A,B / B,C / C,A", "A,A"),
        ("winner,loser / A,B / B,C / C,A", "A,"),
        ("a,b,winner / x,y,a / y,z,b / z,x,a", "x,y,error"),
        ("user,item,rating / u,A,4 / u,B,2 / v,A,1", "v,B,"),
        ("user,item,rank / u,A,1 / u,B,2 / v,A,2 / v,B,1", "v,B,2"),
    ],
)
def test_invalid_rows_of_any_layout_are_left_out_and_counted(good, bad):
    data = read(f"{good} / {bad} / {bad}", skip_invalid=True)
    assert data.to_table().equals(read(good).to_table())
    assert any(" 2 " in note and note.startswith(("Left out", "Dropped")) for note in data.notes)


def test_most_rows_are_never_left_out():
    with pytest.raises(pf.DataError, match="Row 2"):
        read("winner,loser / A,B / A,A / B,B", skip_invalid=True)


@pytest.mark.parametrize(
    ("rows", "options", "answer"),
    [
        ("A,B,C / 10,30,20", {"better": "higher"}, "prefers 'B' to 'C' to 'A'"),
        ("A,B,C / 10.5,30,20", {"better": "lower"}, "prefers 'A' to 'C' to 'B'"),
        ("A,B,C / X,1,X / 1,2,3", {"last": "X"}, "prefers 'B' to 'A' = 'C'"),
        ("A,B,C / 2,1,-9", {"missing": -9, "unranked": "below"}, "'B' to 'A' to the rest"),
        ("ranking / A>B>C", {"better": "higher"}, "prefers 'C' to 'B' to 'A'"),
        ("a,b,score_a,score_b / x,y,70,72", {"better": "lower"}, "prefers 'x' to 'y'"),
        ("a,b,winner / x,y,skip / x,y,a", {"tie": "skip"}, "ties 'x' with 'y'"),
        ("user,item,grade / u,A,2", {"better": "lower"}, "'A' a rating of -2"),
        ("user,movieId,title,rating / u,7,Up,2", {"columns": "label=title"}, "gives 'Up'"),
        ("Wine,Al,Bo / red,3,4 / dry,9,7", {"items_in_rows": True, "better": "higher"}, "'dry' to"),
        ("wave,A,B / 1,1,2 / 2,2,1", {"where": {"wave": 2}}, "Row 2 prefers 'B' to 'A'"),
        ("a,b,winner,anony / x,y,a,false / x,y,b,true", {"where": "anony=False"}, "'x' to 'y'"),
    ],
)
def test_the_general_options(rows, options, answer):
    assert answer in first_answer(read(rows, **options))


def test_a_missing_number_spares_ids_and_covariates():
    data = read("user,item,rating,kids / 0,0,4,0 / 0,1,0,0 / 1,0,2,3", missing=0)
    assert data.to_table().to_numpy().tolist() == [["0", "0", 4, 0], ["1", "0", 2, 3]]


def test_a_shared_name_gains_its_id():
    data = read("winner_id,winner_name,loser_id,loser_name / 1,Lee,2,Lee / 2,Lee,3,Bo")
    assert list(data.items) == ["Lee (1)", "Lee (2)", "Bo"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"better": "lower"}, "better applies only"),
        ({"last": "DNF"}, "last applies only"),
        ({"tie": "x"}, "tie applies only"),
        ({"where": "winner=C"}, "No row has 'C'"),
        ({"where": "winner"}, "a column and a value"),
    ],
)
def test_an_option_without_effect_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        read("winner,loser / A,B", **options)


def test_a_folder_leaves_out_the_same_rows(tmp_path):
    votes = {"winner": list("AABB"), "loser": list("BBAA"), "anony": [True, True, False, True]}
    pd.DataFrame(votes | {"lang": ["en", "de", "en", "en"]}).to_parquet(tmp_path / "a.parquet")
    assert pf.read(tmp_path).counts.tolist() == [2, 1]
    assert pf.read(tmp_path, where="lang=en").counts.tolist() == [1, 1]

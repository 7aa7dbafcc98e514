"""Files that resemble another layout's, where a wrong offer would give a plausible answer."""

import io

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.io.reading.gist import first_answer, outcome


def read(text, **options):
    return pf.read(io.StringIO(text.replace(" / ", "\n")), **options)


def offers(text, **options):
    with pytest.raises(pf.DataError) as caught:
        read(text, **options)
    return [remedy.options for remedy in caught.value.remedies]


def as_csv(cells):
    return pd.DataFrame(cells, columns=list("ABCDEFGHIJ")[: cells.shape[1]]).to_csv(index=False)


def free_ballots():
    """A is best. A third of the voters rank three and leave the rest last, and the others tie."""
    rng = np.random.default_rng(0)
    ranks = (np.arange(8) + rng.normal(0, 3, (90, 8))).argsort().argsort() + 1
    ranks[:30][ranks[:30] > 3] = 8
    ranks[30:] = np.clip(ranks[30:] + rng.integers(-1, 2, (60, 8)), 1, 8)
    return ranks


def test_ballots_that_tie_and_skip_are_ranks():
    data = read(as_csv(free_ballots()))
    assert isinstance(data, pf.Rankings)
    assert outcome(data) == "8 items, 90 people, 'A' first"


def test_no_opinion_is_no_rank():
    cells = free_ballots().astype(object)
    cells[0, cells[0] == 8] = "No opinion"
    assert offers(as_csv(cells))[:2] == [{"unranked": "below"}, {"unranked": "unseen"}]
    assert read(as_csv(cells), unranked="unseen").lengths[0] == 3


@pytest.mark.parametrize("n_items", [3, 4, 5, 7, 10])
@pytest.mark.parametrize("spread", [0, 1])
def test_ratings_with_as_many_points_as_items_are_no_ranks(n_items, spread):
    rng = np.random.default_rng(n_items)
    means = (n_items + 1) / 2 + spread * np.linspace(-n_items, n_items, n_items) / 2
    numbers = means + rng.normal(0, n_items / 3, (300, 1)) + rng.normal(0, 1, (300, n_items))
    stars = np.clip(numbers.round(), 1, n_items).astype(int)
    assert {"kind": "ratings"} in offers(as_csv(stars))


def test_a_log_with_no_header_is_no_list_of_items():
    rows = (f"{user},{user + item},{37 * item + user}" for user in range(9) for item in range(1, 5))
    text = "\n".join(rows)
    clicks, ratings = offers(text)
    assert ratings == {"columns": "assessor=1,item=2,rating=3"}
    assert outcome(read(text, **clicks)).startswith("12 items, 9 people")


def test_numbers_on_unlike_scales_are_no_list_of_items():
    assert offers("\n".join(f"{11 + n % 7},{40 + n},{900 * n + 99}" for n in range(30))) == []


def test_questions_that_share_one_answer_are_no_places():
    rows = [f"a{n % 2},b{n % 3},c{n % 4}" for n in range(24)]
    text = "\n".join(["why,how,when", *rows, "Other,b0,c0", "a0,Other,c1", "a1,b1,Other"])
    assert offers(text) == []


def test_a_column_that_parts_the_entrants_tells_no_races_apart():
    rows = [f"{race},d{car},{car + 1},{car}" for race in range(4) for car in range(3)]
    text = "\n".join(["race,driver,position,car", *rows, "0,d0,4,1"])
    assert offers(text) == [{"skip_invalid": True}]


def test_a_corner_may_say_that_the_columns_are_the_models():
    data = read("Classifiers:,A,B,C / x,0.7,0.8,0.9 / y,0.6,0.9,0.7 / z,0.5,0.6,0.8")
    assert first_answer(data) == "Row 1 prefers 'C' to 'B' to 'A'."


def test_beside_ratings_a_refusal_asks_who_rated_what():
    rows = (f"p{n % 2},s{n % 3},k{n % 5},{n}" for n in range(60))
    with pytest.raises(pf.DataError, match="assessor=NAME,item=NAME"):
        read("\n".join(["page,sound,subject,rating", *rows]))


def test_a_scale_of_agreement_is_offered_as_ratings_alone():
    rows = (f"1 (Disagree),{2 + n % 2},{2 + n % 2},3" for n in range(8))
    assert offers("\n".join(["A,B,C,D", *rows])) == [{"kind": "ratings"}]


def test_a_code_for_no_answer_does_not_win_by_its_size():
    text = "A,B,C / 5,4,99 / 4,4,1 / 5,99,2"
    assert offers(text, better="higher")[0]["missing"] == "99"
    assert read(text, better="higher", missing=[]).n_items == 3


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("HomeTeam,AwayTeam,FTHG,FTAG,FTR / A,B,1,0,H / B,C,2,0,H / C,A,,,", "no result yet"),
        ("home,away,home_score,away_score / A,B,1,0 / B,C,2,0 / C,A,NA,NA", "no result yet"),
        ("model_a,model_b,winner,count / A,B,model_a,1 / C,C,tie,5 / C,B,model_b,1", "itself"),
        ("Winner,Loser,Comment / A,B,Completed / C,A,Walkover / B,C,Retired", "a walkover"),
    ],
)
def test_games_that_were_none_are_left_out_and_counted(text, note):
    data = read(text)
    assert data.to_table()[["winner", "loser"]].to_numpy().tolist() == [["A", "B"], ["B", "C"]]
    assert any(each.startswith("Left out 1 ") and note in each for each in data.notes)


def test_a_game_with_no_scores_among_the_others_is_asked_about():
    text = "home,away,home_score,away_score / A,B,1,0 / C,A,, / B,C,2,0"
    assert offers(text) == [{"drop_unknown": True}]

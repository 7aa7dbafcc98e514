"""Each layout gives the right data, and what is ambiguous names the option that settles it."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import preflearn as pf


def read(rows, *args, **options):
    return pf.read(io.StringIO(rows.replace(" / ", "\n") + "\n"), *args, **options)


def orders(data):
    """Each ranking as text such as A>B=C."""
    texts = []
    for start, end in zip(data.offsets[:-1], data.offsets[1:], strict=True):
        signs = np.where(np.diff(data.places[start:end]) > 0, ">", "=")
        labels = [str(label) for label in data.items[data.entries[start:end]]]
        texts.append(labels[0] + "".join(map("".join, zip(signs, labels[1:], strict=True))))
    return texts


def games(data):
    """Each comparison as A>B or A=B, with a star on the side that came first."""
    return [
        f"{data.items[w]}{'*' * (first > 0)}{'=' if tie else '>'}{data.items[x]}{'*' * (first < 0)}"
        for w, x, tie, first in zip(
            data.winners, data.losers, data.ties, data.first.tolist(), strict=True
        )
    ]


@pytest.mark.parametrize(
    "rows",
    [
        "A,B,C / 2,3,1 / 1,2,3",
        "A,B,C / 2.0,3.0,1.0 / 1,2,3",
        "A,B,C / 2nd,3rd,1st / First choice,Second choice,Third choice",
        "A,B,C / 2,3 (least liked),1 (most liked) / Rank 1,Rank 2,Rank 3",
        "A,B,C,age,gender / 2,3,1,34,F / 1,2,3,51,M",
        "first,second,third / C,A,B / A,B,C",
        "3rd choice,1st choice,2nd choice / B,C,A / C,A,B",
        "rank_1,rank_2,rank_3 / C,A,B / A,B,C",
        "ranking / C>A>B / A > B > C",
        "ballot / C>A>B / A>B>C",
        "Please rank these / C;A;B; / A;B;C;",
        'ranking / "C, A, B" / "A, B, C"',
        "id,order / 1,\"['C', 'A', 'B']\" / 2,\"['A', 'B', 'C']\"",
        "C>A>B / A>B>C",
        "C,A,B / A,B,C",
        "ranking / C,A,B / A,B,C",
        "voter,candidate,rank / u,A,2 / v,C,3 / u,B,3 / v,A,1 / u,C,1 / v,B,2",
        "variety_c,variety_b,variety_a,best,worst / C,B,A,c,b / A,B,C,c,a",
        "id,Product,Frequency,Ranking / 1,x,weekly,C>A>B / 2,y,daily,A>B>C",
        "ID,Student,Favourites / 1,yes,C;A;B; / 2,no,A;B;C;",
        "Survey / A;B;C / 2;3;1 / 1;2;3",
        "x1,x2,x3,best,worst / A,B,C,C,B / C,B,A,A,C",
        "option_a,option_b,option_c,best,worst / B,C,A,2,1 / C,B,A,3,1",
    ],
)
def test_one_pair_of_rankings_in_every_layout(rows):
    data = read(rows)
    assert orders(data) == ["C>A>B", "A>B>C"]
    assert data.unranked is None


@given(
    st.lists(st.permutations(["007", "7", "NA", "é x", "1e3"]), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_layouts_agree(lists, separator):
    items = sorted(lists[0])
    wide = [items] + [[str(row.index(item) + 1) for item in items] for row in lists]
    long = [["user", "item", "rank"]]
    long += [[str(n), x, str(at)] for n, row in enumerate(lists) for at, x in enumerate(row, 1)]
    cells = [["id", "ranking"]] + [[str(n), ">".join(row)] for n, row in enumerate(lists)]
    for table in (wide, long, cells):
        data = read(" / ".join(separator.join(row) for row in table))
        assert orders(data) == [">".join(row) for row in lists]


@pytest.mark.parametrize("heading", ["id", "Respondent ID", "assessor", "", "Name"])
def test_an_id_column_names_the_assessors(heading):
    data = read(f"{heading},A,B,C / 001,2,3,1 / 002,1,2,3")
    assert list(data.assessors) == ["001", "002"]
    assert list(data.items) == ["A", "B", "C"]


def test_ids_under_any_heading():
    assert list(read("Wer,A,B / ann,1,2 / bob,2,1").assessors) == ["ann", "bob"]
    assert read("Lfd,A,B / 1,1,2 / 2,2,1 / 3,1,2 / 4,1,2").n_items == 2


def test_yes_or_no_answers_are_not_ids():
    data = read("Student,Race,A,B / yes,x,1,2 / yes,y,2,1 / no,x,1,2")
    assert data.anonymous
    assert list(data.covariates) == ["Student", "Race"]


@pytest.mark.parametrize("name", ["Time", "Frequency", "Name", "Weight", "Book", "Date"])
def test_an_item_may_be_named_like_a_role(name):
    data = read(f"id,Price,{name},Comfort / 1,1,2,3 / 2,3,1,2")
    assert orders(data) == [f"Price>{name}>Comfort", f"{name}>Comfort>Price"]


def test_counts_and_ties_in_cells():
    data = read("ranking,count / A>B=C,3 / A=B=C,2")
    assert orders(data) == ["A>B=C", "A=B=C"]
    assert list(data.counts) == [3, 2]
    assert list(read("A,B,C,n / 1,2,3,2 / 2,1,3,30").counts) == [2, 30]


def test_ranks_orderings_or_ratings():
    ordering, ranks = read("first,second,third / 2,3,1"), read("A,B,C / 2,3,1")
    assert (orders(ordering), orders(ranks)) == (["2>3>1"], ["C>A>B"])
    assert "best first" in " ".join(ordering.notes)
    assert "1 is best" in " ".join(ranks.notes)
    stars = read("A,B,C / 5,5,2 / 4,1,4", "ratings")
    assert stars.to_matrix().toarray().tolist() == [[5, 5, 2], [4, 1, 4]]
    assert stars.anonymous


@pytest.mark.parametrize(
    ("rows", "option"),
    [
        ("A,B,C / 5,5,2 / 4,1,4", "kind='ratings'"),
        ("A,B,C,D,E / 5,5,2,3,4 / 4,1,4,2,2", "kind='ratings'"),
        ("A,B,C,D,E,F / 1,2,3,3,2,1 / 3,3,1,2,2,3", "kind='ratings'"),
        ("A,B,C,D,E / 5,,3,, / ,4,,2,", "kind='ratings'"),
        ("A,B,C / 1,0,1 / 0,0,1", "kind='clicks'"),
        ("A,B,C,code / 1,2,3,1 / 3,2,1,2 / 1,3,2,2", "columns="),
        ("rank1,rank2,rank3 / 2,3,1", "kind='orderings'"),
        ("1,2,3 / 2,3,1", "kind='orderings'"),
        ("2,3,1 / 1,2,3", "no header"),
        ('ranking / "2,3,1" / "1,2,3"', "kind='orderings'"),
        ("Gold,Silver / A,B / B,A", "kind='orderings'"),
        ("A,B,C / 1,2, / 1,2,3", "unranked="),
        ("ranking / A>B / C>A", "unranked="),
        ("first,second,third / A,B,NA / B,C,A", "missing='NA'"),
        ("user,item,note / u,A,4 / u,B,2", "rating=note"),
        ("user,item,rank,score / u,A,1,9 / u,B,2,4", "kind='rankings'"),
        ("a,b,result / A,B,1 / A,B,0", "wins_a=result"),
        ("item1,item2,result / A,B,1 / A,B,0", "wins_a=result"),
        ("user,item,liked / u,A,yes / u,B,no", "count=liked"),
        ("ranking / A<B / B<A", "best item first"),
        ("foo,bar / A,x / B,y", "columns="),
        ("A,B / 1 (poor),2 (fine) / 2 (fine),1 (poor)", "better='higher'"),
    ],
)
def test_ambiguity_is_refused(rows, option):
    with pytest.raises(pf.DataError, match=option):
        read(rows)


def test_options_settle_ambiguity():
    assert orders(read("rank1,rank2,rank3 / 2,3,1", "orderings")) == ["2>3>1"]
    assert orders(read("1,2,3 / 2,3,1", "rankings")) == ["3>1>2"]
    assert orders(read("2,3,1 / 1,2,3", "orderings")) == ["2>3>1", "1>2>3"]
    assert orders(read("Gold,Silver / A,B / B,A", "orderings")) == ["A>B", "B>A"]
    assert orders(read("A,B,C / 2,2,1 / 3,3,1", "rankings")) == ["C>A=B"] * 2
    assert orders(read("A,B,C,x / 1,2,3,1 / 3,2,1,2", columns="1-3")) == ["A>B>C", "C>B>A"]
    with_na = read("first,second,third / A,B,NA / B,C,A", unranked="below", items="A,B,C")
    assert orders(with_na) == ["A>B", "B>C>A"]
    assert games(read("a,b,y / A,B,1 / A,B,0 / A,B,0.5", columns="wins_a=y")) == [
        "A>B",
        "B>A",
        "A=B",
    ]
    assert list(read("user,item,x / u,A,4 / u,B,2", columns={"rating": "x"}).values) == [4, 2]
    assert list(read("1,10,4 / 1,20,5", columns="assessor=1,item=2,rating=3").values) == [4, 5]


@pytest.mark.parametrize("ties", ["1,1,3", "1,1,2", "1.5,1.5,3"])
def test_tied_ranks(ties):
    assert orders(read(f"A,B,C / {ties} / 3,2,1")) == ["A=B>C", "C>B>A"]


@pytest.mark.parametrize("blank", ["", "NA", "n/a", " "])
@pytest.mark.parametrize("unranked", ["below", "unseen", "gaps"])
def test_unranked(blank, unranked):
    data = read(f"A,B,C / 1,{blank},2 / 3,2,1", unranked=unranked)
    assert (orders(data), data.unranked) == (["A>C", "C>B>A"], unranked)


@pytest.mark.parametrize("rows", ["ranking / A>B / C", "A,B,C / 1,2, / ,,1"])
def test_an_item_that_nobody_listed(rows):
    data = read(rows, unranked="below", items=["D", "C", "B", "A"])
    assert (list(data.items), orders(data)) == (["D", "C", "B", "A"], ["A>B", "C"])
    assert not data.open_ended


def test_peer_grading_needs_no_square_table():
    n = 60_000
    rows = "".join(f" / g{g},s{(g + k) % n},{k},c{g % 2},{k}" for g in range(n) for k in (2, 1))
    data = read("grader,submission,rank,class,pages" + rows, unranked="unseen")
    assert (data.n_items, data.n_assessors, len(data.entries)) == (n, n, 2 * n)
    assert orders(data.take([5])) == ["s6>s7"]
    assert list(data.covariates) == ["class"]


def test_long_rows_with_average_ranks():
    assert orders(read("judge,item,rank / u,A,2.5 / u,B,1 / u,C,2.5")) == ["B>A=C"]


def test_best_and_worst_of_four():
    data = read("i1,i2,i3,i4,best,worst / p,q,r,s,s,q / t,p,q,,p,t")
    assert (orders(data), data.unranked) == (["s>p=r>q", "p>q>t"], "unseen")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Winner,Loser,tie,first / A,B,,B / B,C,yes,", ["A>B*", "B=C"]),
        ("a,b,winner / A,B,a / A,B,b / B,C,tie", ["A>B", "B>A", "B=C"]),
        ("a,b,winner / A,B,A / B,A,A", ["A>B", "A>B"]),
        ("model_a,model_b,winner / x,y,model_b / x,y,tie (bothbad)", ["y>x", "x=y"]),
        ("model_x,model_y,winner,left,right / 1,2,right,x,y / 1,2,Left,x,y", ["y>x*", "x*>y"]),
        ("player1,player2,winner / x,y,y / x,z,x / y,z,draw", ["y>x", "x>z", "y=z"]),
        ("item1,item2,choice / 3,1,1 / 2,3,2 / 4,3,1", ["3>1", "3>2", "4>3"]),
        ("White,Black,Result / x,y,0-1 / x,y,1/2-1/2 / x,y,1-0", ["y>x*", "x*=y", "x*>y"]),
        ("HomeTeam,AwayTeam,FTR / x,y,A / x,y,H / x,y,D", ["y>x*", "x*>y", "x*=y"]),
        ("home,away,score / x,y,2-10 / x,y,1:1", ["y>x*", "x*=y"]),
        ("team,opponent,result / x,y,L / x,z,W", ["y>x", "x>z"]),
        (
            "home_team,away_team,home_score,away_score,neutral / x,y,2,10,FALSE / y,z,1,1,TRUE",
            ["y>x*", "y=z"],
        ),
        ("model_a,model_b,winner_model_a,winner_model_b,winner_tie / x,y,0,1,0", ["y>x"]),
    ],
)
def test_comparisons(rows, expected):
    assert games(read(rows)) == expected


def test_counts_by_pair():
    data = read("i,j,r_ij,w_ij,w_ji,t_ij / 1,2,6,3,2,1 / 2,3,4,0,4,0")
    assert (games(data), list(data.counts)) == (["1>2", "2>1", "1=2", "3>2"], [3, 2, 1, 4])
    assert data.covariates is None


def test_context_of_comparisons():
    data = read(
        "id,date,prompt,worker,winner,loser / 0,2024-03-01,8,w1,A,B / 0,2024-03-02,9,w2,B,A"
    )
    assert list(data.assessors) == ["w1", "w2"]
    assert list(data.covariates["prompt"]) == [8, 9]
    assert data.time[1] == pd.Timestamp("2024-03-02")


def test_unknown_outcome():
    rows = "a,b,winner,count / A,B,a,3 / A,B,b,1 / A,B,error,2 / A,B,,2"
    with pytest.raises(pf.DataError, match=r"(?s)Rows 3 and 4, column 'winner'.*drop_unknown"):
        read(rows)
    data = read(rows, drop_unknown=True)
    assert (games(data), list(data.counts)) == (["A>B", "B>A"], [3, 1])
    assert "Dropped 4 comparisons in 2 rows" in " ".join(data.notes)


def test_a_match_not_yet_played():
    rows = "home,away,home_goals,away_goals / x,z,NA,NA / x,y,1,0"
    with pytest.raises(pf.DataError, match="Row 1"):
        read(rows)
    data = read(rows, drop_unknown=True)
    assert (list(data.row_numbers), list(data.items)) == ([2], ["x", "y"])


def test_labels_survive():
    data = read("winner,loser / 007,7 / 7,NA / NA,nan / nan,1e3 / 1e3,1000 / 1000,007")
    assert list(data.items) == ["007", "7", "NA", "nan", "1e3", "1000"]


@pytest.mark.parametrize("label", ["007", "+7", "-07", "7.0", "1e3", "NA", "True", "9" * 25])
def test_labels_survive_after_many_plain_numbers(label):
    data = read("winner,loser" + " / 7,8" * 300 + f" / {label},8")
    assert set(data.items) == {"7", "8", label}


def test_numbered_items_are_text_in_numerical_order():
    assert list(read("winner,loser / 20,30 / 30,10 / 9,10").items) == ["9", "10", "20", "30"]


def test_ratings_and_clicks():
    ratings = read("userId,movieId,rating,timestamp,mood / 1,5,4.5,20,a / 1,5,2,30,b / 2,6,3,10,c")
    assert (list(ratings.values), list(ratings.covariates["mood"])) == ([2, 3], ["b", "c"])
    assert list(ratings.row_numbers) == [2, 3]
    assert read("user,item / u,A / u,B / u,A").to_matrix().toarray().tolist() == [[2, 1]]
    assert list(read("user_id,artist,plays / 1,2,30 / 1,3,1").counts) == [30, 1]
    assert list(read("id,A,B / u,0,3 / v,1,", "clicks").to_table()["item"]) == ["B", "A"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,B,C / 1,2,3 /  / 1,2,7", "Row 3, column 'C': the rank 7 is out of range"),
        ("A,B,C / 1,2,7", "Row 1, column 'C'"),
        ("A,B,C / 1,2,3 / 1,two,3", "Row 2, column 'B': 'two' is text"),
        ("A,B,A / 1,2,3", "'A' is listed twice"),
        ("ranking / A>B / A>B>A", "Row 2.*'A' is repeated"),
        ("ranking / A>B / A>>B", "Row 2.*no name"),
        ("Winner,Loser / , / A,A", "Row 2, column 'Loser': 'A' is compared with itself"),
        ("left,right,winner / A,A,left", "Row 1, column 'right'"),
        ("winner,loser,N / A,B,-1", "Row 1, column 'N'.*negative"),
        ("winner,loser / A,B / Smith, J,B", "Row 2: it has more cells"),
        ("winner,loser" + " / A,B" * 300 + " / A,B,C", "Row 301: it has more cells"),
        ('winner,loser / A,B / "A,B / B,A', "Row 2: a quotation mark"),
        ("user,item,Stars / u,A,4 / u,B,", "Row 2, column 'Stars': the cell is empty"),
        ("user,item,rank / u,A,1 / u,B,2 / u,A,2", "Rows 1 and 3"),
        ("user,item,rank / u,A,1 / u,B,3", "Row 2, column 'rank'"),
        ("x1,x2,x3,best,worst / p,q,r,p,z", "Row 1, column 'worst'"),
        ("i,j,r_ij,w_ij,w_ji / 1,2,6,3,2", "do not add up"),
        ("A,B,C", "no rows"),
        ("x1,x2,best,worst / p,q,,", "every row of 'best', 'worst' is empty"),
        ("", "empty"),
    ],
    ids=lambda text: text[:40],
)
def test_errors_name_the_row_the_column_and_the_cause(rows, message):
    with pytest.raises(pf.DataError, match=message):
        read(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "rating"}, "Did you mean 'ratings'"),
        ({"kind": "ratings"}, "No ratings"),
        ({"unranked": "below"}, "only to rankings"),
        ({"sheet": "Data"}, "only to workbooks"),
        ({"question": "fruit"}, "No question"),
        ({"columns": "winer=winner"}, "Did you mean 'winner'"),
        ({"columns": "winner=nobody"}, "no column 'nobody'"),
        ({"columns": "rating=x"}, "no use"),
        ({"encoding": "utf-9"}, "no text encoding"),
    ],
)
def test_a_meaningless_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        read("winner,loser,x / A,B,1", **options)


@pytest.mark.parametrize("shape", [(3, 40), (40_000, 7)])
@pytest.mark.parametrize("late_tie", [False, True])
def test_top_k_ranks_of_any_shape(shape, late_tie):
    rng = np.random.default_rng(2)
    ranks = rng.random(shape).argsort(axis=1) + 1.0
    ranks[ranks > rng.integers(1, shape[1] + 1, (shape[0], 1))] = np.nan
    if late_tie:
        ranks[-1] = 1
    text = pd.DataFrame(ranks).add_prefix("item ").to_csv(index=False)
    data = read(text, "rankings", "below")
    np.testing.assert_array_equal(data.to_table(), ranks)
    assert data.has_ties == late_tie


def test_brackets_in_the_names_of_items():
    data = read("Potato [red],Potato [white],Rice / 1,2,3 / 2,1,3 / 3,1,2")
    assert list(data.items) == ["Potato [red]", "Potato [white]", "Rice"]


def test_a_kind_never_turns_ranks_into_ratings():
    with pytest.raises(pf.DataError, match="rating=NAME"):
        read("user,item,rank / u,A,1 / u,B,2", "ratings")


def test_ids_never_become_items():
    with pytest.raises(pf.DataError, match="could hold ids"):
        read("who,gold,silver / x,A,B / y,B,A", "orderings", "below")


def test_clicked_or_not():
    assert list(read("user,item,clicked / u,A,True / u,B,False").counts) == [1, 0]


def test_a_role_can_be_turned_off():
    data = read("winner,loser,home / A,B,yes", columns="first=")
    assert list(data.covariates) == ["home"]


def test_labels_that_look_alike_are_reported():
    data = read("winner,loser / Tea,Coffee / tea.,Coffee")
    assert data.n_items == 3
    assert "kept apart: 'Tea', 'tea.'" in " ".join(data.notes)


PLAIN_LAYOUTS = [
    ("A,B,C / 1,2,3 / 2,1,3 / 3,1,2 / 1,3,2", {}),
    ("A,B,C,D / 1,2,, / 2,1,, / ,1,2, / 1,,,2", {"unranked": "below"}),
    ("x,y,z / A,B,C / B,A,C / C,A,B / A,C,B", {"kind": "orderings"}),
    ("ranking / A>B>C / B>A>C / C>A>B / A>C>B", {}),
    ("winner,loser / A,B / B,C / A,C / C,A", {}),
    ("user,item,rating / p,A,1 / p,B,2 / q,A,2 / q,B,5", {}),
    ("user,movie / p,1 / p,2 / q,1 / q,3", {}),
    ("A,B,C / 5,5,3 / 2,1,3 / 3,4,2 / 1,3,2", {"kind": "ratings"}),
    ("A,B,C / 1,0,3 / 0,1,0 / 3,4,2 / 1,0,0", {"kind": "clicks"}),
]


@pytest.mark.parametrize(("rows", "options"), PLAIN_LAYOUTS)
@pytest.mark.parametrize("name", ["period", "Year", "season", "round", "week"])
@pytest.mark.parametrize("values", ["1 1 2 2", "1 2 3 4", "2020 2021 2022 2023"])
def test_a_column_of_periods_changes_nothing_else(rows, options, name, values):
    cells = zip([name, *values.split()], rows.split(" / "), strict=True)
    data = read(" / ".join(map(",".join, cells)), **options)
    assert list(data.covariates) == [name]
    assert (
        data.to_table().drop(columns=name, errors="ignore").equals(read(rows, **options).to_table())
    )


@pytest.mark.parametrize(
    ("rows", "items"),
    [
        ("Day,Week,Month / 1,2,3 / 3,1,2", "Day Week Month"),
        ("Round,Oval,Flat / 1,1,3 / 3,1,2 / 2,3,1", "Round Oval Flat"),
        ("period,Price,Weight,Size / 1,1,2,3 / 1,2,1,3 / 2,3,2,1", "Price Weight Size"),
        ("period,Price,Time,Size / 1,1,2,3 / 1,2,1,3 / 2,3,2,1", "Price Time Size"),
    ],
)
def test_items_may_be_named_like_periods(rows, items):
    assert list(read(rows).items) == items.split()


def test_workers_recur_and_a_weight_is_no_preference():
    data = read("worker,A,B,C / 1,1,2,3 / 1,2,1,3 / 2,3,2,1 / 3,1,2,3")
    assert (list(data.items), data.n_assessors) == (["A", "B", "C"], 3)
    assert orders(read("judge,item,rank,weight / p,A,2,0.5 / p,B,1,0.5")) == ["B>A"]
    assert orders(read("x,y,weight / B,A,0.5 / A,B,2", kind="orderings")) == ["B>A", "A>B"]

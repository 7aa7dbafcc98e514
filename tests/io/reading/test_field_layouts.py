"""Ballots, races, benchmarks, sports results and titled questions, as their makers write them."""

import io

import pytest

import preflearn as pf
from preflearn.io.reading.gist import first_answer


def read(rows, **options):
    return pf.read(io.StringIO(rows.replace(" / ", "\n") + "\n"), **options)


def answers(data):
    """Each row in short, such as A>B=C."""
    texts = (first_answer(data.take([row])) for row in range(len(data)))
    words = (text.partition(" prefers ")[2] or text.partition(" ties ")[2] for text in texts)
    signs = {" to the rest": "", " to ": ">", " with ": "=", " = ": "=", "'": "", ".": ""}
    short = list(words)
    for old, new in signs.items():
        short = [text.replace(old, new) for text in short]
    return " ".join(short)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("rank1,rank2,rank3 / A,overvote,B / skipped,B,B / C,A,B", "A B C>A>B"),
        ("Precinct,Mayor 1st Choice,Mayor 2nd Choice / 1,A (51),B (52) / 1,B,A (57)", "A>B B>A"),
        ("ballot,rank,choice / p,1,A / p,2,B / p,2,C / q,1,$UNDERVOTE / q,2,B / q,3,A", "A B>A"),
        ("A(1),B(1),A(2),B(2) / 0,1,1,0 / 1,0,1,1", "B>A A"),
        ("Q1[1]. Order [Rank 1],Q1[2]. Order [Rank 2] / A,B / B,A", "A>B B>A"),
        ("year,track,driver,pos / 1,X,A,1 / 1,X,B,2 / 2,X,B,1 / 2,X,C,2", "A>B B>C"),
        ("race,date,horse,result / 1,d,A,1 / 1,d,B,2 / 1,d,C,3 / 1,e,C,1 / 1,e,D,2", "A>B>C C>D"),
        ("judge,prompt,model,rank / u,1,A,1 / u,1,B,2 / u,2,A,2 / u,2,B,1", "A>B B>A"),
        ("judge,wine,rank / u,A,1 / u,B,2 / v,A,2 / v,B,1", "A>B B>A"),
        ("player1,rank1,player2,rank2,player3,rank3 / A,2,B,1,C,2 / C,1,A,2,,", "B>A=C C>A"),
        ("classifier,dataset,accuracy / A,x,0.9 / B,x,0.8 / A,y,0.5 / B,y,0.7", "A>B B>A"),
        ("Model,Size,Maths,WER,Avg / A,7,61.5%,9,1 / B,70,**70.2**,12,2", "B>A A>B"),
        ("Model,x,y / A,61.5 ± 1.0,- / B,70.2 ± 0.4,55 / C,50,60", "B>A>C C>B"),
        ("Dataset,A,B,C / x,0.7,0.8,0.9 / y,0.9,0.6,0.7 / Mean,0.8,0.7,0.8", "C>B>A A>C>B"),
        ("Candidates,p,q,r,s / A,1,2,1,3 / B,2,1,3,2 / C,3,3,2,1", "A>B>C B>A>C A>C>B C>B>A"),
        ("ranking / CAB / ABC", "C>A>B A>B>C"),
        ("ranking / tea-milk / milk-tea", "tea>milk milk>tea"),
        ("Home,Away,HG,AG,Res / x,y,0,1,A / y,x,1,1,D", "y>x y=x"),
        ("Team 1,FT,Team 2 / A,0-2,B", "B>A"),
        ("Visitor/Neutral,PTS,Home/Neutral,PTS / A,101,B,99", "A>B"),
        ("Winner/tie,Loser/tie,PtsW,PtsL / A,B,20,20 / B,A,9,3", "A=B B>A"),
        ("team,opponent,result / A,B,W / B,A,L / C,A,D / A,C,D", "A>B A=C"),
        ("R_fighter,B_fighter,Winner / A,C,Blue / A,C,Red", "C>A A>C"),
        ("chosen,rejected,chosen_model,rejected_model / Yes.,No.,A,B", "A>B"),
        ("wine1,wine2,wine1 wins / A,B,False", "B>A"),
        ("generator_1,generator_2,preference / A,B,1.02 / A,B,1.5 / A,B,1.9", "A>B A=B B>A"),
    ],
)
def test_read_with_no_option(rows, expected):
    assert answers(read(rows)) == expected


@pytest.mark.parametrize(
    ("rows", "cause", "options", "expected"),
    [
        (",A,B,C / A,0,1,0 / B,0,0,1 / C,0,0,-", "table of wins", {"better": "higher"}, "A>B B>C"),
        ("Model,x,y / A,3.5,8.1 / B,2.5,9.0", "higher or lower", {"better": "lower"}, "B>A A>B"),
        ("A points,B points / 1,2", "ranks or points", {"better": "higher"}, "B points>A points"),
        ("id,Order from worst to best / 1,A;B; / 2,B;A;", "worst", {"better": "higher"}, "B>A A>B"),
        ("race,horse,place / 1,A,0 / 1,B,1 / 2,A,1 / 2,B,2", "below 1", {"last": "0"}, "B>A A>B"),
    ],
)
def test_read_after_a_question(rows, cause, options, expected):
    with pytest.raises(pf.DataError, match=cause) as caught:
        read(rows)
    assert options in [remedy.options for remedy in caught.value.remedies]
    assert answers(read(rows, **options)) == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("player1,player2,player3,winner / A,B,C,A / B,C,A,B", "No preferences"),
        ("game,player,result / 1,A,1 / 1,B,0 / 2,A,0 / 2,B,1", "each row's outcome"),
        ("home_boss,away_boss,home_pub,away_pub,hg,ag / p,q,A,B,1,0", "2 ways"),
        ('a,b,winner / x,y,a / x,y,b / x,y,"a\nb"', "Row 3"),
    ],
)
def test_what_only_looks_like_a_layout_is_not_read(rows, cause):
    with pytest.raises(pf.DataError, match=cause):
        read(rows)


@pytest.mark.parametrize(
    ("title", "best"),
    [
        ("Rank from 1 (least important) to 3 (most important)", "C"),
        ("Rank these, 3 being your favourite", "C"),
        ("Rank them, with 1 being the one you would least like", "C"),
        ("Rank 1 to 3, 1 worst 3 best", "C"),
        ("Rank (highest = 3)", "C"),
        ("Rank from most (1) to least (3) preferred", "A"),
        ("Rank with 1 being your favorite and 3 being your least favorite", "A"),
        ("Rank your top 3 most wanted", "A"),
        ("Rank 3 things that you like most", "A"),
        ("3 - Which do you like best?", "A"),
        ("1: Which did you buy last?", "A"),
        ("Rank 1-3, most to least liked", "A"),
    ],
)
def test_a_title_says_which_way_is_better(title, best):
    data = read(",".join(f'"{title} [{item}]"' for item in "ABC") + " / 1,2,3")
    assert answers(data)[0] == best


def test_the_words_beside_a_rank_say_which_way_is_better():
    assert answers(read("A,B,C / 1,2,3 (best)")) == "C>B>A"
    assert answers(read("A,B / 1 (worst),2 (best)")) == "B>A"


def test_a_judge_of_models_rates_them_on_each_prompt():
    rows = "question_id,model,judge,score,tstamp / 1,A,j,2,5 / 1,A,k,4,6 / 2,A,j,9,7 / 2,B,j,1,8"
    assert read(rows).to_matrix().toarray().tolist() == [[3, 0], [9, 1]]


def test_a_log_with_each_game_from_both_sides_keeps_its_margins():
    data = read("team,opponent,team_score,opponent_score / A,B,3,1 / B,A,1,3 / C,A,4,1 / A,C,1,4")
    assert (answers(data), data.margins.tolist()) == ("A>B C>A", [2, 3])


def test_a_model_that_meets_itself_leaves_the_others_their_names():
    headings = "model_a_id,model_a_title,model_b_id,model_b_title,winner"
    rows = "1,Elm,2,Oak,model_a / 2,Oak,2,Oak,model_a / 1,Elm,2,Oak,model_b"
    assert answers(read(f"{headings} / {rows}")) == "Elm>Oak Oak>Elm"


def test_a_word_for_ties_is_refused_for_ballots(tmp_path):
    (tmp_path / "a.blt").write_text('2 1\n3 1 2 0\n0\n"A"\n"B"\n"Title"\n')
    assert pf.read(tmp_path / "a.blt").n_assessors == 3
    with pytest.raises(ValueError, match="tables"):
        pf.read(tmp_path / "a.blt", tie="draw")

"""Choices as people's tools write them."""

from pathlib import Path

import pytest

import preflearn as pf

CASES = Path(__file__).parents[2] / "cases"
DESIGN = "Version,Set,Item1,Item2,Item3\n1,1,1,2,4\n1,2,5,3,1\n2,1,2,5,3\n2,2,4,1,2\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_text(text)
        return pf.read(tmp_path / "data.csv", **options)

    return read


def told(data):
    """Each task as its items, with + for the best and - for the worst."""
    table = data.to_table()
    marks = table["best"].map({True: "+", False: ""})
    marks = marks.mask(table["worst"], "-") if "worst" in table else marks
    keys = [table[name] for name in ("assessor", "task") if name in table]
    return (table["item"].astype(str) + marks).groupby(keys, sort=False).agg(" ".join).tolist()


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("value", ["1", "0", "-1"]),
        ("answer", ["Most important", "", "Least important"]),
        ("best,worst", ["TRUE,FALSE", "FALSE,FALSE", "FALSE,TRUE"]),
        ("best,worst", ["tea,milk"] * 3),
    ],
)
def test_a_row_for_each_item(read, heading, cells):
    rows = [
        f"{person},{task},{item},{cell},north"
        for person, task in [(1, 1), (1, 2), (2, 1)]
        for item, cell in zip(["tea", "cola", "milk"], cells, strict=True)
    ]
    data = read("\n".join([f"respondent,set,item,{heading},region", *rows]))
    assert told(data) == ["tea+ cola milk-"] * 3
    assert data.n_assessors == 2
    assert data.covariates["region"].tolist() == ["north"] * 3


def test_the_numbers_of_the_alternatives_are_no_attribute():
    data = pf.read(Path(__file__).parent / "cases" / "choices_long.csv")
    assert list(data.items) == ["price"]
    assert (data.lengths.tolist(), data.best.tolist()) == ([3, 3], [0, 1])


def test_named_alternatives_have_utilities_of_their_own(read):
    long = "case,mode,chosen,time,weight\n1,bus,1,30,2\n1,car,0,20,5\n2,bus,0,45,3\n2,car,1,10,1"
    data = read(long)
    assert list(data.items) == ["mode: bus", "mode: car", "time", "weight"]
    assert data.weights is None
    wide = read("choice,time.bus,time.car,weight.bus,weight.car\nbus,30,20,2,5\ncar,45,10,3,1")
    assert (wide.design() != data.design()).nnz == 0
    assert wide.best.tolist() == data.best.tolist()


@pytest.mark.parametrize("responses", ["010001", "200300", "222333"])
def test_sawtooth_s_levels_and_its_none(read, responses):
    rows = ["7,1,1,1,2", "7,1,2,2,1", "7,1,3,0,0", "7,2,1,3,1", "7,2,2,1,2", "7,2,3,0,0"]
    text = "\n".join(map(",".join, zip(rows, responses, strict=True)))
    data = read("sys_RespNum,Task,Concept,Brand,Price,Response\n" + text)
    levels = ["Brand: 1", "Brand: 2", "Brand: 3", "Price: 1", "Price: 2"]
    assert list(data.items) == [*levels, "none"]
    assert data.best.tolist() == [1, 2]


def test_codes_of_levels_can_be_named(read):
    text = "id,task,size,price,choice\n1,1,1,10,1\n1,1,2,20,0\n1,2,3,10,0\n1,2,1,30,1\n"
    assert list(read(text).items) == ["size: 1", "size: 2", "size: 3", "price"]
    assert list(read(text, categories="none").items) == ["size", "price"]
    assert read(text, categories="price").items[-1] == "price: 30"


@pytest.mark.parametrize("regions", [["North"] + ["north"] * 59, ["north", ""] * 30])
def test_a_person_s_column_with_slips_or_gaps_is_no_attribute(read, regions):
    rows = [f"{n // 20},{n // 2},{n % 7},{n % 2},{region}" for n, region in enumerate(regions)]
    assert list(read("\n".join(["id,task,price,choice,region", *rows])).items) == ["price"]


def test_amounts_with_units_are_no_category(read):
    rows = [f"1,{n // 2},{n} kg,{n % 3},{n % 2}" for n in range(60)]
    with pytest.raises(pf.DataError, match="Row 1, column 'load': '0 kg' is text"):
        read("\n".join(["id,task,load,price,choice", *rows]))


def test_a_rating_of_the_same_profiles_is_no_attribute(read):
    text = "id,task,job,age,rating,chosen\n1,1,cook,30,6,1\n1,1,vet,40,2,0\n1,2,vet,30,7,1\n"
    assert [each.name for each in read(text + "1,2,cook,50,3,0").attributes] == ["job", "age"]


def test_a_task_without_a_choice_names_its_rows_and_the_ways_on(read):
    rows = ["1,1,a,1", "1,1,b,0", "1,2,a,0", "1,2,c,0", "2,1,b,1", "2,1,c,0"]
    text = "\n".join(["respondent,task,item,chosen", *rows])
    with pytest.raises(pf.DataError, match=r"(?s)Rows 3 and 4: nothing.*skip_invalid.*or_none"):
        read(text)
    assert told(read(text, skip_invalid=True)) == ["a+ b", "b+ c"]
    assert told(read(text, or_none=True)) == ["a+ b none", "a c none+", "b+ c none"]


def test_wide_sets_are_choices_if_asked(read):
    assert isinstance(pf.read(CASES / "maxdiff_cycle.csv"), pf.Rankings)
    data = pf.read(CASES / "maxdiff_cycle.csv", "choices")
    assert told(data)[:2] == ["tea+ coffee juice-", "tea- coffee+ water"]
    assert told(read("option_a,option_b,option_c,chosen\nx,y,z,B\nz,w,x,C")) == ["x y+ z", "z w x+"]
    assert told(read("item1,item2,item3,chosen,count\nx,y,z,y,2")) == ["x y+ z"] * 2


def qualtrics(names, texts, *rows):
    ids = ['"{""ImportId"":""x""}"'] * len(names.split(","))
    return "\n".join([names, texts, ",".join(ids), *rows])


def test_qualtrics_grids_with_a_display_order(read):
    names = "ResponseId,Q1_1,Q1_2,Q1_3,Q1_4,Q2_1,Q2_2,Q2_3,Q2_4,Q1_DO,Q2_DO"
    items = [f"Most and least? - {item}" for item in "wxyz"]
    texts = ",".join(["Response ID", *items, *items, "Display Order", "Display Order"])
    text = qualtrics(names, texts, "R_1,2,,,1,,1,2,,4|1|2,2|3|4", "R_2,,,2,1,,,,,1|3|4,")
    with pytest.raises(pf.DataError, match="does not say which"):
        read(text)
    assert told(read(text, better="higher")) == ["w+ x z-", "x- y+ z", "w y+ z-"]


def test_qualtrics_s_own_maxdiff(read):
    places = [(task, place) for task in (1, 2) for place in (1, 2, 3)]
    answers = [f"C{task}_{place}" for task, place in places]
    shown = [f"{task}.{place}_MAXDIFF" for task, place in places]
    names = ",".join(["ResponseId", *answers, "vers_MAXDIFF", *shown])
    row = "R_1,Most likely,,Least likely,,Least likely,Most likely,7,x,y,z,w,x,y"
    data = read(qualtrics(names, names.replace("ResponseId", "Response ID"), row))
    assert told(data) == ["x+ y z-", "w x- y+"]


def test_answers_are_joined_with_their_design(read, tmp_path):
    (tmp_path / "design.csv").write_text(DESIGN)
    text = "sys_RespNum,sys_MaxDiffVersion_M,M_1_b,M_1_w,M_2_b,M_2_w\n8,2,5,2,4,1\n9,1,4,1,,\n"
    with pytest.raises(pf.DataError, match="design="):
        read(text)
    data = read(text, design=tmp_path / "design.csv")
    assert told(data) == ["2- 5+ 3", "4+ 1- 2", "1- 2 4+"]
    with pytest.raises(pf.DataError, match="Row 2, column 'M_1_b': '5' is not one of the items"):
        read(text.replace("9,1,4", "9,1,5"), design=tmp_path / "design.csv")


def test_real_files(shared):
    folder = shared / "data" / "choices"
    assert len(pf.read(folder / "electricity.csv").attributes) == 6
    assert pf.read(folder / "issues_best_worst.csv").n_assessors == 350
    pizzas = pf.read(folder / "qualtrics_pizza_maxdiff.csv", better="higher")
    assert told(pizzas)[0] == "Margherita+ Arugula Marinara Pepperoni- Potato and truffle oil"

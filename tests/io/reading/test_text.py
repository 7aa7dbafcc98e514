"""Bytes become the text that was written, or are refused."""

import io
import json
from pathlib import Path

import pytest

import preflearn as pf
from preflearn.io.answers import Answer, AnswerFile, read_items
from preflearn.io.reading.names import read_names

CASES = Path(__file__).parent / "cases"
LABELS = ["€5 voucher", "Brand™", "≤ 5 km", "“Tea” – it’s hot", "Café", "抹茶", "🍵"]
FORMATS = {
    "csv": lambda label: f"winner,loser\n{label},B\n",
    "json": lambda label: json.dumps({"winner": label, "loser": "B"}, ensure_ascii=False),
    "soc": lambda label: f"# ALTERNATIVE NAME 1: {label}\n# ALTERNATIVE NAME 2: B\n1: 1,2\n",
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_labels_survive(suffix, encoding, tmp_path):
    for label in LABELS:
        if label.encode(encoding, "ignore").decode(encoding) == label:
            (tmp_path / f"a.{suffix}").write_text(FORMATS[suffix](label), encoding)
            assert list(pf.read(tmp_path / f"a.{suffix}").items) == [label, "B"]


@pytest.mark.parametrize("label", LABELS)
def test_side_files(label, tmp_path):
    (tmp_path / "items.txt").write_text(f"{label}\nB\n", "utf-8")
    assert read_items(str(tmp_path / "items.txt"), None) == [label, "B"]
    (tmp_path / "names.csv").write_text(f"id,title\n1,{label}\n2,B\n", "utf-8")
    assert read_names(str(tmp_path / "names.csv"))["1"] == label
    (tmp_path / "answers.csv").write_text(f"winner,loser,tie\n{label},B,false\n", "utf-8")
    assert AnswerFile(tmp_path / "answers.csv").rows == [Answer(label, "B", False)]


@pytest.mark.parametrize("encoding", [None, "cp1252"])
@pytest.mark.parametrize("label", [*LABELS, "Ã©"])
def test_text_is_not_decoded_again(label, encoding):
    text = io.StringIO("\ufeff" + FORMATS["csv"](label))
    assert list(pf.read(text, encoding=encoding).items) == [label, "B"]


def test_two_weeks_share_their_items():
    first, second = (pf.read(CASES / f"utf8_week{week}.csv") for week in (1, 2))
    assert "€5 voucher" in set(first.items) & set(second.items)


@pytest.mark.parametrize("opening", ["", '<?xml version="1.0" encoding="shift_jis"?>\n\n'])
def test_another_encoding_is_never_guessed(opening, caplog):
    content = (opening + "winner,loser\n" + "緑茶、抹茶,コーヒー\n" * 20).encode("shift_jis")
    with pytest.raises(pf.DataError, match="encoding="):
        pf.read(io.BytesIO(content))
    assert not caplog.records
    assert "コーヒー" in pf.read(io.BytesIO(content), encoding="shift_jis").items


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file(content):
    with pytest.raises(pf.DataError, match="the file is empty"):
        pf.read(io.BytesIO(content))


def test_nul_padding_is_no_part_of_a_label():
    content = b"winner,loser\n" + b"Tea,Juice\n" * 10 + b"Juice\0\0,Tea\0\n"
    assert list(pf.read(io.BytesIO(content)).items) == ["Tea", "Juice"]

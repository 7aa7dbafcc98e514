"""A cell far from a sheet's table costs no memory, and does not change the data."""

import io
import re
import struct
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

import preflearn as pf
from preflearn.io.reading.workbooks import xlsx as xlsx_format

CASES = Path(__file__).parent / "cases"
RANKS = [[1, 2, 3], [2, 1, 3], [1, 3, 2]]
TABLE = {(r, c): x for r, row in enumerate([list("ABC"), *RANKS]) for c, x in enumerate(row)}
LAST_ROW = 2**20 - 1
LAST_COLUMN = 2**14 - 1


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return io.BytesIO(content.getvalue())


def xlsx(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for name in sheets:
            book.add_worksheet(name).write_row(0, 0, ["A"])
    with zipfile.ZipFile(content) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for number, cells in enumerate(sheets.values(), 1):
        rows = {}
        for (row, column), value in sorted(cells.items()):
            name = xlsxwriter.utility.xl_rowcol_to_cell(row, column)
            cell = f'<c t="inlineStr" r="{name}"><is><t>{value}</t></is></c>'
            rows.setdefault(row, []).append(cell)
        data = "".join(f'<row r="{row + 1}">{"".join(rows[row])}</row>' for row in rows)
        path = f"xl/worksheets/sheet{number}.xml"
        members[path] = re.sub(rb"<row .*</row>", data.encode(), members[path])
    return zipped(members)


def ods(**sheets):
    def table(name, cells):
        xml = f'<table:table table:name="{name}">'
        next_row = 0
        for row in sorted({row for row, _ in cells}):
            if row > next_row:
                xml += f'<table:table-row table:number-rows-repeated="{row - next_row}">'
                xml += "<table:table-cell/></table:table-row>"
            xml += "<table:table-row>"
            next_column = 0
            for column in sorted(column for other, column in cells if other == row):
                if gap := column - next_column:
                    xml += f'<table:table-cell table:number-columns-repeated="{gap}"/>'
                xml += '<table:table-cell office:value-type="string">'
                xml += f"<text:p>{cells[row, column]}</text:p></table:table-cell>"
                next_column = column + 1
            xml += "</table:table-row>"
            next_row = row + 1
        return xml + "</table:table>"

    tables = "".join(table(name, cells) for name, cells in sheets.items())
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content>{tables}</office:document-content>",
        }
    )


def xlsb(**sheets):
    def record(kind, body=b""):
        kind = bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128])
        return kind + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(str(value))) + str(value).encode("utf-16-le")

    members = {"[Content_Types].xml": "<Types/>"}
    book = links = b""
    for number, (name, cells) in enumerate(sheets.items()):
        book += record(156, bytes(8) + text(f"rId{number}") + text(name))
        links += b'<Relationship Id="rId%d" Target="worksheets/s%d.bin"/>' % (number, number)
        sheet = record(148, bytes(16)) + record(145)
        for (row, column), value in sorted(cells.items()):
            sheet += record(0, struct.pack("<I", row))
            sheet += record(6, struct.pack("<II", column, 0) + text(value))
        members[f"xl/worksheets/s{number}.bin"] = sheet + record(146) + record(130)
    members["xl/workbook.bin"] = book + record(144) + record(132)
    members["xl/_rels/workbook.bin.rels"] = b"<Relationships>%b</Relationships>" % links
    members["_rels/.rels"] = (
        '<Relationships><Relationship Id="rId1" Target="xl/workbook.bin" Type="http://schemas.'
        'openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>'
    )
    return zipped(members)


def check(data, far_cells):
    assert data.to_table().to_numpy().tolist() == RANKS
    notes = [note for note in data.notes if "far from" in note]
    assert notes == [f"Left out what lies alone, far from the table: {x}." for x in far_cells]


@pytest.fixture(params=[xlsx, ods, xlsb])
def workbook(request):
    return request.param


@pytest.mark.parametrize(
    ("suffix", "cell"), [("xlsx", "'Z1048576'"), ("xls", "'Z5000', 'IV65536'")]
)
def test_saved_files(suffix, cell):
    check(pf.read(CASES / f"stray_cell.{suffix}"), [cell])


@pytest.mark.parametrize(
    ("places", "names"),
    [
        ([(LAST_ROW, LAST_COLUMN)], "'XFD1048576'"),
        ([(LAST_ROW, 0)], "'A1048576'"),
        ([(500, 3)], "'D501'"),
        ([(1, LAST_COLUMN), (LAST_ROW, 1)], "'XFD2', 'B1048576'"),
    ],
)
def test_lone_cells_are_left_out(workbook, places, names):
    check(pf.read(workbook(Data=TABLE | dict.fromkeys(places, "x"))), [names])


def test_a_lone_cell_before_the_table(workbook):
    moved = {(row + 500, column + 50): value for (row, column), value in TABLE.items()}
    check(pf.read(workbook(Data=moved | {(501, 0): "x"})), ["'A502'"])


def test_far_cells_on_another_sheet(workbook):
    notes = {(0, 0): "Read me", (LAST_ROW, LAST_COLUMN): "x"}
    check(pf.read(workbook(Notes=notes, Data=TABLE)), [])


def test_rows_below_a_gap_are_data(workbook):
    data = pf.read(workbook(Data=TABLE | {(1000, 0): 3, (1000, 1): 2, (1000, 2): 1}))
    assert data.row_numbers.tolist() == [1, 2, 3, 1000]


def test_a_second_table_far_away_is_refused_only_on_the_sheet_that_is_read(workbook):
    corner = {(LAST_ROW - row, LAST_COLUMN - column): 1 for row in (0, 1) for column in (0, 1)}
    with pytest.raises(pf.DataError, match="far from its table: 'XFC1048575'"):
        pf.read(workbook(Data=TABLE | corner))
    check(pf.read(workbook(Old=TABLE | corner, Data=TABLE), sheet="Data"), [])


def test_a_large_sheet_is_searched_unless_it_is_compact(monkeypatch):
    monkeypatch.setattr(xlsx_format, "_LARGE_SHEET_BYTES", 0)
    check(pf.read(xlsx(Data=TABLE)), [])
    check(pf.read(xlsx(Data=TABLE | {(200, 0): "x"})), ["'A201'"])
    check(pf.read(xlsx(Data=TABLE | {(1, 36): "x"})), ["'AK2'"])

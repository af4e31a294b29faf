import csv
from pathlib import PurePath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from microcalc.datasets.tables import read_table, write_table
from microcalc.errors import MicrocalcError

texts = st.text(st.sampled_from("=+-@'\"./ \t\r\n,;|01e%é") | st.characters(codec="utf-8"))


@given(st.lists(st.tuples(texts, texts), max_size=5))
@example([("=1.png", "'=1"), ("./=1.png", "'tis"), ("007", " a "), ("/a ", "''"), ("image", "")])
def test_any_text_reads_back_as_written(tmp_path_factory, rows):
    rows = [(image, note) for image, note in rows if image]
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    write_table(path, ["image", "note"], rows)
    assert [(row["image"], row["note"]) for row in read_table(path, ["image"])] == rows


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "007", "1e5", "3-4", "MAR1", "TRUE", "9" * 16]
)
def test_fragile_text_is_guarded_and_an_image_stays_a_path(tmp_path, text):
    write_table(tmp_path / "t.csv", ["image", "note"], [(text, text)])
    _, (image, note) = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert (image, note) == (f"./{text}", f"'{text}")
    assert PurePath(image).name == text


def test_numbers_and_ordinary_text_are_written_plainly(tmp_path):
    write_table(tmp_path / "t.csv", [*"abcde"], [(-1.5, None, "12", "mdb1.pgm", "x;=1")])
    assert (tmp_path / "t.csv").read_text() == 'a,b,c,d,e\n-1.5,,12,mdb1.pgm,"x;=1"\n'


def test_a_write_that_fails_keeps_the_old_table(tmp_path):
    write_table(tmp_path / "t.csv", ["a"], [[1]])
    with pytest.raises(ZeroDivisionError):
        write_table(tmp_path / "t.csv", ["a"], ([1 / n] for n in (1, 0)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a\n1\n"]


@pytest.mark.parametrize(
    ("table", "value"),
    [("a;b\n1,234;", 1.234), ("a,b\n1.234,", 1.234), ('a,b\n"0,2",', 0.2), ("a;b\n0.125;", 0.125)],
)
def test_decimal_marks(tmp_path, table, value):
    (tmp_path / "t.csv").write_text(table)
    assert [row.number("a") for row in read_table(tmp_path / "t.csv", ["a"])] == [value]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"a;b\n1.234;", "line 2: a '1.234' could be thousands"),
        (b'a,b\n"1,234",', "line 2: a '1,234' could be thousands"),
        (b"a,b\nnan,", "line 2: a must be a plain number"),
        (b'Title\n\na,b\n1,"two\nlines"\n\nx,', "line 7: a must be a plain number"),
        (b"a,b\n0,2,x", "line 2: 3 cells under 2 columns"),
        (b'a,b\n1,"open\n2,x\n', "line 2: .*quotes"),
        (b"a,b,A\n1,2,3", "two columns are named a"),
        (b"b,c\n1,2", "no column named a"),
        (b"", "no column named a"),
        ("a,b\n1,é".encode("cp1252"), "not UTF-8"),
        ("a,b\n1,2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_table_names_its_fault(tmp_path, table, message):
    (tmp_path / "t.csv").write_bytes(table)
    with pytest.raises(MicrocalcError, match=message):
        [row.number("a") for row in read_table(tmp_path / "t.csv", ["a"])]

import subprocess
import sys
from dataclasses import replace

import pytest

from microcalc.datasets import Input, read_inputs, read_truth, write_truth
from microcalc.errors import MicrocalcError
from microcalc.records import Case, Circle, Remark, TrueCalcification

HEADER = "image,patient,spacing_mm,kind,x_px,y_px,radius_px,density\n"
TABLE = f"""{HEADER}\
x/é.png,1,0.2,cluster,10.5,20,3,dense
b.png,1,0.2,normal,,,,fatty
x/é.png,1,0.2,cluster,30,40,5,dense
b.png,1,0.2,rejected,7,8,2,fatty
=c.png,007,,rejected,1,2,3,
"""


@pytest.fixture
def cases(tmp_path):
    circles = Circle(10.5, 20, 3), Circle(30, 40, 5)
    return [
        Case(tmp_path / "x/é.png", "cluster", "1", 0.2, circles, (), {"density": "dense"}),
        Case(tmp_path / "b.png", "normal", "1", 0.2, (), (Circle(7, 8, 2),), {"density": "fatty"}),
        Case(tmp_path / "=c.png", "partial", "007", None, (), (Circle(1, 2, 3),), {"density": ""}),
    ]


SAVED = {
    "clean": TABLE,
    "decimal commas": TABLE.replace(",", ";").replace("0.", "0,"),
    "tabs": TABLE.replace(",", "\t"),
    "byte-order mark": "\ufeff" + TABLE,
    "Windows": TABLE.replace("\n", "\r\n").replace("/", "\\"),
    "letter case": TABLE.replace(HEADER, HEADER.upper()).replace("cluster", "Cluster"),
    "spaces": TABLE.replace(",", " , ").replace("_", " "),
    "blank rows": "\n" + TABLE.replace("\n", "\n,,,,\n\n"),
    "title": "Truth, second reading;;\n\n" + TABLE,
    "empty columns": TABLE.replace("\n", ",,\n"),
    "pasted twice": TABLE + TABLE,
    "total": TABLE + "Total,,0.8,,48.5,70,13,\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, cases, how):
    (tmp_path / "t.csv").write_bytes(SAVED[how].encode())
    assert read_truth(tmp_path / "t.csv") == cases


def test_cases_read_back_from_another_folder(tmp_path, cases):
    (tmp_path / "deep/real").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep/real")
    write_truth(cases, tmp_path / "link/t.csv")
    assert read_truth(tmp_path / "link/t.csv") == cases


def test_inputs_have_one_entry_per_image(tmp_path, cases):
    (tmp_path / "t.csv").write_text(TABLE)
    assert read_inputs(tmp_path / "t.csv") == [
        Input(c.image, override_spacing_mm=c.spacing_mm, patient=c.patient, listed_as=(name,))
        for c, name in zip(cases, ["x/é.png", "b.png", "=c.png"], strict=True)
    ]
    (tmp_path / "t.csv").write_text("Image\na b.png\nTOTAL:\n")
    assert read_inputs(tmp_path / "t.csv") == [Input(tmp_path / "a b.png", listed_as=("a b.png",))]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("d.png,1,0.2,clustre,1,2,3", "line 7: kind must be one of"),
        ("d.png,1,0.2,cluster,1,,3", "line 7: y_px is empty"),
        ("d.png,1,0.2,cluster,1,2,-3", "line 7: .*negative"),
        ("d.png,1,0,normal", "line 7: spacing_mm must be above 0"),
        ("d.png,1,0.2,normal,1,2,3", "line 7: a normal image has no position"),
        (",1,0.2,normal", "line 7: image is empty"),
        ("b.png,2,0.2,normal", "line 7: patient differs from line 3"),
        ("b.png,1,0.1,normal", "line 7: spacing_mm differs from line 3"),
        ("x/é.png,1,0.2,normal", "line 7: normal, but line 4 says cluster"),
    ],
)
def test_a_wrong_row_is_named_by_its_line(tmp_path, row, message):
    (tmp_path / "t.csv").write_text(TABLE + row)
    with pytest.raises(MicrocalcError, match=message):
        read_truth(tmp_path / "t.csv")


def test_a_table_says_which_images_are_negatives(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("image,kind,Invert\na,normal,TRUE\nb,normal,\nc,normal,0\nd,normal,yes\n")
    cases = read_truth(table)
    assert [(case.invert, case.extras) for case in cases] == [(n, {}) for n in (1, 0, 0, 1)]
    write_truth(cases, table)
    assert read_truth(table) == cases
    assert [each.invert for each in read_inputs(table)] == [True, False, False, True]
    table.write_text("image,invert\na,maybe\n")
    with pytest.raises(MicrocalcError, match="line 2: invert must be yes or no"):
        read_inputs(table)


def test_reading_and_measuring_load_nothing_heavy():
    code = "import sys, microcalc.datasets, microcalc.evaluation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "sklearn", "torch", "pydicom", "numba"} & set(loaded)


def test_unequal_pixel_sizes_are_never_made_square(tmp_path):
    table = tmp_path / "t.csv"
    header = "image,kind,spacing_mm,spacing_y_mm\n"
    table.write_text(header + "a,normal,0.1,0.1\nb,normal,0.1,\nc,normal,,\nd,normal,0.1,0.2\n")
    sizes = [each.override_spacing_mm for each in read_inputs(table)]
    assert sizes == [0.1, 0.1, None, (0.2, 0.1)]
    with pytest.raises(MicrocalcError, match=r"line 5: .* unequal pixel sizes"):
        read_truth(table)
    table.write_text(header + "a,normal,,0.2\n")
    with pytest.raises(MicrocalcError, match="line 2: spacing_y_mm needs spacing_mm"):
        read_inputs(table)


def test_remarks_stay_with_their_circles_and_a_users_own_columns_with_the_image(tmp_path):
    here, there = Circle(1, 2, 3), Circle(40, 5, 6)
    remarks = {here: Remark("artery", "=benign", 'a "row", of 3')}
    case = Case(tmp_path / "a.png", "cluster", "", None, (here, there), (here,), {"label": "mine"})
    cases = [
        replace(case, remarks=remarks),
        Case(tmp_path / "b.png", "normal", extras={"label": ""}),
    ]
    write_truth(cases, tmp_path / "t.csv")
    assert read_truth(tmp_path / "t.csv") == cases


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("rejected,1,2,3,vein,", "one of artery, coarse, artefact, nothing, not 'vein'"),
        ("cluster,1,2,3,Artery,", "only a rejected mark has a reason"),
        ("normal,,,,,benign", "only a cluster has"),
    ],
)
def test_a_remark_that_cannot_hold_is_refused(tmp_path, cells, cause):
    header = "image,kind,x_px,y_px,radius_px,rejected_as,cluster_label"
    (tmp_path / "t.csv").write_text(f"{header}\na.png,{cells}\n")
    with pytest.raises(MicrocalcError, match=f"line 2: .*{cause}"):
        read_truth(tmp_path / "t.csv")


def test_single_calcifications_and_cells_that_differ_within_an_image(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text(
        "image,kind,x_px,y_px,radius_px,outline,severity,density\n"
        "a,cluster,1,2,3,,B,dense\na,cluster,40,5,6,,M,\na,rejected,9,9,1,,,\n"
        'a,calcification,1,2,,"[[0,0],[3,0],[0,4.5]]",,\nb,Calcification,7,8,2,,,\n'
    )
    for _ in "as typed", "as written":
        first, second = read_truth(table)
        assert first.extras == {"severity": "B | M", "density": "dense"}
        assert [first.extras_at(each) for each in (*first.clusters, *first.calcifications)] == [
            {"severity": severity, "density": "dense"} for severity in ("B", "M", "")
        ]
        assert first.calcifications == (TrueCalcification(1, 2, 0, ((0, 0), (3, 0), (0, 4.5))),)
        assert (second.kind, second.calcifications) == ("partial", (TrueCalcification(7, 8, 2),))
        write_truth([first, second], table)


@pytest.mark.parametrize("outline", ["round", "[[1,2],[3,4]]", "[1,2,3]", "[[1,2],[3,4],[NaN,1]]"])
def test_an_outline_is_checked_only_beside_calcifications(tmp_path, outline):
    table = tmp_path / "t.csv"
    table.write_text(f'image,kind,x_px,y_px,outline\na,other,,,"{outline}"\n')
    assert read_truth(table)[0].extras == {"outline": outline}
    table.write_text(f'image,kind,x_px,y_px,outline\na,calcification,1,2,"{outline}"\n')
    with pytest.raises(MicrocalcError, match="line 2: outline must be three or more corners"):
        read_truth(table)

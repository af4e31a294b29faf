import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microcalc import MicrocalcError
from microcalc.datasets import gather, read_truth
from microcalc.datasets.names import spell, unspell


@pytest.fixture
def folder(tmp_path):
    for name in "a/x.png", "a/Info.txt", "b/deep/x.png":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path.resolve()


def test_names_are_relative_to_the_folder_that_holds_every_input(folder):
    assert list(gather([folder / "b"])[1]) == ["deep/x.png"]
    assert list(gather([folder / "a/x.png"])[1]) == ["x.png"]
    root, inputs = gather([folder / "b", folder / "a"])
    assert (root, list(inputs)) == (folder, ["a/x.png", "b/deep/x.png"])


def test_a_link_is_an_input_of_its_own_but_a_linked_folder_is_the_same_folder(folder):
    (folder / "a/y.png").symlink_to("x.png")
    (folder / "alias").symlink_to("a")
    assert list(gather([folder / "a", folder / "alias"])[1]) == ["x.png", "y.png"]


def test_an_image_named_twice_keeps_what_the_table_says(folder):
    (folder / "b/list.CSV").write_text("image,spacing_mm,patient\n../a/x.png,0.1,ann\n")
    item = gather([folder / "b/list.CSV", folder], 0.2)[1]["a/x.png"]
    assert (item.spacing_mm, item.override_spacing_mm, item.patient) == (0.2, 0.1, "ann")
    (folder / "other.csv").write_text("image,spacing_mm\na/x.png,0.05\n")
    with pytest.raises(MicrocalcError, match="disagree"):
        gather([folder / "b/list.CSV", folder / "other.csv"])


def test_a_mistyped_input_is_a_wrong_call(folder):
    with pytest.raises(MicrocalcError, match="does not exist"):
        gather([folder / "a", folder / "c"])


def test_a_table_sets_the_root_only_if_it_lies_above_its_images(folder):
    (folder / "above.csv").write_text("image\nb/deep/x.png\n")
    (folder / "a/beside.csv").write_text("image\n../b/deep/x.png\n")
    assert list(gather([folder / "above.csv"])[1]) == ["b/deep/x.png"]
    assert list(gather([folder / "a/beside.csv"])[1]) == ["x.png"]


@pytest.mark.parametrize("heading", ["spacing (mm)", "pixel_spacing", "Spacing", "Pixel size [mm]"])
def test_a_tables_pixel_size_is_read_under_its_usual_headings(folder, heading):
    (folder / "list.tsv").write_text(f"image\tkind\t{heading}\na/x.png\tnormal\t0.07\n")
    assert gather([folder / "list.tsv"], 0.2)[1]["a/x.png"].override_spacing_mm == 0.07
    assert read_truth(folder / "list.tsv")[0].spacing_mm == 0.07


@pytest.mark.parametrize("heading", ["spacing (µm)", "PixelSpacing", "pixel_size", "mm/px"])
def test_the_option_never_stands_in_for_what_may_be_a_pixel_size(folder, heading):
    table = folder / "list.csv"
    table.write_text(f"image,{heading}\na/x.png,70\n", encoding="utf-8")
    with pytest.raises(MicrocalcError, match=r"has a column .* head it spacing_mm"):
        gather([table], 0.2)
    assert gather([table])[1]["a/x.png"].override_spacing_mm is None


def test_of_two_pixel_size_columns_only_spacing_mm_is_sure(folder):
    table = folder / "list.csv"
    table.write_text("image,spacing,spacing_mm\na/x.png,70,0.07\n")
    assert gather([table], 0.2)[1]["a/x.png"].override_spacing_mm == 0.07
    table.write_text("image,spacing,pixel_spacing\na/x.png,70,0.07\n")
    with pytest.raises(MicrocalcError, match="spacing and pixel_spacing both give"):
        gather([table])


def test_a_file_keeps_each_of_its_spellings_once(folder):
    (folder / "list.csv").write_text("image\na/x.png\n./a/x.png\na/x.png\n")
    (folder / "a/list.csv").write_text("image\nx.png\n")
    (item,) = gather([folder / "list.csv", folder / "a/list.csv"] * 2)[1].values()
    assert item.listed_as == ("a/x.png", "./a/x.png", "x.png")


@given(st.lists(st.sampled_from([b"\\", b"x", b"e9", b"5c", b"\xe9", b"\xc3", b"\xa9", b"a"])))
def test_any_file_name_is_spelt_as_text_that_gives_it_back(parts):
    name = os.fsdecode(b"".join(parts))
    assert unspell(spell(name).encode().decode()) == name

import pytest

from microcalc import MicrocalcError
from microcalc.results import gather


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

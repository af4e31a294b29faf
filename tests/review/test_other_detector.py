"""Another detector's tables as the folder under review."""

import pytest

from microcalc.errors import MicrocalcError
from microcalc.readers import read
from microcalc.review.folder import Folder


@pytest.fixture
def theirs(scan, tmp_path):
    for n, name in enumerate("abc"):
        scan(f"{name}.png", n)
    folder = tmp_path / "theirs"
    folder.mkdir()
    statuses = "a.png,analysed\nb.png,analysed\nc.png,failed\ngone.png,analysed\n"
    (folder / "images.csv").write_text(f"image,status\n{statuses}")
    (folder / "clusters.csv").write_text("image,x_px,y_px,score\na.png,5,6,70\nb.png,900,6,20\n")
    return folder


def entries(*arguments):
    with Folder.open(*arguments) as opened:
        return opened.record.all_entries()


def test_what_cannot_be_reviewed_is_listed_with_its_cause(theirs, tmp_path):
    a, b, c, gone = entries(theirs, tmp_path / "images", 0.1)
    assert [each.status for each in (a, b, c, gone)] == ["analysed", "refused", "failed", "refused"]
    assert "(900, 6) is outside" in b.reason
    assert sorted(path.name for path in theirs.iterdir()) == ["clusters.csv", "images.csv"]
    with pytest.raises(MicrocalcError, match="with --images"):
        entries(theirs)


def test_a_table_says_where_the_images_are_and_changes_are_noticed(theirs, scan, tmp_path):
    table = tmp_path / "list.csv"
    table.write_text("image,spacing_mm,patient\nimages/a.png,0.07,x\n")
    assert (0.07, 0.07) in [each.facts.spacing for each in entries(theirs, table)]
    path = scan("a.png", 9)
    (a,) = (each for each in entries(theirs, table) if each.status == "analysed")
    assert a.facts.pixel_hash == read(path, 0.07).pixel_hash

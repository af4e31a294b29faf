"""No mammogram in a folder is passed over in silence, and no stray file is an input."""

import os

from readers import files
from readers.files import FORMS, dicom, tissue

from microcalc.readers import find_images, read_header


def names(folder):
    return [path.relative_to(folder).as_posix() for path in find_images(folder)]


def test_images_are_found_by_content(tmp_path):
    for name, (write, bits) in FORMS.items():
        write(tmp_path / f"{name}.txt", tissue(bits))
    assert names(tmp_path) == sorted(f"{name}.txt" for name in FORMS)


def test_odd_names_and_equal_names(tmp_path):
    expected = [".hidden/a.dcm", "a b/É.DCM", "a b/IM1", "c/IM1"]
    for name in expected:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        dicom(tmp_path / name)
    assert sorted(names(tmp_path)) == sorted(expected)


def test_a_broken_file_that_is_named_like_an_image_is_an_input(tmp_path):
    for name in ("a.dcm", "b.PNG", "IM0001", "1.2.840.5"):
        (tmp_path / name).touch()
    for name in ("c.tif", "d.bmp", "e.dcm.gz", "f.gif", "IM3", "1.2.840.6"):
        (tmp_path / name).write_text("no image")
    (tmp_path / "IM0002").write_bytes(bytes(100))
    assert len(names(tmp_path)) == 11
    assert all(read_header(path, 0.1).refusal for path in find_images(tmp_path))


def test_stray_files_are_not_inputs(tmp_path):
    dicom(tmp_path / "DICOMDIR", PixelData=None)
    files.pgm(tmp_path / "a.pgm", tissue())
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1" + bytes(200))
    (tmp_path / "._a.pgm").write_bytes(b"\0\5\x16\7")
    (tmp_path / "LOCKFILE").touch()
    os.mkfifo(tmp_path / "pipe")
    for name in ("Info.txt", "a.dcm.json", "notes2", "truth.csv"):
        (tmp_path / name).write_text("P2 is the second patient")
    assert names(tmp_path) == ["a.pgm"]


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    root, elsewhere = tmp_path / "root", tmp_path / "elsewhere"
    root.mkdir(), elsewhere.mkdir()
    (root / "file").symlink_to(dicom(elsewhere / "a"))
    (root / "folder").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(root)
    (root / "unmounted").symlink_to(tmp_path / "gone")
    (root / "itself").symlink_to(root / "itself")
    assert names(root) == ["file", "folder/a", "itself", "unmounted"]
    assert "cannot be opened" in read_header(root / "unmounted").refusal


def test_what_may_not_be_read_is_reported(tmp_path, monkeypatch):
    (tmp_path / "folder").mkdir(mode=0)
    dicom(tmp_path / "scan").chmod(0)
    tmp_path.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may read anything.
    try:
        reasons = {str(path): read_header(path).refusal for path in find_images(".")}
    finally:
        os.seteuid(user)
        (tmp_path / "folder").rmdir()
    assert reasons == dict.fromkeys(["folder", "scan"], "cannot be opened: Permission denied")

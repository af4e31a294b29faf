"""The `inspect` command."""

import csv

from readers import files
from readers.files import FOR_PROCESSING, PATIENT, dicom, tissue


def test_a_folder_is_tabulated(command, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    dicom(folder / "raw", **FOR_PROCESSING, ImagerPixelSpacing=[0.1, 0.15], ViewPosition="CCID")
    dicom(folder / "=ct\x1b.dcm", Modality="CT", Manufacturer="=1+1")
    files.png(folder / "scan.png", tissue())
    (folder / "Info.txt").write_text("stray")

    run = command("inspect", folder, "--csv", tmp_path / "out.csv")
    assert run.returncode == 1
    assert run.stderr.startswith("1 ready, 2 refused.")
    assert [" ".join(line.split()) for line in run.stdout.splitlines()] == [
        "image status vendor kind view size spacing_mm reason",
        r"'=ct\x1b.dcm' refused =1+1 other L CC 101 x 120 a CT image, not a mammogram",
        "raw ready Acme digital, raw L CC, implant displaced 101 x 120 0.15 x 0.1",
        "scan.png refused unknown 101 x 120 "
        "the file has no pixel size; pass --spacing-mm (in Python, spacing_mm)",
    ]
    saved = (tmp_path / "out.csv").read_text()
    ct, raw, _ = csv.DictReader(saved.splitlines())
    assert (ct["image"], ct["vendor"]) == ("./=ct\x1b.dcm", "'=1+1")
    assert (raw["width_px"], raw["spacing_mm"], raw["raw"]) == ("101", "0.15", "1")
    assert raw["view_modifier"] == "implant displaced"
    assert PATIENT not in saved


def test_a_table_overrides_the_header_and_is_never_overwritten(command, tmp_path):
    dicom(tmp_path / "a.dcm", ImagerPixelSpacing=[200, 200])
    files.png(tmp_path / "b.png", tissue())
    table, rows = tmp_path / "list.csv", "image,spacing_mm\na.dcm,0.2\nb.png,\n"
    table.write_text(rows)
    run = command("inspect", table, "--spacing-mm", 0.15)
    assert run.returncode == 0
    assert [line.split()[-1] for line in run.stdout.splitlines()] == ["reason", "0.2", "0.15"]

    assert command("inspect", table, "--csv", table).returncode == 2
    assert table.read_text() == rows

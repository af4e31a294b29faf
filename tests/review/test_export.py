import codecs
import shutil

import pytest

from microcalc.datasets import read_truth
from microcalc.errors import MicrocalcError
from microcalc.evaluation import Protocol, evaluate
from microcalc.readers import read
from microcalc.records import Circle, Findings, Remark
from microcalc.results import Input, Outcome, Record, Run
from microcalc.review import Store, export_truth
from microcalc.review.decisions import Decision, Review

PLACE = Circle(12.25, 40.5, 30)


def decide(path, *verdicts, complete=False):
    decisions = tuple(Decision(verdict, PLACE) for verdict in verdicts)
    Store().change(read(path, 0.1).pixel_hash, lambda _: Review(decisions, complete))


def test_only_a_fully_reviewed_image_is_normal(scan, results, tmp_path):
    paths = [scan(f"={n}; é.png", n) for n in range(6)]
    decide(paths[0], complete=True)
    decide(paths[1], "rejected", complete=True)
    decide(paths[2], "rejected")
    decide(paths[3], "added")
    decide(paths[4])
    table = tmp_path / "images" / "truth.csv"
    export_truth(results({path: [] for path in paths}), table)
    cases = read_truth(table)
    assert [case.image for case in cases] == paths[:4]
    assert [(c.kind, c.clusters, c.rejected, c.extras["reviewed"]) for c in cases] == [
        ("normal", (), (), "fully"),
        ("normal", (), (PLACE,), "fully"),
        ("partial", (), (PLACE,), "partly"),
        ("cluster", (PLACE,), (), "partly"),
    ]
    assert {case.spacing_mm for case in cases} == {0.1}
    assert len({case.patient for case in cases}) == 4


def test_decisions_outlast_the_folder_but_not_the_pixels(scan, results, tmp_path):
    kept, replaced = scan("kept.png", 1), scan("replaced.png", 2)
    for path in kept, replaced:
        decide(path, "accepted")
    shutil.rmtree(results({kept: [], replaced: []}))
    folder = results({kept: [], scan("replaced.png", 3): []})
    assert [case.image for case in export_truth(folder, tmp_path / "t.csv").cases] == [kept]


def test_a_changed_or_missing_file_is_named_and_left_out(scan, results, command, tmp_path):
    paths = [scan(name, n) for n, name in enumerate(["kept.png", "changed.png", "gone.png"])]
    for path in paths:
        decide(path, "accepted")
    folder, table = results({path: [] for path in paths}), tmp_path / "truth.csv"
    scan("changed.png", read(paths[1], 0.1).pixels[:, ::-1])
    paths[2].unlink()
    exported = command("review", folder, "--export", table)
    assert exported.returncode == 1
    assert "changed.png has changed" in exported.stderr
    assert "gone.png can no longer be read" in exported.stderr

    paths[0].unlink()
    with pytest.raises(MicrocalcError, match="no reviewed image can be exported"):
        export_truth(folder, table)
    assert [case.image for case in read_truth(table)] == paths[:1]


def test_only_an_earlier_export_is_replaced(scan, results, tmp_path):
    path, table = scan("a.png", 1), tmp_path / "truth.csv"
    folder = results({path: []})
    with pytest.raises(MicrocalcError, match="no decision on any image"):
        export_truth(folder, table)
    for verdict, kind in ("rejected", "partial"), ("accepted", "cluster"):
        decide(path, verdict)
        export_truth(folder, table)
        assert read_truth(table)[0].kind == kind
    exported = table.read_text()
    for mine in (
        "image,kind\nmine.png,normal\n",
        exported + "mine.png,,,normal\n",
        exported.replace("\n", ",density\n"),
        exported + exported.splitlines()[1].replace("12.25", "99") + "\n",
        exported.replace("partly", "fully"),
        exported.splitlines()[0],
    ):
        table.write_text(mine)
        with pytest.raises(MicrocalcError, match="not an earlier export"):
            export_truth(folder, table)
        assert table.read_text() == mine
    table.write_text(exported, "utf-8-sig", newline="\r\n")  # As a spreadsheet saves it.
    decide(path, "rejected")
    assert export_truth(folder, table).cases == tuple(read_truth(table))
    export_truth(folder, shutil.copy(table, tmp_path / "copy.csv"))  # It would lose nothing.


def test_a_note_opens_rightly_in_excel_and_its_correction_is_kept(scan, results, command, tmp_path):
    path, table = scan("a.png", 1), tmp_path / "truth.csv"
    folder = results({path: []})
    for note, start in ("plain", b"image,"), ("größer, чем было", codecs.BOM_UTF8 + b"image,"):
        noted = Decision("added", PLACE, Remark(note=note))
        Store().change(read(path, 0.1).pixel_hash, Review.deciding, noted)
        export_truth(folder, table)
        assert table.read_bytes().startswith(start)
        assert read_truth(table)[0].remarks == {PLACE: Remark(note=note)}
    corrected = table.read_bytes().replace("größer".encode(), b"kleiner")
    table.write_bytes(corrected)
    refused = command("review", folder, "--export", table)
    assert (refused.returncode, table.read_bytes()) == (2, corrected)
    assert "edited" in refused.stderr


def test_an_export_names_the_very_pixels_that_were_reviewed(scan, tmp_path):
    source = Input(scan("negative.png", 1), 0.1, invert=True)
    image = source.read()
    with Record.create(tmp_path / "r", Run(tmp_path, "model", invert=True)) as record:
        record.add(Outcome.analysed(source, image, Findings(())))
    Store().change(image.pixel_hash, Review.completing)
    export_truth(tmp_path / "r", tmp_path / "t.csv")
    (case,) = read_truth(tmp_path / "t.csv")
    assert read(case.image, case.spacing_mm, invert=case.invert).pixel_hash == image.pixel_hash


def test_evaluate_counts_no_false_mark_on_the_unreviewed_rest(scan, results, proposal, tmp_path):
    done, begun = scan("done.png", 1), scan("begun.png", 2)
    decide(done, "accepted", complete=True)
    decide(begun, "accepted")
    marks = [proposal(PLACE.x_px, PLACE.y_px, 0.95), proposal(400, 400, 0.9)]
    folder = results({done: marks, begun: marks})
    export_truth(folder, tmp_path / "t.csv")
    protocol = Protocol(false_marks="all", resamples=0)
    (froc,) = evaluate(tmp_path / "t.csv", folder, protocol=protocol).headline.frocs
    assert (froc.images, len(froc.false_scores), len(froc.cluster_scores)) == (1, 1, 2)


def test_a_review_can_be_handed_on_with_its_file(scan, results, command, tmp_path):
    path = scan("a.png", 1)
    folder = results({path: []})
    Store(folder / "decisions.sqlite").change(read(path, 0.1).pixel_hash, Review.completing)
    sent = folder.rename(tmp_path / "sent")
    words = "review", sent, "--export", tmp_path / "t.csv"
    assert "do not travel with a results folder" in command(*words).stderr
    assert command(*words, "--decisions", sent / "decisions.sqlite").returncode == 0
    assert read_truth(tmp_path / "t.csv")[0].kind == "normal"


def test_a_mistyped_file_of_decisions_is_named_and_not_made(scan, results, command, tmp_path):
    folder, typo = results({scan("a.png", 1): []}), tmp_path / "no" / "anan.sqlite"
    refused = command("review", folder, "--decisions", typo, "--export", tmp_path / "t.csv")
    assert f"{typo} does not exist" in refused.stderr
    assert not typo.parent.exists()


def test_decisions_on_an_image_now_refused_or_read_otherwise_are_named_and_kept(
    scan, results, command, decisions, tmp_path
):
    kept, refused, unread, inverted = (scan(f"{n}.png", n) for n in range(4))
    for path in kept, refused, unread, inverted:
        decide(path, "accepted")
    before, facts = decisions.read_bytes(), read(refused, 0.1).facts
    folder = results(
        {kept: [], refused: ("refused", "blank", None, facts), unread: ("refused", "a negative")}
    )
    with Record.create(folder, Run(kept.parent, "results")) as record:
        source = Input(inverted, 0.1, invert=True)
        record.add(Outcome.analysed(source, source.read(), Findings(())))
    exported = command("review", folder, "--export", tmp_path / "t.csv")
    assert exported.returncode == 1
    assert "1.png is now refused (blank)" in exported.stderr
    assert "could not read 2.png" in exported.stderr
    assert all(read(path, 0.1).pixel_hash in exported.stderr for path in (unread, inverted))
    assert [case.image for case in read_truth(tmp_path / "t.csv")] == [kept]
    assert decisions.read_bytes() == before

"""The page, walked in Chromium. Positions are taken from screenshots, never from its own sums."""

import sqlite3
from contextlib import closing

import numpy as np
from playwright.sync_api import expect
from review.reader import button, click, decoded, look, names, press, verdicts, visit
from scipy import ndimage

from microcalc import detect_all
from microcalc.datasets import read_truth
from microcalc.datasets.tables import read_table
from microcalc.records import Circle, Remark
from microcalc.review import Store, export_truth
from microcalc.simulation import phantom


def test_from_opening_to_evaluating(page, serve, scan, results, proposal, command, tmp_path):
    folder = results(
        {
            scan("a.png", 1): [proposal(150, 200, 0.99), proposal(400, 500, 0.9)],
            scan("b.png", 2): [proposal(300, 300, 0.85), proposal(100, 100, 0.3)],
            scan("c.png", 3): [proposal(200, 200, 0.82)],
            scan("d.png", 4): [],
        }
    )
    server = serve(folder)
    visit(page, server.link)
    expect(page.locator("#name")).to_have_text("a.png")
    expect(page.locator("#scale")).to_have_text("10 mm")
    press(page, "z")
    expect(page.locator("#scale")).to_have_text("2 mm")
    width = float(page.locator("#width-value").text_content())
    press(page, ",")
    assert float(page.locator("#width-value").text_content()) < width

    press(page, "0", "a", "f")
    expect(page.locator("#status")).to_have_text("First decide 1 open mark")
    press(page, "r", "m", "Enter", "]")
    expect(verdicts(page)).to_have_text(["accepted", "rejected", "added"])
    press(page, "f", "r", "f", "r", "n")  # The third image is left unfinished.
    expect(page.locator("#name")).to_have_text("d.png")
    server.kill()

    visit(page, serve(folder).link)
    expect(page.locator("#name")).to_have_text("c.png")  # The first that is unfinished.
    expect(page.locator("#tally")).to_have_text("2 of 4 images fully reviewed")
    press(page, "f")
    expect(page.locator("#tally")).to_have_text("3 of 4 images fully reviewed")
    press(page, "p", "x")

    truth = tmp_path / "truth.csv"
    assert command("review", folder, "--export", truth).returncode == 0
    a, b, c = read_truth(truth)
    assert [(case.kind, len(case.rejected)) for case in (a, b, c)] == [
        ("cluster", 1),
        ("normal", 1),
        ("partial", 1),
    ]
    assert [(each.x_px, each.y_px, each.radius_px) for each in a.clusters] == [
        (150, 200, 40),
        (301, 350, 63),
    ]
    evaluated = command("evaluate", truth, folder, "--out", tmp_path / "figures")
    assert evaluated.returncode == 0, evaluated.stderr
    outcomes = read_table(tmp_path / "figures" / "outcomes.csv", ["image"])
    assert [(row["image"], row["outcome"]) for row in outcomes] == [
        ("a.png", "hit"),
        ("a.png", "miss"),
        ("b.png", "false_mark"),
    ]


def test_a_real_run_explains_its_marks_and_outlines_their_calcifications(
    page, link_to, scan, tmp_path
):
    path = scan("phantom.png", phantom(0, 0.2, 1)[0].pixels)
    detect_all(path, tmp_path / "real", spacing_mm=0.2, workers=1)
    visit(page, link_to(tmp_path / "real"))
    expect(page.locator("#why-width")).to_contain_text("mm across")
    expect(page.locator("#why-note")).to_be_empty()
    expect(page.locator("#why-sentence")).to_contain_text("Proposed for")
    small = page.locator("#top_hat").bounding_box()["width"]
    page.locator("#top_hat").click()
    assert page.locator("#top_hat").bounding_box()["width"] > 3 * small
    for stage in page.locator("#stages canvas").all():
        shot = decoded(stage.screenshot())
        assert shot[..., 1].std() > 5
        assert (shot[..., 0] - shot[..., 2] > 80).sum() > 50  # The blue circle of the place.
    press(page, "Escape")
    expect(page.locator("#why #top_hat")).to_be_visible()

    press(page, "o", "v", "z")
    shot = look(page)[0]
    lines = (np.ptp(shot, axis=2) > 50).astype(np.uint8)
    enclosed = ndimage.binary_fill_holes(lines) & (np.ptp(shot, axis=2) == 0)
    press(page, "c")
    bare = look(page)[0][..., 0]
    around = ndimage.binary_dilation(enclosed, iterations=25) & ~ndimage.binary_fill_holes(lines)
    assert ndimage.label(enclosed)[1] >= 3
    assert bare[enclosed].mean() > np.percentile(bare[around], 75)


def test_the_mouse_alone_gives_reasons_labels_resizes_withdraws_and_reopens(
    page, link_to, scan, results, proposal, tmp_path
):
    marks = [proposal(100, 100, 0.99), proposal(300, 100, 0.9), proposal(500, 100, 0.85)]
    folder = results({scan("a.png", 1): marks})
    visit(page, link_to(folder))
    click(page, "artery", "nothing", "remark")
    page.get_by_label("Label", exact=True).fill("=malignant")
    page.get_by_label("Note").press_sequentially('far, "faint" <b>')  # Many of these are keys.
    page.route("**/api/decide?*", lambda request: request.abort(), times=1)
    page.get_by_role("button", name="Accept and save").click()
    expect(page.locator("#remarks")).to_contain_text("Not saved")
    page.get_by_role("button", name="Accept and save").click()
    expect(page.locator("#marks")).to_contain_text('=malignant · far, "faint" <b>')

    for radius in "grow", "shrink":
        click(page, "add")
        page.locator("#stage").click()
        expect(button(page, radius)).to_be_visible()
        click(page, radius)
        expect(page.locator("#marks")).to_contain_text({"grow": "13 mm", "shrink": "8 mm"}[radius])
        click(page, "withdraw")
    click(page, "complete", "reopen")
    export_truth(folder, tmp_path / "t.csv")
    rows = read_table(tmp_path / "t.csv", ["image"])
    columns = "kind", "x_px", "reviewed", "rejected_as", "cluster_label", "cluster_note"
    assert [[row[column] for column in columns] for row in rows] == [
        ["cluster", "500", "partly", "", "=malignant", 'far, "faint" <b>'],
        ["rejected", "100", "partly", "artery", "", ""],
        ["rejected", "300", "partly", "nothing", "", ""],
    ]
    assert export_truth(folder, tmp_path / "t.csv").cases  # It knows that table for its own.


def test_a_label_and_a_note_outlast_a_rejection(page, link_to, scan, results, proposal, tmp_path):
    folder = results({scan("a.png", 1): [proposal(100, 100, 0.99)]})

    def exported():
        (case,) = export_truth(folder, tmp_path / "t.csv").cases
        return list(case.remarks.values())

    visit(page, link_to(folder))
    click(page, "remark")
    page.get_by_label("Label", exact=True).fill("benign")
    page.get_by_label("Note").fill("as last year")
    page.get_by_role("button", name="Accept and save").click()
    expect(page.locator("#remarks")).to_be_hidden()
    click(page, "artery")
    expect(page.locator("#status")).to_contain_text("Label and note kept")
    expect(page.locator("#marks")).to_contain_text("artery · benign · as last year")
    assert exported() == [Remark("artery")]
    click(page, "accept")
    assert exported() == [Remark(label="benign", note="as last year")]


def test_another_detectors_marks_are_reviewed_on_its_own_scale(
    page, serve, scan, command, tmp_path
):
    images, theirs = scan("a.png", 1).parent, tmp_path / "theirs"
    scan("b.png", 2)
    theirs.mkdir()
    (theirs / "images.csv").write_text("image,status\nb.png,analysed\na.png,analysed\n")
    (theirs / "clusters.csv").write_text("image,x_px,y_px,score\na.png,99,80,-12.5\na.png,9,8,-3\n")
    options = "--images", images, "--spacing-mm", "0.1"
    visit(page, serve(theirs, *options).link)
    expect(page.locator("#marks [role=option] > :nth-child(2)")).to_have_text(["-3.000", "-12.500"])
    press(page, "r", "f")
    expect(page.locator("#status")).to_have_text("First decide 1 open mark")
    press(page, "a", "f", "f")
    assert command("review", theirs, *options, "--export", tmp_path / "t.csv").returncode == 0
    a, b = read_truth(tmp_path / "t.csv")
    assert (a.image, a.clusters, b.kind) == (images / "a.png", (Circle(99, 80, 50),), "normal")


def test_an_old_link_says_so_in_words(page, link_to, scan, results):
    page.goto(link_to(results({scan("a.png", 1): []}))[:-3] + "/")
    expect(page.get_by_role("heading")).to_have_text("microcalc review")
    expect(page.get_by_role("paragraph")).to_contain_text("This link is out of date")


def test_threshold_undo_and_another_models_run(page, link_to, scan, results, proposal):
    a, b = scan("a.png", 1), scan("b.png", 2)
    folder = results({a: [proposal(150, 200, 0.9), proposal(400, 500, 0.5)], b: []}, min_score=0)
    visit(page, link_to(folder))
    expect(verdicts(page)).to_have_count(1)
    page.locator("#threshold").fill("0.5")
    expect(verdicts(page)).to_have_count(2)
    press(page, "a", "r", "f")
    expect(page.locator("#name")).to_have_text("b.png")
    press(page, "u", "Control+z")
    expect(page.locator("#name")).to_have_text("a.png")
    expect(verdicts(page)).to_have_text(["accepted", "undecided"])
    expect(page.locator("#tally")).to_contain_text("0 of 2")

    moved = a.rename(a.with_name("moved.png"))
    other = results({moved: [proposal(450, 100, 0.95), proposal(160, 190, 0.6)]}, "other")
    visit(page, link_to(other))
    expect(verdicts(page)).to_have_text(["undecided", "accepted"])


def test_a_decision_that_is_not_on_disk_is_not_shown(
    page, serve, scan, results, proposal, decisions
):
    server = serve(results({scan("a.png", 1): [proposal(150, 200, 0.9)], scan("b.png", 2): []}))
    visit(page, server.link)
    expect(page.get_by_text(f"Saving to {decisions}")).to_be_visible()
    with closing(sqlite3.connect(decisions)) as db:
        db.execute("BEGIN EXCLUSIVE")
        page.keyboard.press("r")
        expect(page.locator("#status")).to_have_text("Saving…")
        expect(verdicts(page)).to_have_text(["undecided"])
    expect(verdicts(page)).to_have_text(["rejected"])

    aside = decisions.rename(decisions.with_name("aside"))
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("Not saved, on a.png: cannot use")
    expect(verdicts(page)).to_have_text(["rejected"])
    aside.rename(decisions)
    press(page, "n", "p")
    expect(page.get_by_role("alert")).to_be_visible()

    server.kill()
    press(page, "Escape", "f")
    expect(page.get_by_role("alert")).to_contain_text("the server does not answer")
    press(page, "n")
    expect(page.locator("#notice")).to_contain_text("the server does not answer")
    expect(page.locator("#tally")).to_contain_text("0 of 2")


def test_what_cannot_be_shown_says_why_and_takes_no_decision(
    page, link_to, scan, results, proposal
):
    odd = '<img src=x onerror=boom()> é&#%"+.png'
    changed, gone, refused = scan("changed.png", 2), scan("gone.png", 3), scan("refused.png", 4)
    outcomes = {scan(odd, 1): [proposal(99, 99, 0.9)], changed: [], gone: []}
    folder = results(outcomes | {refused: ("refused", "<b>too coarse</b>")})
    scan("changed.png", 5)
    gone.unlink()
    visit(page, link_to(folder))
    expect(page.locator("#name")).to_have_text(odd)
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#why-note")).to_contain_text("train --folds")
    for cause in "has changed since", "can no longer be read", "<b>too coarse</b>":
        press(page, "n", "f")
        expect(page.locator("#notice")).to_contain_text(cause)
    assert Store().reviews() == {}
    expect(page.locator("#tally")).to_have_text("0 of 1 image fully reviewed")
    page.get_by_role("button", name="1 image not analysed").click()
    expect(names(page)).to_have_text(["refused.png"])

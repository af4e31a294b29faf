"""The page, walked in Chromium. Positions are taken from screenshots, never from its own sums."""

import math
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from pydicom import Dataset, uid
from review.reader import look, names, press, settle, verdicts, visit

from microcalc.datasets import read_truth
from microcalc.datasets.tables import read_table
from microcalc.records import Facts, Findings
from microcalc.results import Input, Outcome, Record, Run
from microcalc.review import Store
from microcalc.simulation import phantom


def bright_spot(page):
    """The centre of what is grey and bright on the screen, in the mouse's coordinates."""
    shot, box = look(page)
    weights = (shot.min(axis=2) - 40).clip(0) * (np.ptp(shot, axis=2) == 0)
    moments, scale = cv2.moments(weights.astype(np.float32)), shot.shape[1] / box["width"]
    x, y = ((moments[m] / moments["m00"] + 0.5) / scale for m in ("m10", "m01"))
    return box["x"] + x, box["y"] + y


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
    expect(page.locator("#scale")).to_have_text("5 mm")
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
    expect(verdicts(page)).to_have_text(["accepted", "rejected", "added"])
    press(page, "f", "f")  # Changes nothing on images that are done.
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


def test_a_real_run_explains_its_marks(page, serve, scan, command, tmp_path):
    path = scan("phantom.png", phantom(0, 0.2, 1)[0].pixels)
    command("detect", path, "--spacing-mm", 0.2, "--out", tmp_path / "real", check=True)
    visit(page, serve(tmp_path / "real").link)
    expect(page.locator("#why-width")).to_contain_text("mm across")
    expect(page.locator("#why-note")).to_be_empty()
    for stage in page.locator("#stages canvas").all():
        assert cv2.imdecode(np.frombuffer(stage.screenshot(), np.uint8), 0).std() > 5


@pytest.mark.parametrize("page", [1, 2], indirect=True)
def test_an_added_mark_lands_where_it_was_clicked(page, serve, scan, results):
    x_px, y_px = 1030, 1531  # Where four tiles meet, in an image with odd sides.
    rows, columns = np.ogrid[:2049, :1501]
    spot = np.exp(-((columns - x_px) ** 2 + (rows - y_px) ** 2) / 72)
    pixels = 60_000 * spot
    visit(page, serve(results({scan("spot.png", pixels): []})).link)
    press(page, "o", *"." * 6, *"d" * 5)
    for turns in 0, 4, 7:
        for _ in range(turns):
            page.mouse.wheel(0, -100)
            page.wait_for_timeout(60)
        where = bright_spot(page)
        press(page, "m")
        page.mouse.click(*where)
        expect(verdicts(page)).to_have_text(["added"])
        (review,) = Store().reviews().values()
        (circle,) = review.clusters
        error_px = math.dist((circle.x_px, circle.y_px), (x_px, y_px))
        assert error_px < (0.3 if turns else 1), page.locator("#magnification").text_content()
        press(page, "Delete")
    assert int(page.locator("#magnification").text_content().split()[0]) > 300


def test_the_scale_holds_both_ways_for_oblong_pixels(page, serve, tmp_path):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.SecondaryCaptureImageStorage, "MG"
    dataset.ImagerPixelSpacing = [0.15, 0.1]
    dataset.set_pixel_data(np.eye(700, 600, dtype=np.uint16), "MONOCHROME2", 16)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    source = Input(tmp_path / "a.dcm")
    with Record.create(tmp_path / "r", Run(tmp_path, "model")) as record:
        record.add(Outcome.analysed(source, source.read(), Findings(())))
    visit(page, serve(tmp_path / "r").link)
    expect(page.locator("#scale")).to_have_text("10 mm across 15 mm down")


def test_the_window_reaches_every_grey_level(page, serve, scan, results):
    pixels = np.tile(np.linspace(0, 60_000, 600), (600, 1))
    pixels[200:400, 100:300], pixels[200:400, 300:500] = 30_000, 30_020  # One level in 8 bits.
    visit(page, serve(results({scan("steps.png", pixels): []})).link)

    def step():
        shot = look(page)[0][..., 0]
        middle = shot.shape[1] // 2
        return shot[330, middle + 100] - shot[330, middle - 100]

    assert step() <= 1
    page.locator("#level").fill("30010")
    page.locator("#width").press("Home")
    width = float(page.locator("#width-value").text_content())
    assert step() == pytest.approx(255 * 20 / width, abs=1.5)
    press(page, "i")
    assert step() == pytest.approx(-255 * 20 / width, abs=1.5)
    press(page, "i", "w")
    page.mouse.move(600, 300)
    page.mouse.down(button="right")
    page.mouse.move(400, 300, steps=4)
    assert 20_000 < float(page.locator("#width-value").text_content()) < 40_000


def test_marks_surround_their_spots_and_can_be_hidden(page, serve, scan, results, proposal):
    # Each outline runs through spots of the other cluster.
    proposals = [proposal(300, 300, 0.9), proposal(320, 300, 0.9)]
    pixels = np.zeros((600, 600), np.uint16)
    for spot in (spot for each in proposals for spot in each.calcifications):
        cv2.circle(pixels, (round(spot.x_px), round(spot.y_px)), 2, 1000, -1)
    visit(page, serve(results({scan("spots.png", pixels): proposals})).link)
    for zoom in "0", "z":
        press(page, zoom)
        marked = look(page)[0]
        press(page, "o", "c")
        bare = look(page)[0]
        assert not np.ptp(bare, axis=2).any()
        assert (np.ptp(marked, axis=2) > 50).sum() > 300
        spots = bare[..., 0] > 128
        assert spots.any()
        assert (marked[spots] == bare[spots]).all()
        press(page, "o", "c")


def test_threshold_undo_and_another_models_run(page, serve, scan, results, proposal):
    a, b = scan("a.png", 1), scan("b.png", 2)
    folder = results({a: [proposal(150, 200, 0.9), proposal(400, 500, 0.5)], b: []}, min_score=0)
    visit(page, serve(folder).link)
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
    visit(page, serve(other).link)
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
    expect(page.locator("#tally")).to_contain_text("0 of 2")


def test_what_cannot_be_shown_says_why_and_takes_no_decision(page, serve, scan, results, proposal):
    odd = '<img src=x onerror=boom()> é&#%"+.png'
    changed, gone, refused = scan("changed.png", 2), scan("gone.png", 3), scan("refused.png", 4)
    outcomes = {scan(odd, 1): [proposal(99, 99, 0.9)], changed: [], gone: []}
    folder = results(outcomes | {refused: ("refused", "<b>too coarse</b>")})
    scan("changed.png", 5)
    gone.unlink()
    visit(page, serve(folder).link)
    expect(page.locator("#name")).to_have_text(odd)
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#why-note")).to_contain_text("train --folds")
    for cause in "has changed since", "can no longer be read", "<b>too coarse</b>":
        press(page, "n", "f")
        expect(page.locator("#notice")).to_contain_text(cause)
    assert Store().reviews() == {}
    page.get_by_role("button", name="1 image not analysed").click()
    expect(names(page)).to_have_text(["refused.png"])


def test_a_long_worklist_filters_and_samples(page, serve, proposal, tmp_path):
    rng = np.random.default_rng(0)
    with Record.create(tmp_path / "long", Run(tmp_path, "model")) as record:
        for n in range(3000):
            findings = Findings((proposal(50, 50, n / 3000),))
            source = Input(tmp_path / f"{n:04}.png")
            facts = Facts(pixel_hash=rng.bytes(16).hex())
            record.add(Outcome(source, "analysed", "", findings, facts))
    visit(page, serve(tmp_path / "long").link)
    expect(names(page).first).to_have_text("2999.png")
    page.locator("#worklist").evaluate("list => { list.scrollTop = list.scrollHeight }")
    expect(names(page).last).to_have_text("0000.png")
    expect(names(page).last).to_be_in_viewport()
    assert names(page).count() < 40

    page.get_by_label("Show").select_option("flagged")
    expect(page.locator("#tally")).to_contain_text("of 600 images")
    press(page, "/", *"299 PNG")
    expect(page.locator("#tally")).to_contain_text("of 10 images")

    def sample():
        page.reload()
        settle(page)
        page.get_by_label("Order").select_option("sample")
        page.get_by_label("Sample size").fill("15")
        return sorted(int(name[:4]) for name in names(page).all_text_contents())

    drawn = sample()
    assert len(drawn) == 15
    assert drawn[0] < 1000 < 2000 < drawn[-1]
    assert sample() == drawn

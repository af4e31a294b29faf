"""What the page shows. Positions are taken from screenshots, never from its own sums."""

import math
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from pydicom import Dataset, uid
from review.reader import bright_spot, click, decoded, look, press, verdicts, visit

from microcalc.records import Calcification, Findings, Other
from microcalc.results import Input, Outcome, Record, Run
from microcalc.review import Store


def coloured(shot):
    """The left, top, width and height of all that is not grey."""
    return cv2.boundingRect((np.ptp(shot, axis=2) > 50).astype(np.uint8))


@pytest.mark.parametrize("page", [1, 1.25, 2], indirect=True)
def test_100_percent_is_the_files_pixels_after_any_pan_at_any_size(page, link_to, scan, results):
    pixels = np.random.default_rng(0).integers(1, 3, (2001, 2303)) * 1000
    visit(page, link_to(results({scan("noise.png", pixels): []})))
    press(page, "1")
    for width, height, arrow in (1366, 768, "ArrowRight"), (1111, 673, "ArrowLeft"):
        page.set_viewport_size({"width": width, "height": height})
        page.mouse.move(500, 300)
        page.mouse.down()
        page.mouse.move(523.4, 287.7, steps=2)
        page.mouse.up()
        press(page, arrow)
        expect(page.locator("#magnification")).to_have_text("100 %")
        shot = look(page)[0][2:-2, 2:-2, 0]
        assert len(np.unique(shot)) == 2
        shown, stored = (shot > 128).astype(np.uint8), (pixels > 1500).astype(np.uint8)
        x, y = cv2.minMaxLoc(cv2.matchTemplate(stored, shown[:16, :16], cv2.TM_SQDIFF))[2]
        assert (stored[y:, x:][: len(shown), : shown.shape[1]] == shown).all()


def test_a_tile_that_failed_is_fetched_again(page, link_to, scan, results):
    pixels = np.random.default_rng(0).integers(1, 3, (1500, 1500)) * 1000
    visit(page, link_to(results({scan("noise.png", pixels): []})))
    page.route("**/api/tile?*", lambda request: request.abort())
    press(page, "1")
    expect(page.locator(".fault")).to_contain_text("Not at full resolution")
    page.unroute("**/api/tile?*")
    assert len(np.unique(look(page)[0])) == 2
    expect(page.locator(".fault")).to_be_empty()


def test_the_overview_shows_where_the_reader_has_been(page, link_to, scan, results):
    pixels = np.random.default_rng(0).integers(0, 9, (3000, 3000))
    visit(page, link_to(results({scan("a.png", pixels): [], scan("b.png", 2): []})))
    overview = page.locator("#overview")

    def visited():
        look(page)
        blue, green, red = decoded(overview.screenshot()).transpose(2, 0, 1)
        return (green > red + 20) & (green > blue)

    press(page, "+")
    assert not visited().any()
    press(page, "1")
    first = visited()
    assert 0.03 < first.mean() < 0.08
    overview.click(position={"x": 20, "y": 20})
    look(page)  # A part counts only once its tiles have come.
    press(page, "n", "p")
    later = visited()
    assert later[20, 20]
    assert later[80, 80]
    assert not first[20, 20]
    assert not later[140, 140]


def test_the_page_fits_small_windows_and_its_columns_fold(page, link_to, scan, results, proposal):
    marks = [proposal(100 * n, 100 * n, 0.9) for n in range(1, 6)]
    visit(page, link_to(results({scan("a.png", 1): marks})))
    for width, height, rows in (1280, 720, 5), (960, 600, 3):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator("#marks [role=option]").nth(rows - 1)).to_be_in_viewport(ratio=1)
        controls = page.locator(":is(button, input, select, output):visible")
        boxes = controls.evaluate_all("all => all.map((each) => each.getBoundingClientRect())")
        assert all(box["right"] <= width and box["bottom"] <= height for box in boxes)
        for a, b in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) <= 0
        spilling = "all => all.filter((each) => each.scrollWidth > each.clientWidth).length"
        assert page.locator("button:visible").evaluate_all(spilling) == 0

    def image_height():
        return look(page)[0].any(axis=(1, 2)).sum()

    narrow = image_height()
    click(page, "worklist", "marks")
    assert page.locator("#stage").bounding_box()["width"] == 960
    page.set_viewport_size({"width": 960, "height": 900})
    page.wait_for_function("() => document.querySelector('.pane canvas').height > 800")
    assert image_height() > narrow + 290  # It is fitted anew.
    press(page, "a")
    expect(page.locator("#status")).to_be_in_viewport()


def test_z_fills_the_view_with_each_cluster_in_turn(page, link_to, scan, results, proposal):
    large = replace(
        proposal(400, 450, 0.85), outline=((250, 450), (400, 300), (550, 450), (400, 600))
    )
    visit(page, link_to(results({scan("a.png", 1): [proposal(30, 100, 0.9), large]})))
    for key in "z", "a":
        press(page, key)
        shot = look(page)[0]
        left, _, width, _ = coloured(shot)
        assert 0.7 < width / len(shot) < 0.95
        assert left + width / 2 == pytest.approx(shot.shape[1] / 2, abs=4)
        expect(page.locator("#overview")).to_be_hidden()


def test_a_calcification_shows_its_true_outline(page, link_to, scan, results, proposal):
    rod = (284.5, 298.5), (315.5, 298.5), (315.5, 301.5), (284.5, 301.5)
    spots = (Calcification(300, 300, 0.9, 1.1, 5, outline=rod),)
    pixels = np.zeros((600, 600))
    pixels[299:302, 285:316] = 1000
    cluster = replace(proposal(300, 300, 0.9), calcifications=spots)
    visit(page, link_to(results({scan("rod.png", pixels): [cluster]})))
    press(page, "o", "1", "+", "+", "+")
    shot = look(page)[0]
    assert coloured(shot)[2:] == pytest.approx((31 * 1.5**3 + 2, 3 * 1.5**3 + 2), abs=2)
    press(page, "c")
    inside = look(page)[0].min(axis=2) > 200
    assert (shot[inside].min(axis=1) > 200).mean() > 0.95


def test_other_findings_are_a_layer_and_need_no_decision(page, link_to, scan, results):
    artery = Other("artery", 300, 350, 40, ((100, 340), (500, 340), (500, 360), (100, 360)))
    visit(page, link_to(results({scan("a.png", 1): Findings((), others=(artery,))})))
    press(page, "1")
    assert 400 < coloured(look(page)[0])[2] < 440  # Its name stands on a corner.
    press(page, "v", "f")
    assert coloured(look(page)[0])[2] == 0
    expect(page.locator("#done")).to_be_visible()


@pytest.mark.parametrize("page", [1, 2], indirect=True)
def test_an_added_mark_lands_where_it_was_clicked(page, link_to, scan, results):
    x_px, y_px = 1030, 1531  # Where four tiles meet, in an image with odd sides.
    rows, columns = np.ogrid[:2049, :1501]
    spot = np.exp(-((columns - x_px) ** 2 + (rows - y_px) ** 2) / 72)
    pixels = 60_000 * spot
    visit(page, link_to(results({scan("spot.png", pixels): []})))
    press(page, "o", *"." * 6, *"d" * 5)
    for turns in 0, 4, 7:
        for _ in range(turns):
            before = page.locator("#magnification").text_content()
            page.mouse.wheel(0, -100)
            expect(page.locator("#magnification")).not_to_have_text(before)
        where = bright_spot(page)
        press(page, "m")
        page.mouse.click(*where)
        expect(verdicts(page)).to_have_text(["added"])
        (review,) = Store().reviews().values()
        (circle,) = review.clusters
        error_px = math.dist((circle.x_px, circle.y_px), (x_px, y_px))
        assert error_px < (0.3 if turns else 1), page.locator("#magnification").text_content()
        press(page, "Delete")
    assert int(page.locator("#magnification").text_content().split()[0]) > 200


def test_the_scale_holds_both_ways_for_oblong_pixels(page, link_to, tmp_path):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.SecondaryCaptureImageStorage, "MG"
    dataset.ImagerPixelSpacing = [0.15, 0.1]
    dataset.set_pixel_data(np.eye(700, 600, dtype=np.uint16), "MONOCHROME2", 16)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    source = Input(tmp_path / "a.dcm")
    with Record.create(tmp_path / "r", Run(tmp_path, "model")) as record:
        record.add(Outcome.analysed(source, source.read(), Findings(())))
    visit(page, link_to(tmp_path / "r"))
    expect(page.locator("#scale")).to_have_text("10 mm across 15 mm down")


def test_the_window_reaches_every_grey_level(page, link_to, scan, results):
    pixels = np.tile(np.linspace(0, 60_000, 600), (600, 1))
    pixels[200:400, 100:300], pixels[200:400, 300:500] = 30_000, 30_020  # One level in 8 bits.
    visit(page, link_to(results({scan("steps.png", pixels): []})))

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
    for _ in range(2):  # Inverted, and then not.
        before = look(page)[0][330].mean()
        press(page, "d")
        assert look(page)[0][330].mean() < before
        press(page, "i")
    press(page, "i", "w")
    page.mouse.move(600, 300)
    page.mouse.down(button="right")
    page.mouse.move(400, 300, steps=4)
    page.mouse.up(button="right")
    assert 20_000 < float(page.locator("#width-value").text_content()) < 40_000


def test_marks_surround_their_spots_and_can_be_hidden(page, link_to, scan, results, proposal):
    # Each outline runs through spots of the other cluster.
    proposals = [proposal(300, 300, 0.9), proposal(320, 300, 0.9)]
    pixels = np.zeros((600, 600), np.uint16)
    for spot in (spot for each in proposals for spot in each.calcifications):
        cv2.circle(pixels, (round(spot.x_px), round(spot.y_px)), 2, 1000, -1)
    visit(page, link_to(results({scan("spots.png", pixels): proposals})))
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


WATCH_LABELS = """() => {
  const pen = CanvasRenderingContext2D.prototype;
  const { reset, fillText } = pen;
  pen.reset = function () { window.labels = []; reset.call(this); };
  pen.fillText = function (text, x, y) {
    const ink = this.measureText(text);
    labels.push([text, x - ink.actualBoundingBoxLeft, y - ink.actualBoundingBoxAscent,
      x + ink.actualBoundingBoxRight, y + ink.actualBoundingBoxDescent]);
    fillText.call(this, text, x, y);
  };
}"""


def test_labels_stay_on_the_screen_and_apart(page, link_to, scan, results, proposal):
    marks = tuple(proposal(x_px, 25, 0.9) for x_px in (300, 303, 306))  # Past the upper edge.
    wire = (290, 0), (310, 0), (310, 700), (290, 700)
    others = tuple(Other(kind, 300, 350, 70, wire) for kind in ("artery", "foreign"))
    visit(page, link_to(results({scan("a.png", 1): Findings(marks, others=others)})))
    page.evaluate(WATCH_LABELS)
    words = ["artery", "foreign object"]
    for keys, wanted in ("0", ["1", "2", "3", *words]), (["1", *"+++", *["ArrowDown"] * 3], words):
        press(page, *keys)
        box, labels = look(page)[1], page.evaluate("labels")
        assert [text for text, *_ in labels] == wanted
        boxes = np.array([ink for _, *ink in labels])
        assert boxes.min() >= 0
        assert (boxes[:, 2:] <= (box["width"], box["height"])).all()
        for a, b in combinations(boxes, 2):
            assert (np.minimum(a[2:], b[2:]) < np.maximum(a[:2], b[:2])).any()


def test_a_rejected_mark_does_not_look_like_an_artery(page, link_to, scan, results, proposal):
    artery = Other("artery", 300, 600, 40, ((100, 590), (500, 590), (500, 610), (100, 610)))
    findings = Findings((proposal(300, 100, 0.9),), others=(artery,))
    visit(page, link_to(results({scan("a.png", 1): findings})))
    press(page, "r")
    hue, saturation, _ = cv2.split(cv2.cvtColor(look(page)[0].astype(np.uint8), cv2.COLOR_BGR2HSV))
    mark, vessel = (2 * np.median(hue[at][saturation[at] > 60]) for at in np.s_[:300, 300:])
    assert 60 < abs(mark - vessel) < 300


def test_captions_stand_out_over_bright_tissue(page, link_to, exams):
    visit(page, link_to(exams()))
    press(page, "h", "h", "i")  # The air behind them turns white.
    look(page)
    for caption in page.locator(".caption").all():
        grey = decoded(caption.screenshot())[2:-2, 2:-2].mean(axis=2)
        assert np.abs(grey - np.median(grey)).max() > 120
        assert np.median(grey) < 200


def test_why_starts_with_the_answer_and_shows_a_proposal_under_the_threshold(
    page, link_to, scan, results, proposal
):
    marks = [proposal(100, 100, 0.9), proposal(311, 350, 0.795)]
    visit(page, link_to(results({scan("a.png", 1): marks})))
    answer = page.locator("#why-answer")
    expect(answer).to_have_text("Marked, as its score of 0.900 reaches your threshold of 0.80.")
    press(page, "m", "Enter")
    expect(answer).to_have_text("Found, but its score of 0.79 is under your threshold of 0.80.")
    page.get_by_role("button", name="Show it").click()
    expect(page.locator("#threshold-value")).to_have_text("0.79")
    expect(page.locator("#marks [aria-selected=true]")).to_contain_text("0.795")
    press(page, "j")
    expect(answer).to_have_text("Found: this place is part of mark 2.")


def test_the_why_pictures_are_mirrored_with_their_view_and_captioned(page, link_to, exams):
    def tissue_side():
        expect(page.locator("#why")).to_have_attribute("aria-busy", "false")
        columns = decoded(page.locator("#original").screenshot()).mean(axis=(0, 2))
        return "left" if columns[5:20].mean() > columns[-20:-5].mean() else "right"

    visit(page, link_to(exams((280, 400, 0.9))))  # On the edge of the right CC view's tissue.
    press(page, "/", *"R CC", "Enter")
    assert tissue_side() == "left"
    press(page, "h")
    expect(page.locator(".pane[aria-current=true] .caption")).to_have_text("R CC · mirrored")
    assert tissue_side() == "right"
    page.set_viewport_size({"width": 960, "height": 600})
    for caption in page.locator("#stages figcaption").all():
        expect(caption).to_be_in_viewport(ratio=0.99)
        assert caption.evaluate("words => words.scrollHeight <= words.clientHeight")

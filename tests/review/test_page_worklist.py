"""Finding images, coming back to them, and hanging an exam."""

import numpy as np
import pytest
from playwright.sync_api import expect
from review.reader import look, names, press, reload, settle, verdicts, visit

from microcalc.readers import read
from microcalc.records import Facts, Findings
from microcalc.results import Input, Outcome, Record, Run
from microcalc.review import Store


def test_an_exam_hangs_back_to_back_and_a_mirrored_view_takes_its_own_decisions(
    page, link_to, exams, tmp_path
):
    visit(page, link_to(exams()))
    page.get_by_label("Hanging").select_option("4")
    settle(page)
    expect(page.locator(".caption")).to_have_text(
        ["R CC · mirrored", "L CC", "R MLO · mirrored", "L MLO"]
    )
    shot, box = look(page)
    middle, zoom = shot.shape[1] / 2 + 1, (len(shot) + 2) / 2 / 800
    for half, widths in (shot[20:200], (280, 160)), (shot[-200:-20], (220, 100)):
        lit = np.flatnonzero(half.any(axis=(0, 2)))
        assert (middle - lit[0], lit[-1] - middle) == pytest.approx(
            np.multiply(widths, zoom), abs=3
        )

    page.mouse.click(box["x"] + middle + 50 * zoom, box["y"] + 300 * zoom)
    expect(page.locator("#name")).to_have_text("colour-1.dcm")
    settle(page)
    press(page, "m")
    page.mouse.click(box["x"] + middle - 200 * zoom, box["y"] + 300 * zoom)  # On the other view.
    expect(verdicts(page)).to_have_text(["added"])
    expect(page.locator("#name")).to_have_text("colour-3.dcm")
    settle(page)
    (circle,) = Store().review(read(tmp_path / "colour-3.dcm").pixel_hash).clusters
    assert (circle.x_px, circle.y_px) == pytest.approx((200, 300), abs=4)
    press(page, "f")  # On to the exam's other views, before the next exam.
    expect(page.locator("#name")).to_have_text("colour-0.dcm")

    press(page, "e", "e")
    page.get_by_role("button", name="Exam 2").click()
    expect(page.locator("#name")).to_have_text("colour-4.dcm")  # The same view of it.
    expect(page.locator("#views button")).to_have_text(["L CC", "R XCCL"])


def test_a_search_tells_sides_and_views_apart_opens_its_hit_and_ends(page, link_to, exams):
    visit(page, link_to(exams()))
    press(page, "/", *"l cc")
    expect(names(page)).to_have_text(["colour-1.dcm", "colour-4.dcm"])
    press(page, "Escape")
    expect(names(page)).to_have_count(6)
    press(page, "/", *"R CC", "Enter")
    expect(names(page)).to_have_text(["colour-3.dcm"])
    expect(page.locator("#name")).to_have_text("colour-3.dcm")
    press(page, "Escape")
    expect(names(page)).to_have_count(6)


def test_a_sample_outlasts_a_reload_and_a_new_start_and_says_when_it_is_done(
    page, link_to, serve, scan, results
):
    folder = results({scan(f"{n}.png", n): [] for n in range(8)})
    server = serve(folder)
    visit(page, server.link)
    page.get_by_label("Order").select_option("sample")
    page.get_by_label("Show").select_option("open")
    page.get_by_label("Sample size").fill("3")
    with page.expect_response(lambda answer: '"0.55"' in (answer.request.post_data or "")):
        page.locator("#threshold").fill("0.55")
    first, second, third = names(page).all_text_contents()
    names(page).last.click()
    reload(page)
    expect(page.locator("#name")).to_have_text(third)
    expect(page.locator("#threshold-value")).to_have_text("0.55")
    press(page, "f")
    expect(page.locator("#name")).to_have_text(first)
    press(page, "f")
    server.kill()

    visit(page, link_to(folder))
    expect(page.locator("#threshold-value")).to_have_text("0.55")
    expect(names(page)).to_have_text([second])
    expect(page.locator("#done")).to_be_hidden()
    press(page, "f", "f")
    expect(page.locator("#done")).to_contain_text("This list is done")
    assert len(Store().reviews()) == 3
    visit(page, link_to(folder, min_score=0.3))
    expect(page.locator("#threshold-value")).to_have_text("0.30")


def test_a_long_worklist_filters_and_samples(page, link_to, proposal, tmp_path):
    rng = np.random.default_rng(0)
    with Record.create(tmp_path / "long", Run(tmp_path, "model")) as record:
        for n in range(1000):
            findings = Findings((proposal(50, 50, n / 1000),))
            source = Input(tmp_path / f"{n:04}.png")
            facts = Facts(pixel_hash=rng.bytes(16).hex())
            record.add(Outcome(source, "analysed", "", findings, facts))
    visit(page, link_to(tmp_path / "long"))
    expect(names(page).first).to_have_text("0999.png")
    page.locator("#worklist").evaluate("list => { list.scrollTop = list.scrollHeight }")
    expect(names(page).last).to_have_text("0000.png")
    expect(names(page).last).to_be_in_viewport()
    assert names(page).count() < 40

    page.get_by_label("Show").select_option("marked")
    expect(page.locator("#tally")).to_contain_text("of 199 images")  # The open one has no file.
    press(page, "/", *"099 PNG")
    expect(page.locator("#tally")).to_contain_text("of 9 images")

    def sample():
        reload(page)
        page.get_by_label("Show").select_option("all")
        page.get_by_label("Order").select_option("sample")
        page.get_by_label("Sample size").fill("15")
        return sorted(int(name[:4]) for name in names(page).all_text_contents())

    drawn = sample()
    assert len(drawn) == 15
    assert drawn[0] < 333 < 667 < drawn[-1]
    assert sample() == drawn


def test_a_tab_keeps_only_the_settings_that_it_changes(page, other_page, link_to, exams):
    folder = exams()
    link = link_to(folder)
    visit(page, link)
    visit(other_page, link)
    with page.expect_response("**/api/bookmark?*"):
        page.get_by_label("Order").select_option("sample")
    with other_page.expect_response("**/api/bookmark?*"):
        press(other_page, "h")
    visit(page, link_to(folder))
    expect(page.get_by_label("Order")).to_have_value("sample")
    expect(page.get_by_label("Hanging")).to_have_value("2")


def test_the_open_image_is_in_the_sample_and_its_row_stays_in_sight(page, link_to, scan, results):
    paths = [scan(f"{n:02}.png", np.eye(200) * (n + 1)) for n in range(40)]
    visit(page, link_to(results({path: [] for path in paths})))
    open_row = page.locator("#rows [aria-selected=true]")
    press(page, "/", *"37.png", "Enter", "Escape")
    expect(page.locator("#tally")).to_contain_text("of 40 images")
    expect(open_row).to_contain_text("37.png")
    expect(open_row).to_be_in_viewport(ratio=1)
    press(page, "q")
    look(page)
    press(page, "q")
    expect(open_row).to_be_in_viewport(ratio=1)

    drawn = min(paths, key=lambda path: read(path, 0.1).pixel_hash)
    assert drawn.name != "37.png"
    page.get_by_label("Order").select_option("sample")
    page.get_by_label("Sample size").fill("1")
    expect(page.locator("#name")).to_have_text(drawn.name)


def test_the_first_digit_of_a_sample_size_leaves_the_open_image(page, link_to, scan, results):
    paths = [scan(f"{n}.png", n) for n in range(2)]
    visit(page, link_to(results({path: [] for path in paths})))
    page.get_by_label("Order").select_option("sample")
    last = names(page).last.text_content()
    names(page).last.click()
    settle(page)
    # In one go, as a pause would end the number.
    page.get_by_label("Sample size").evaluate("""(field) => {
      field.focus();
      field.select();
      for (const digit of "15") document.execCommand("insertText", false, digit);
    }""")
    press(page, "Enter")
    expect(page.get_by_label("Sample size")).to_have_value("15")
    assert page.locator("#name").text_content() == last


def test_long_names_leave_every_view_in_the_strip(page, link_to, scan, tmp_path):
    with Record.create(tmp_path / "r", Run(tmp_path, "model")) as record:
        for n in range(4):
            source = Input(scan(f"{'a-very-long-name-' * 5}{n}.png", n), 0.1, patient="p")
            record.add(Outcome.analysed(source, source.read(), Findings(())))
    visit(page, link_to(tmp_path / "r"))
    for n in range(4):
        expect(page.locator("#views button").nth(n)).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_label("Hanging")).to_be_in_viewport(ratio=1)

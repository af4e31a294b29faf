"""No decision is lost, or put on a mark or an image that it was not meant for."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from review.reader import button, click, held, names, press, settle, verdicts, visit

from microcalc.readers import read
from microcalc.review import Store


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser_name(request):
    return request.param


@pytest.fixture
def link(link_to, scan, results, proposal):
    # The first two circles overlap, as those of real neighbours often do.
    marks = [proposal(301, 350, 0.99), proposal(301, 280, 0.9), proposal(500, 600, 0.3)]
    images = {scan("a.png", 1): marks, scan("b.png", 2): [], scan("film.png", 3): []}
    return link_to(results(images))


def stored():
    """Each reviewed image's verdicts, and whether it is finished."""
    reviews = Store().reviews().values()
    return [(sorted(d.verdict for d in each.decisions), each.complete) for each in reviews]


def labels():
    """Those on the one reviewed image, by the row of their mark."""
    (review,) = Store().reviews().values()
    return {each.circle.y_px: each.remark.label for each in review.decisions}


def test_a_stale_page_is_shown_the_other_decision_first(page, other_page, link):
    visit(page, link)
    visit(other_page, link)
    press(page, "a", "r", "f")
    press(other_page, "r")
    expect(other_page.get_by_role("alert")).to_contain_text("another page has changed")
    expect(verdicts(other_page)).to_have_text(["accepted", "rejected"])
    assert stored() == [(["accepted", "rejected"], True)]

    press(other_page, "Escape")
    press(page, "p", "Delete")
    press(other_page, "x")  # Refused too, or it would not have seen the withdrawal.
    expect(verdicts(other_page)).to_have_text(["undecided", "rejected"])


def test_a_stale_page_cannot_finish_over_a_withdrawn_decision(page, other_page, link):
    visit(page, link)
    press(page, "r", "r")
    visit(other_page, link)
    press(page, "k", "Delete")
    press(other_page, "f")
    expect(verdicts(other_page)).to_have_text(["undecided", "rejected"])
    expect(other_page.locator("#name")).to_have_text("a.png")
    assert stored() == [(["rejected"], False)]


def test_undo_takes_back_the_pages_own_step_and_says_which(page, other_page, link):
    visit(page, link)
    visit(other_page, link)
    press(page, "a")
    press(other_page, "j", "r")
    page.reload()
    settle(page)
    press(page, "n", "u")
    expect(page.locator("#status")).to_have_text("Undid accepting mark 1 on a.png")
    expect(verdicts(page)).to_have_text(["undecided", "rejected"])
    press(page, "u")
    expect(page.locator("#status")).to_have_text("Nothing to undo")
    assert stored() == [(["rejected"], False)]
    press(page, "Shift+U")
    expect(page.locator("#status")).to_have_text("Redid accepting mark 1 on a.png")
    assert stored() == [(["accepted", "rejected"], False)]


def test_another_reader_on_the_same_port_inherits_no_steps(page, serve, scan, results, tmp_path):
    folder = results({scan("a.png", 1): []})
    first = serve(folder)
    visit(page, first.link)
    press(page, "f")
    first.kill()
    options = "--port", str(urlsplit(first.link).port), "--decisions", tmp_path / "other.sqlite"
    visit(page, serve(folder, *options).link)
    press(page, "u")
    expect(page.locator("#status")).to_have_text("Nothing to undo")


def test_a_double_click_is_one_decision(page, link, browser_name):
    def slow_double_click(action):
        click(page, action)
        if browser_name == "chromium":
            page.mouse.down(click_count=2)
            page.mouse.up(click_count=2)
        else:  # Its driver counts clicks by the clock.
            button(page, action).dispatch_event("click", {"detail": 2})
        settle(page)

    visit(page, link)
    slow_double_click("accept")
    expect(verdicts(page)).to_have_text(["accepted", "undecided"])
    press(page, "r")
    slow_double_click("complete")
    button(page, "complete").dblclick()
    settle(page)
    expect(page.locator("#name")).to_have_text("film.png")
    assert sorted(stored()) == [([], True), (["accepted", "rejected"], True)]


def test_keys_typed_ahead_or_after_a_failure_are_dropped(page, link):
    visit(page, link)
    with held(page, "decide", fail=True):
        page.keyboard.press("a")
    settle(page)
    press(page, *"rrfaf")
    expect(page.get_by_role("alert")).to_contain_text("Not saved, on a.png")
    assert stored() == []

    press(page, "Escape")
    with held(page, "decide"):
        page.keyboard.type("arrfaf")
    settle(page)
    assert stored() == [(["accepted"], False)]


def test_a_click_during_a_slow_save_holds(page, link):
    visit(page, link)
    page.locator("#threshold").fill("0.2")
    with held(page, "decide"):
        page.keyboard.press("a")
        verdicts(page).last.click()
    settle(page)
    press(page, "r")
    expect(verdicts(page)).to_have_text(["accepted", "undecided", "rejected"])


def test_a_click_holds_even_if_the_save_ends_in_the_middle_of_it(page, link):
    visit(page, link)
    page.locator("#threshold").fill("0.2")
    with held(page, "decide"):
        page.keyboard.press("a")
        verdicts(page).last.hover()
        page.mouse.down()
    settle(page)
    page.mouse.up()
    press(page, "r")
    expect(verdicts(page)).to_have_text(["accepted", "undecided", "rejected"])


def test_a_search_keeps_the_keys_until_it_has_opened_a_hit(page, link):
    visit(page, link)
    press(page, "a", "k", "/", *"bx", "Enter", "Backspace")
    expect(page.get_by_label("Search")).to_have_value("b")
    names(page).first.click()
    settle(page)
    press(page, "f")
    assert sorted(stored()) == [([], True), (["accepted"], False)]


def test_a_control_gets_the_keys_that_are_typed_in_it(page, link):
    visit(page, link)
    page.get_by_label("Order").focus()
    press(page, *"ran")
    expect(page.get_by_label("Order")).to_have_value("sample")
    page.get_by_label("Order").select_option("name")
    press(page, "Escape")
    with held(page, "image"):
        page.keyboard.type("n/film")
    settle(page)
    expect(page.get_by_label("Search")).to_have_value("film")
    assert stored() == []


def test_a_cluster_added_on_a_proposal_is_a_mark_of_its_own(page, link):
    visit(page, link)
    press(page, "m", "Enter", "]")  # On the very centre of the first mark.
    expect(verdicts(page)).to_have_text(["undecided", "undecided", "added"])
    press(page, "j", "r")
    expect(verdicts(page)).to_have_text(["rejected", "undecided", "added"])
    (review,) = Store().reviews().values()
    assert [(each.x_px, each.y_px, each.radius_px) for each in review.clusters] == [(301, 350, 63)]


def test_a_raised_threshold_excuses_no_mark(page, link):
    visit(page, link)
    page.locator("#threshold").fill("1")
    expect(verdicts(page)).to_have_count(0)
    press(page, "f")
    expect(page.locator("#status")).to_have_text("First decide 2 open marks")
    press(page, "a", "r", "f")
    assert stored() == [(["accepted", "rejected"], True)]


def test_raising_the_threshold_hides_the_marks_that_finishing_brought_back(page, link):
    visit(page, link)
    page.locator("#threshold").fill("1")
    press(page, "f")
    expect(verdicts(page)).to_have_count(2)
    page.locator("#threshold").fill("0.95")
    expect(verdicts(page)).to_have_count(1)


@pytest.mark.parametrize("gesture", ["wheel", "left", "right"])
def test_a_gesture_in_one_of_four_views_chooses_it(page, link_to, exams, tmp_path, gesture):
    visit(page, link_to(exams((300, 400, 0.9))))
    press(page, "h", "h")
    expect(page.locator("#name")).to_have_text("colour-0.dcm")
    pane = page.locator(".pane", has_text="R CC")
    pane.hover()
    box = pane.bounding_box()
    if gesture == "wheel":
        page.mouse.wheel(0, -100)
    else:
        page.mouse.down(button=gesture)
        page.mouse.move(box["x"] + box["width"] / 2 + 30, box["y"] + box["height"] / 2, steps=3)
        page.mouse.up(button=gesture)
    expect(page.locator(".pane[aria-current=true] .caption")).to_contain_text("R CC")
    expect(page.locator("#name")).to_have_text("colour-3.dcm")
    press(page, "r", "f")
    assert [*Store().reviews()] == [read(tmp_path / "colour-3.dcm").pixel_hash]
    assert stored() == [(["rejected"], True)]


def test_a_gesture_chooses_its_view_while_another_is_still_opening(page, link_to, exams, tmp_path):
    visit(page, link_to(exams((300, 400, 0.9))))
    press(page, "h", "h")
    with held(page, "image"):
        page.keyboard.press("n")
        page.locator(".pane", has_text="R CC").click()
    settle(page)
    press(page, "r")
    assert [*Store().reviews()] == [read(tmp_path / "colour-3.dcm").pixel_hash]


def test_another_hanging_keeps_the_selected_mark(page, link_to, exams):
    visit(page, link_to(exams((50, 200, 0.99), (50, 600, 0.9))))
    press(page, "j", "h", "r")
    expect(verdicts(page)).to_have_text(["undecided", "rejected"])


def test_no_mark_is_decided_while_it_is_out_of_view(page, link):
    visit(page, link)
    press(page, "z", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp")  # From the first to the second.
    expect(page.locator("#marks [aria-selected=true]")).to_contain_text("2 ·")
    press(page, *["ArrowLeft"] * 6, "r")
    expect(page.locator("#refusal")).to_contain_text("Mark 2 was out of view")
    assert stored() == []
    press(page, "r")
    expect(verdicts(page)).to_have_text(["undecided", "rejected"])


def test_a_label_typed_ahead_during_a_save_goes_to_the_mark_that_was_seen(page, link):
    visit(page, link)
    with held(page, "decide"):
        page.keyboard.type("alsuspicious")
        page.keyboard.press("Enter")
    expect(page.locator("#marks")).to_contain_text("suspicious")
    assert labels() == {350: "suspicious"}

    settle(page)
    with held(page, "decide"):
        for key in "m", "Enter", *"lbenign", "Enter":
            page.keyboard.press(key)
    expect(page.locator("#marks .added")).to_contain_text("benign")
    expect(page.locator("#marks .accepted")).to_contain_text("suspicious")


def test_a_label_typed_ahead_of_the_next_mark_goes_to_the_one_before(page, link):
    visit(page, link)
    # Only the page itself can be sure to strike within its quarter of a second.
    page.evaluate("""() => new MutationObserver((_, observer) => {
      if (document.body.dataset.waiting !== "glance") return;
      observer.disconnect();
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "l" }));
    }).observe(document.body, { attributes: true })""")
    press(page, "a")
    expect(page.locator("#remarks")).to_contain_text("Mark 1 on a.png")
    press(page, *"malignant", "Enter")
    assert labels() == {350: "malignant"}


def test_a_label_with_no_mark_to_go_to_is_not_taken_for_keys(page, link):
    visit(page, link)
    with held(page, "image"):
        page.keyboard.type("nl")
    press(page, *"fine and malignant", "Enter")
    expect(page.locator("#remarks")).to_contain_text("No mark to label")
    expect(page.locator("#name")).to_have_text("b.png")
    assert stored() == []


@pytest.mark.parametrize(("theirs", "mine"), [("Delete", "f"), ("r", "a"), ("r", "Enter")])
def test_deciding_as_before_is_refused_if_another_page_has_changed_it(
    page, other_page, link, theirs, mine
):
    visit(page, link)
    press(page, "a", "a", "f", "p")
    visit(other_page, link)
    press(other_page, "p", theirs)
    before, now = stored(), verdicts(other_page).all_text_contents()
    press(page, *["l"] * (mine == "Enter"), mine)
    expect(page.get_by_text("another page has changed")).to_be_visible()
    expect(verdicts(page)).to_have_text(now)
    expect(page.locator("#status")).to_have_text("Not saved")
    assert stored() == before


def test_deciding_as_before_is_no_step_to_undo(page, link):
    visit(page, link)
    press(page, "2", "k", "r")
    expect(page.locator("#status")).to_have_text("Already saved")
    expect(page.locator("#marks")).to_contain_text("artery")
    press(page, "u")
    assert stored() == [([], False)]


def test_a_key_that_was_not_taken_is_named_until_one_is(page, link):
    visit(page, link)
    with held(page, "decide"):
        page.keyboard.type("af")
    settle(page)
    expect(page.locator("#status")).to_have_text("Saved")
    expect(page.get_by_text("Not taken: Fully reviewed (F)")).to_be_visible()
    press(page, "r")
    expect(page.locator("#refusal")).to_be_hidden()


def test_a_step_that_was_waiting_leaves_the_notice_of_a_later_key(page, link):
    visit(page, link)
    press(page, "a", "r")
    with held(page, "restore"):
        page.keyboard.type("uur")
    settle(page)
    assert stored() == [([], False)]
    expect(page.get_by_text("Not taken: Reject (R)")).to_be_visible()


def test_three_quick_clicks_undo_three_steps_unless_one_fails(page, link):
    visit(page, link)
    press(page, "a", "r", "f", "f")
    with held(page, "restore"):
        button(page, "undo").click(click_count=3)
    settle(page)
    assert sorted(stored()) == [([], False), (["accepted"], False)]
    with held(page, "restore", fail=True):
        button(page, "redo").click(click_count=3)
    settle(page)
    assert sorted(stored()) == [([], False), (["accepted"], False)]


def test_a_sample_size_gives_the_keys_back(page, link_to, scan, results, proposal):
    marks = [proposal(100, 100, 0.9), proposal(300, 300, 0.9)]
    visit(page, link_to(results({scan("a.png", 1): marks})))
    page.get_by_label("Order").select_option("sample")
    size = page.get_by_label("Sample size")
    size.press("Control+a")
    size.press("7")
    expect(size).not_to_be_focused()
    press(page, "2")
    expect(size).to_have_value("7")
    expect(page.locator("#refusal")).to_contain_text("The sample size stays 7")
    size.click(position={"x": 5, "y": 10})
    press(page, "r")
    assert stored() == [(["rejected", "rejected"], False)]


def test_a_late_backspace_mends_the_sample_size_and_withdraws_nothing(page, link):
    visit(page, link)
    press(page, "a", "k")
    page.get_by_label("Order").select_option("sample")
    size = page.get_by_label("Sample size")
    size.press("End")
    size.press("7")
    expect(size).not_to_be_focused()
    press(page, "Backspace")
    assert stored() == [(["accepted"], False)]
    expect(size).to_have_value("100")
    expect(size).not_to_be_focused()
    press(page, "z", "Backspace")
    assert stored() == [([], False)]


def test_a_list_that_is_closed_unchanged_gives_the_keys_back(page, link):
    visit(page, link)
    order = page.get_by_label("Order")
    order.click()
    press(page, "Escape", "r")
    order.click()
    order.click()
    press(page, "r")
    expect(order).to_have_value("score")
    assert stored() == [(["rejected", "rejected"], False)]


@pytest.mark.parametrize(("choice", "kept"), [("Keep theirs", "benign"), ("Replace", "malignant")])
def test_a_label_from_another_page_is_shown_beside_mine_for_a_choice(
    page, other_page, link, choice, kept
):
    visit(page, link)
    visit(other_page, link)
    press(other_page, *"lbenign", "Enter")
    press(page, *"lmalignant", "Enter", "Enter", "Enter")
    expect(page.locator("#theirs")).to_contain_text("benign")
    expect(page.get_by_label("Label", exact=True)).to_have_value("malignant")
    assert labels() == {350: "benign"}
    page.get_by_role("button", name=choice).click()
    expect(page.locator("#remarks")).to_be_hidden()
    assert labels() == {350: kept}


def test_a_label_that_is_refused_is_neither_sent_twice_nor_lost_in_silence(page, link):
    visit(page, link)
    press(page, *"lfaint")
    with held(page, "decide", fail=True):
        for key in "Enter", "Enter", "Escape":
            page.keyboard.press(key)
        expect(page.locator("#remarks")).to_be_hidden()
    settle(page)
    expect(page.get_by_role("alert")).to_contain_text("Not saved, on a.png")
    assert stored() == []


def test_a_form_that_has_just_closed_takes_no_key_and_no_focus(page, link):
    visit(page, link)
    press(page, "l")
    # The browser tells of the closing only later, which no key from outside is sure to come before.
    page.evaluate("""() => new Promise((resolve) => {
      const form = document.querySelector("#remarks");
      form.addEventListener("close", () => resolve(), { once: true });
      form.close();
      document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "l" }));
    })""")
    expect(page.get_by_label("Label", exact=True)).to_be_focused()


def test_letters_of_another_alphabet_go_by_their_place_on_the_keyboard(page, link):
    def strike(key, code, **held_down):
        event = {"key": key, "code": code, **held_down}
        page.locator("body").dispatch_event("keydown", event)  # Playwright has only US keys.
        settle(page)

    visit(page, link)
    strike("ф", "KeyA")
    strike("ρ", "KeyR")  # noqa: RUF001
    assert stored() == [(["accepted", "rejected"], False)]
    strike("я", "KeyZ", ctrlKey=True)
    strike("a", "KeyQ")  # A French keyboard's letters are what they say.
    assert stored() == [(["accepted", "accepted"], False)]
    strike(".", "Slash")  # Or the digits of the name that is typed next would reject marks.
    expect(page.get_by_label("Search")).to_be_focused()

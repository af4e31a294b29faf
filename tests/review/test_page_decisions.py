"""No decision is lost, or put on a mark or an image that it was not meant for."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from review.reader import button, click, held, names, press, settle, verdicts, visit

from microcalc.review import Store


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


def test_a_double_click_is_one_decision(page, link):
    def slow_double_click(action):
        click(page, action)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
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
    page.route("**/api/decide?*", lambda request: request.abort(), times=1)
    press(page, *"arrfaf")
    expect(page.get_by_role("alert")).to_contain_text("Not saved, on a.png")
    assert stored() == []

    press(page, "Escape")
    page.evaluate("new Promise(requestAnimationFrame)")  # The stage may refit without the message.
    settle(page)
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

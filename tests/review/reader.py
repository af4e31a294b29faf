"""What a reader does on the page, and sees there."""

import math
import time
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect

PATIENCE_MS = 120_000  # Only a failing test waits so long, or one on a very busy machine.
expect.set_options(timeout=PATIENCE_MS)


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, link):
    page.bring_to_front()  # In Firefox, a control has the focus only in the window that has it.
    page.goto(link)
    settle(page)


def press(page, *keys):
    """One key after another, each once the page has answered the last."""
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_function("() => document.body.ariaBusy === 'false'")


def button(page, action):
    return page.locator(f"[data-action={action}]")


def click(page, *actions):
    for action in actions:
        button(page, action).click()
        settle(page)


@contextmanager
def held(page, route, fail=False):
    """Keeps the page's requests to one address waiting until the block ends, or `fail` then."""
    waiting, holding, pattern = [], True, f"**/api/{route}?*"
    page.route(pattern, lambda request: waiting.append(request) if holding else request.continue_())
    yield
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not waiting:
        assert time.monotonic() < deadline, f"the page made no request to {route}"
        page.wait_for_timeout(10)
    holding = False
    for request in waiting:
        request.abort() if fail else request.continue_()


def look(page):
    """The stage without its instruments, as colour pixels, and its place on the page."""
    expect(page.locator(".pane[aria-busy=true]")).to_have_count(0)
    page.evaluate("new Promise(requestAnimationFrame)")
    box = page.locator("#stage").bounding_box()
    box = {name: math.ceil(value) for name, value in box.items()}
    box |= {"width": box["width"] - 2, "height": box["height"] - 2}
    words = page.locator("#instruments, .caption")
    words.evaluate_all("all => all.forEach((each) => { each.style.opacity = 0 })")
    shot = page.screenshot(clip=box)
    words.evaluate_all("all => all.forEach((each) => { each.style.opacity = '' })")
    return decoded(shot), box


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR).astype(int)


def bright_spot(page):
    """The centre of what is grey and bright on the screen, in the mouse's coordinates."""
    shot, box = look(page)
    weights = (shot.min(axis=2) - 40).clip(0) * (np.ptp(shot, axis=2) == 0)
    moments, scale = cv2.moments(weights.astype(np.float32)), shot.shape[1] / box["width"]
    x, y = ((moments[m] / moments["m00"] + 0.5) / scale for m in ("m10", "m01"))
    return box["x"] + x, box["y"] + y


def reload(page):
    page.reload()
    settle(page)


def verdicts(page):
    return page.locator("#marks [role=option] > :last-child")


def names(page):
    return page.locator("#rows [role=option] > :first-child")

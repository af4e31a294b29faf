"""What a reader does on the page, and sees there."""

import math
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, link):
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
def held(page, route):
    """Keeps the page's requests to one address waiting until the block ends."""
    waiting, pattern = [], f"**/api/{route}?*"
    page.route(pattern, lambda request: waiting.append(request))
    yield
    while not waiting:
        page.evaluate("new Promise(requestAnimationFrame)")
    for request in waiting:
        request.continue_()
    page.unroute(pattern)


def look(page):
    """The stage once it has come to rest, as colour pixels, and its place on the page."""
    box, last = page.locator("#stage").bounding_box(), None
    box = {name: math.ceil(value) for name, value in box.items()}
    box |= {"width": box["width"] - 2, "height": box["height"] - 50}  # Less the scale.
    while (shot := page.screenshot(clip=box)) != last:
        last = shot
        page.wait_for_timeout(200)
    return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR).astype(int), box


def verdicts(page):
    return page.locator("#marks [role=option] > :last-child")


def names(page):
    return page.locator("#rows [role=option] > :first-child")

"""Results folders with known marks, the real server, and a real browser."""

import math
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from microcalc.records import Calcification, Cluster, Findings
from microcalc.results import Input, Outcome, Record, Run


@pytest.fixture(autouse=True)
def decisions(tmp_path, monkeypatch):
    """No test touches the user's own decisions or cache."""
    path = tmp_path / "kept" / "decisions.sqlite"
    monkeypatch.setenv("MICROCALC_DECISIONS", str(path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return path


@pytest.fixture(scope="session")
def proposal():
    """Makes a cluster of five spots within 20 pixels of its centre."""

    def make(x_px, y_px, score):
        def ring(radius_px, n):
            turns = (2 * math.pi * i / n for i in range(n))
            return [(x_px + radius_px * math.cos(t), y_px + radius_px * math.sin(t)) for t in turns]

        spots = tuple(Calcification(x, y, 0.9, 0.4, 5.0) for x, y in ring(20, 5))
        return Cluster(x_px, y_px, score, 4.0, "grouped", tuple(ring(40, 12)), spots)

    return make


@pytest.fixture
def scan(tmp_path):
    """Writes a 16-bit image: these pixels, or noise from this seed."""

    def write(name, pixels):
        if isinstance(pixels, int):
            pixels = np.random.default_rng(pixels).integers(20_000, 30_000, (701, 603))
        path = tmp_path / "images" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", pixels.astype(np.uint16))[1].tobytes())
        return path

    return write


@pytest.fixture
def results(tmp_path):
    """Records files at 0.1 mm, each with its proposals, its findings, or a status and reason."""

    def record(outcomes, name="results", **model):
        with Record.create(tmp_path / name, Run(tmp_path / "images", name, **model)) as made:
            for path, outcome in outcomes.items():
                source = Input(path, 0.1, patient=path.name)
                outcome = Findings(tuple(outcome)) if isinstance(outcome, list) else outcome
                if isinstance(outcome, Findings):
                    made.add(Outcome.analysed(source, source.read(), outcome))
                else:
                    made.add(Outcome(source, *outcome))
        return tmp_path / name

    return record


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@contextmanager
def _watched_page(browser, scale=1):
    """Fails the test if a script crashes, or if anything is asked of another host."""
    page = browser.new_page(viewport={"width": 1366, "height": 768}, device_scale_factor=scale)
    faults, asked = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert not faults
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in asked)


@pytest.fixture
def page(browser, request):
    with _watched_page(browser, getattr(request, "param", 1)) as page:
        yield page


@pytest.fixture
def other_page(browser):
    with _watched_page(browser) as page:
        yield page

"""Results folders with known marks, the real server, and a real browser."""

import math
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Thread

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from pydicom import Dataset, uid
from review.reader import PATIENCE_MS

from microcalc.records import Calcification, Cluster, Findings
from microcalc.results import Input, Outcome, Record, Run
from microcalc.review import Store
from microcalc.review.folder import Folder
from microcalc.review.server import Server


@pytest.fixture(autouse=True)
def decisions(tmp_path, monkeypatch):
    """No test touches the user's own decisions or cache."""
    path = tmp_path / "kept" / "decisions.sqlite"
    monkeypatch.setenv("MICROCALC_DECISIONS", str(path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return path


@pytest.fixture(scope="session")
def proposal():
    """Makes a cluster of five calcifications within 20 pixels of its centre."""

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


@pytest.fixture
def exams(tmp_path, proposal):
    """Records a patient's four views and two more, all stored with the chest wall on the left."""
    views = [
        (1, "L", "MLO"),
        (1, "L", "CC"),
        (1, "R", "MLO"),
        (1, "R", "CC"),
        (2, "L", "CC"),
        (2, "R", "XCCL"),
    ]

    def record(*marks):
        with Record.create(tmp_path / "r", Run(tmp_path, "model")) as record:
            for n, (study, side, view) in enumerate(views):
                pixels = np.zeros((800, 600), np.uint16)
                pixels[:, : 100 + 60 * n] = np.random.default_rng(n).integers(2000, 3000, (800, 1))
                file = Dataset()
                file.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
                file.Modality, file.PatientID, file.StudyInstanceUID = "MG", "p", f"2.25.{study}"
                file.ImageLaterality, file.ViewPosition, file.PixelSpacing = side, view, [0.1, 0.1]
                file.set_pixel_data(pixels, "MONOCHROME2", 12)
                file.save_as(tmp_path / f"colour-{n}.dcm", enforce_file_format=True)
                source = Input(tmp_path / f"colour-{n}.dcm")
                record.add(
                    Outcome.analysed(
                        source, source.read(), Findings(tuple(proposal(*each) for each in marks))
                    )
                )
        return tmp_path / "r"

    return record


@pytest.fixture
def link_to():
    """Serves a folder from a thread of this process, which spares each test the command's start.

    A test of the command itself, or of a server that dies, takes `serve`.
    """
    with ExitStack() as stack:

        def start(path, **options):
            server = Server(stack.enter_context(Folder.open(path, **options)), Store())
            thread = Thread(target=server.run)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server.link

        yield start


@pytest.fixture(scope="module")
def browser_name():
    return "chromium"


@pytest.fixture(scope="module")  # No longer: other tests need this thread free of its event loop.
def tabs(program, browser_name):
    """Gives a browser's tab by name. It is used again, since a new one costs a second.

    All that the page keeps goes by its link, and every server has a new link.
    """
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    with sync_playwright() as playwright:
        path = program(browser_name)
        if browser_name == "chromium":
            browser = playwright.chromium.launch(executable_path=path, args=quiet)
        else:  # The channel for a stock Firefox, which is driven by WebDriver BiDi.
            browser = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        yield cache(lambda name, scale: browser.new_page(device_scale_factor=scale))


@contextmanager
def _watched(page):
    """Fails the test if a script crashes, or if anything is asked of another host."""
    faults, asked = [], []
    listeners = {"pageerror": lambda e: faults.append(e), "request": lambda r: asked.append(r.url)}
    for event, listener in listeners.items():
        page.on(event, listener)
    page.set_viewport_size({"width": 1366, "height": 768})
    page.set_default_timeout(PATIENCE_MS)
    # A first route that is set on a loaded page now and then misses the next request.
    page.route("**/never", lambda request: request.abort())
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not faults
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in asked)


@pytest.fixture
def page(tabs, link_to, request):  # With `link_to`, so that the page goes before its server does.
    with _watched(tabs("first", getattr(request, "param", 1))) as page:
        yield page


@pytest.fixture
def other_page(tabs, link_to):
    with _watched(tabs("second", 1)) as page:
        yield page

"""How long the review page keeps a reader waiting: python benchmarks/review.py [IMAGES]

Times are the page's own clock, in headless Chromium without a GPU, up to the frame after the last
tile in view has been drawn. The images are 7-megapixel phantoms in JPEG-lossless DICOM.
IMAGES is the length of the long worklist, by default 20,000.
"""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
import pydicom
from playwright.sync_api import sync_playwright

from microcalc.records import Facts, Findings
from microcalc.results import Input, Outcome, Record, Run
from microcalc.simulation import phantom

COMMAND = Path(sys.executable).with_name("microcalc")
SPACING_MM = 0.0575
SHORT = 6
LONG = int(sys.argv[1]) if sys.argv[1:] else 20_000
WHEN_SETTLED = """
window.settled = () => new Promise((resolve) => {
  const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  const done = () => ["", "glance"].includes(document.body.dataset.waiting)
    && !document.querySelector(".pane[aria-busy=true]");
  new MutationObserver(() => done() && painted())
    .observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
});
window.first = settled();
"""
TIME_A_KEY = """async (key) => {
  const [start, end] = [performance.now(), settled()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key }));
  return (await end) - start;
}"""
TIME_A_SEARCH = """() => {
  const [start, search] = [performance.now(), document.querySelector("#search")];
  search.value = "77";
  search.dispatchEvent(new Event("input", { bubbles: true }));
  return performance.now() - start;
}"""


def write_dicom(pixels, path):
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.DigitalMammographyXRayImageStorageForPresentation
    file.Modality, file.PixelSpacing = "MG", [SPACING_MM, SPACING_MM]
    file.set_pixel_data(pixels, "MONOCHROME2", 12)
    file.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    stream = imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=12)
    file.PixelData = pydicom.encaps.encapsulate([stream])
    file.save_as(path, enforce_file_format=True)


def write_runs(work):
    (work / "images").mkdir()
    pixels = phantom(0, SPACING_MM, 3)[0].pixels
    for n in range(SHORT):
        write_dicom(np.roll(pixels, n, axis=0), work / "images" / f"{n}.dcm")
    subprocess.run([COMMAND, "detect", "images", "--out=short"], cwd=work, capture_output=True)
    source = Input(work / "images" / "0.dcm")
    with Record.open(work / "short") as short, Record.create(work / "long", Run(work, "")) as long:
        long.add(Outcome.analysed(source, source.read(), short.findings("0.dcm")))
        for n in range(LONG - 1):
            source = Input(work / f"patient-{n // 4:05}" / f"view-{n % 4}.dcm", patient=f"{n // 4}")
            long.add(Outcome(source, "analysed", "", Findings(()), Facts(pixel_hash=f"{n:032}")))


@contextmanager
def fresh_page(browser, folder):
    """A new server and profile. The server reads the worklist before it prints its link."""
    words = [COMMAND, "review", folder, "--decisions", folder / "decisions.sqlite"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.add_init_script(WHEN_SETTLED)
    start = time.perf_counter()
    with subprocess.Popen(words, **pipes) as server:
        try:
            link = server.stdout.readline().strip()
            link_ms = 1000 * (time.perf_counter() - start)
            page.goto(link)
            first_ms = page.evaluate("first")
            assert page.locator("#notice").is_hidden(), page.locator("#notice").text_content()
            yield page, (link_ms, first_ms, link_ms + first_ms)
            page.close()
        finally:
            server.terminate()


def report(what, times_ms):
    print(f"{what:56} {median(times_ms):6.0f} ms")


def main(work, browser):
    write_runs(work)
    short, long, following, saved, windowed, searched = [], [], [], [], [], []
    for _ in range(3):
        with fresh_page(browser, work / "short") as (page, opening_ms):
            short.append(opening_ms)
            for _ in range(3):
                page.wait_for_selector("#why[aria-busy=false]", timeout=60_000)
                page.wait_for_timeout(500)  # A quick reader.
                windowed.append(page.evaluate(TIME_A_KEY, ","))
                page.keyboard.press("m")
                saved.append(page.evaluate(TIME_A_KEY, "Enter"))
                following.append(page.evaluate(TIME_A_KEY, "n"))
        with fresh_page(browser, work / "long") as (page, opening_ms):
            long.append(opening_ms)
            searched.append(page.evaluate(TIME_A_SEARCH))
    spans = "the command to the link", "the link to the first image", "the command to that image"
    for images, openings in (SHORT, short), (LONG, long):
        for span, times_ms in zip(spans, zip(*openings, strict=True), strict=True):
            report(f"{images:,} images: from {span}", times_ms)
    report("The next image", following)
    report("A decision, on disk and shown", saved)
    report("A change of window", windowed)
    report(f"A search of {LONG:,} images", searched)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        main(Path(scratch), playwright.chromium.launch(executable_path=shutil.which("chromium")))

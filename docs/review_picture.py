"""Makes review.png, the review page on phantoms: python docs/review_picture.py"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from microcalc.simulation import phantom

COMMAND = Path(sys.executable).with_name("microcalc")
VIEWS = ("R-CC", "L-CC", "R-MLO", "L-MLO")
EXAMS = ((2, 0, 1, 0), (3, 0, 0, 1), (0, 1, 0, 0))
"""The number of clusters in each view."""


def analyse_phantoms(work: Path) -> None:
    lines = ["image,patient", "blank.png,"]
    cv2.imwrite(str(work / "blank.png"), np.zeros((900, 700), np.uint8))
    for patient, exam in enumerate(EXAMS, 1):
        for seed, (view, clusters) in enumerate(zip(VIEWS, exam, strict=True), 4 * patient - 4):
            pixels, name = phantom(seed, 0.1, clusters)[0].pixels, f"phantom-{patient}-{view}.png"
            cv2.imwrite(str(work / name), pixels[:, ::-1] if view[0] == "R" else pixels)
            lines.append(f"{name},{patient}")
    (work / "list.csv").write_text("\n".join(lines))
    subprocess.run([COMMAND, "detect", "list.csv", "--spacing-mm=0.1", "--out=phantoms"], cwd=work)


def photograph(link: str, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 800})

        def press(*keys: str) -> None:
            for key in keys:
                page.keyboard.press(key)
                page.wait_for_selector("body[aria-busy=false]")

        page.goto(link)
        page.wait_for_selector("body[aria-busy=false]")
        page.get_by_label("Order").select_option("name")
        for view, clusters in zip(VIEWS, EXAMS[0], strict=True):
            press("/", *f"1-{view}", "Enter", "Escape")
            marks = page.locator("#marks .open").count()
            press(*("a" * clusters).ljust(marks, "r")[:marks], "f")
        press("/", *"2-R-CC", "Enter", "Escape", *"hadd")  # Hang the pair, accept, darken twice.
        page.wait_for_selector("#why[aria-busy=false]", timeout=120_000)
        page.wait_for_selector(".pane[aria-busy=true]", state="detached")
        page.locator("#kept").evaluate("line => line.remove()")  # It names a scratch file.
        page.screenshot(path=picture)
    # A palette halves the file. The octree keeps the small coloured parts; the greys are added.
    shot = Image.open(picture).convert("RGB")
    colours = shot.quantize(156, Image.Quantize.FASTOCTREE).getpalette()[: 3 * 156]
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours + np.linspace(0, 255, 100).round().astype(int).repeat(3).tolist())
    shot.quantize(palette=palette, dither=Image.Dither.NONE).save(picture, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        analyse_phantoms(Path(scratch))
        words = [COMMAND, "review", "phantoms", "--decisions=decisions.sqlite"]
        with subprocess.Popen(words, cwd=scratch, stdout=subprocess.PIPE, text=True) as server:
            try:
                photograph(server.stdout.readline().strip(), Path(__file__).with_name("review.png"))
            finally:
                server.terminate()

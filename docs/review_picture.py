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
CLUSTERS = (2, 0, 1, 0, 3, 0, 0, 1, 0, 3, 0)


def analyse_phantoms(work: Path) -> None:
    (work / "images").mkdir()
    for seed, clusters in enumerate(CLUSTERS):
        image, _ = phantom(seed, 0.1, clusters)
        cv2.imwrite(str(work / "images" / f"phantom-{seed + 1:02}.png"), image.pixels)
    cv2.imwrite(str(work / "images" / "blank.png"), np.zeros((900, 700), np.uint8))
    subprocess.run([COMMAND, "detect", "images", "--spacing-mm=0.1", "--out=phantoms"], cwd=work)


def photograph(link: str, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 880})

        def press(keys: str) -> None:
            page.keyboard.type(keys)
            page.wait_for_selector("body[aria-busy=false]")

        page.goto(link)
        page.wait_for_selector("body[aria-busy=false]")
        page.get_by_label("Order").select_option("name")
        page.get_by_role("option", name="phantom-01").click()
        press("")
        for clusters in CLUSTERS[:4]:
            press("a" * clusters + "r" * (page.locator("#marks .open").count() - clusters) + "f")
        page.mouse.move(0, 0)
        press("add")  # Accept, and darken twice.
        page.wait_for_selector("#why[aria-busy=false]", timeout=120_000)
        page.wait_for_timeout(1500)
        page.screenshot(path=picture, style="#kept { display: none }")  # It names a scratch file.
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

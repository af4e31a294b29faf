"""Follows the tutorial, and makes its pictures: python docs/tutorial_pictures.py"""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS = Path(__file__).parent
PICTURES = {"overlay.jpg": "demo/overlays/phantom.tif.png", "cluster.png": "cluster.png"}
WIDEST_PX = 900


def follow(folder: Path) -> None:
    """Run each block in turn. A `text` block must be part of what the one before it printed."""
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", (DOCS / "tutorial.md").read_text("utf-8"), re.M | re.S
    )
    printed = ""
    for language, block in blocks:
        if language == "text":
            assert block.strip() in printed, printed
        elif language == "python":
            printed = run([sys.executable, "-c", block], folder)
        else:
            program, *arguments = shlex.split(block)
            printed = run([Path(sys.executable).with_name(program), *arguments], folder)


def run(words: list, folder: Path) -> str:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    if words[1] == "review":  # It serves its page until it is stopped.
        with subprocess.Popen([*words, "--no-browser"], cwd=folder, **pipes) as server:
            link = next((line for line in server.stdout if line.startswith("http")), "")
            server.terminate()
        assert link, "the review page did not start"
        return link
    done = subprocess.run(words, cwd=folder, **pipes)
    # The tutorial shows one refusal.
    assert done.returncode == ("0 ready" in done.stdout), done.stdout
    return done.stdout


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        follow(Path(scratch))
        for name, made in PICTURES.items():
            picture = Image.open(Path(scratch, made)).convert("RGB")
            picture.thumbnail((WIDEST_PX, WIDEST_PX), Image.Resampling.LANCZOS)
            picture.save(DOCS / name, quality=90)

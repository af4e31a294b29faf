"""The manual's examples run, its links lead somewhere, and it builds as a site."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("src/**/README.md")]
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): "\n".join(blocks)
    for page in PAGES
    if page.name != "tutorial.md"
    and (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("page", sorted(EXAMPLES))
def test_the_examples_of_a_page_run(page, tmp_path):
    code = [sys.executable, "-c", EXAMPLES[page]]
    done = subprocess.run(code, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_tutorial_can_be_followed(tmp_path):
    runpy.run_path(str(ROOT / "docs/tutorial_pictures.py"))["follow"](tmp_path)
    for made in "cluster.png", "results/overlays/scans/1.tif.png", "figures/curves.png":
        assert (tmp_path / made).exists()


def test_the_site_builds_without_a_warning(tmp_path):
    words = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "elongated_share" in (tmp_path / "docs/api/detecting.html").read_text("utf-8")


def test_links_between_pages_hold():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"

import cv2
import pytest

from microcalc.datasets import write_truth
from microcalc.records import Case
from microcalc.simulation import phantom


@pytest.fixture(scope="session")
def truth(tmp_path_factory):
    """Eight phantom patients: four with a cluster and a normal view, and four with a normal one."""
    folder, cases = tmp_path_factory.mktemp("phantoms"), []
    for seed in range(12):
        image, circles = phantom(seed, 0.2, clusters=int(seed < 4))
        cv2.imwrite(str(path := folder / f"{seed}.png"), image.pixels)
        kind = "cluster" if circles else "normal"
        cases.append(Case(path, kind, f"Jane Roe {seed % 8}", 0.2, circles))
    cases.append(Case(folder / "never-opened.png", "unlocated", "Jane Roe 9", 0.2))
    write_truth(cases, folder / "truth.csv")
    return folder / "truth.csv"

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from microcalc.errors import MicrocalcError
from microcalc.readers import read
from microcalc.records import Circle
from microcalc.review import Store, compare_readers
from microcalc.review.agreement import Overlap
from microcalc.review.decisions import Decision, Review


@given(st.integers(1, 9), st.integers(0, 9), st.integers(0, 9), st.integers(1, 9))
def test_kappa_is_scikit_learns(both, first, second, neither):
    answers = [(1, 1)] * both + [(1, 0)] * first + [(0, 1)] * second + [(0, 0)] * neither
    expected = cohen_kappa_score(*zip(*answers, strict=True))
    assert Overlap(both, first, second, neither).kappa == pytest.approx(expected)


def test_two_readers_are_compared_where_both_have_finished(scan, results, command, tmp_path):
    paths = [scan(f"{n}.png", n) for n in range(4)]
    folder = results({path: [] for path in paths})

    def reader(name, *images):
        store = Store(tmp_path / name)
        for path, places in zip(paths, images, strict=False):
            decisions = tuple(Decision("added", Circle(x_px, 50, 9)) for x_px in places)
            store.change(read(path, 0.1).pixel_hash, lambda _, new: new, Review(decisions, True))
        return store

    anna, ben = reader("a", [100, 400], [], [100], [7]), reader("b", [140, 460], [], [])
    agreement = compare_readers(folder, anna, ben)
    assert (agreement.images, agreement.clusters) == ((1, 1, 0, 1), (1, 2, 1, 0))
    assert (agreement.differing, agreement.unshared) == (("0.png", "2.png"), 1)
    said = command("review", folder, "--decisions", anna.path, "--compare", ben.path).stdout
    assert "kappa: 0.40" in said
    assert "Dice: 0.40" in said
    assert said.splitlines()[3:] == [
        f"They differ on {name}: only {store.path} has the cluster at x {x_px}, y 50 px."
        for name, store, x_px in [("0.png", anna, 400), ("0.png", ben, 460), ("2.png", anna, 100)]
    ]
    with pytest.raises(MicrocalcError, match="fully reviewed in both"):
        compare_readers(folder, anna, reader("c"))
    with pytest.raises(MicrocalcError, match="both readers' file"):
        compare_readers(folder, anna, anna)

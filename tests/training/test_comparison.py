"""What `train` says of before and after, on scores made by hand."""

from microcalc.evaluation import ImageScores
from microcalc.training.comparison import verdict

UNDECIDED = "cannot tell the two apart"


def normals(marks):
    """A patient for each count of marks over the default threshold."""
    return [ImageScores(n, (), [0.9] * count + [0.5]) for n, count in enumerate(marks)]


def clusters(scores):
    return [ImageScores(f"c{n}", [score]) for n, score in enumerate(scores)]


def line(text, start):
    (found,) = (line for line in text.splitlines() if line.startswith(f"- {start}"))
    return found


def test_nearer_to_a_quarter_is_better_and_further_is_worse():
    many, meant = normals([1, 2, 1, 0] * 10), normals([0, 1, 0, 0] * 10)
    said = verdict(many, meant, "old", retrained=False)
    assert "1.00 (" in said.split("before,")[0]
    assert "before, 0.25 (" in said
    assert "Better" in line(said, "False marks")
    assert "no located cluster" in said
    assert UNDECIDED not in said
    assert "Worse" in verdict(meant, many, "old", retrained=False)


def test_one_speckled_patient_decides_nothing():
    usual = [0, 1, 0, 0] * 10
    assert UNDECIDED in verdict(normals([40, *usual]), normals([0, *usual]), "old", False)


def test_fewer_marks_are_no_better_if_the_old_rate_may_have_been_right():
    # Twelve patients lose a mark each, so the rate has surely fallen. But without the one speckled
    # patient, it has fallen from 0.25 to 0.05.
    before, after = normals([12] + [1] * 15 + [0] * 44), normals([12] + [1] * 3 + [0] * 56)
    said = verdict(before, after, "old", retrained=False)
    assert "0.45 (" in said
    assert "before, 0.25 (" in said
    assert "Better" not in said
    assert "cannot tell which is better" in said


def test_rates_either_side_of_a_quarter_are_told_apart():
    before, after = (normals([1] * marked + [0] * (100 - marked)) for marked in (45, 5))
    said = verdict(before, after, "old", retrained=False)
    assert "Changed, but" in line(said, "False marks")
    assert UNDECIDED not in said


def test_three_clusters_decide_nothing_though_all_are_gained():
    before, after = (normals([0, 1, 0, 0]) + clusters([score] * 3) for score in (0.1, 0.99))
    assert UNDECIDED in verdict(before, after, "old", retrained=True)
    assert "Clusters marked (3 lost, 0 gained)" in verdict(after, before, "old", retrained=False)


def test_higher_scores_alone_mark_more_but_find_no_more_at_the_same_rate():
    before = [ImageScores(n, (), [0.3]) for n in range(20)] + clusters([0.7] * 12)
    after = [ImageScores(n, (), [0.6]) for n in range(20)] + clusters([0.9] * 12)
    said = verdict(before, after, "old", retrained=True)
    assert "Better" in line(said, "Clusters marked")
    assert "No clear difference" in line(said, "Clusters found")


def test_better_networks_find_more_at_the_same_rate():
    def said(marks):
        before, after = (normals(marks) + clusters([score] * 12) for score in (0.1, 0.7))
        return line(verdict(before, after, "old", retrained=True), "Clusters found")

    assert "Better" in said([1] + [0] * 19)
    # One more mark among these twenty normals, and neither would find a cluster at that rate.
    assert "No clear difference" in said([0, 1, 0, 0] * 5)

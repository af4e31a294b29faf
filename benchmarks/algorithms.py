"""Time the published algorithms beside the stock libraries, on one thread.

    python benchmarks/algorithms.py [FILM...]

The films default to four of mini-MIAS in ../shared. Each time is the best of several runs.
"""

import sys
import time
import warnings
from functools import partial, reduce
from pathlib import Path

import cv2
import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from microcalc.ammlp import Settings, train
from microcalc.morphology import top_hat
from microcalc.segmentation import kmeans, nearest, som

MIAS = Path(__file__).parents[2] / "shared/data/mias"
FILMS = [MIAS / f"mdb{number}.pgm" for number in (209, 219, 239, 249)]
SQUARE = np.ones((7, 7), np.uint8)
REGION_PX = 256


def race(pairs, repeats):
    """Stock time over ours, summed over (ours, stock) pairs, and the last results of both."""
    seconds, results = np.full((len(pairs), 2), np.inf), np.empty((len(pairs), 2), object)
    for index, pair in enumerate(pairs):
        pair[0]()  # Compiling is not what is timed.
        for _ in range(repeats):
            for side, work in enumerate(pair):
                start = time.process_time()
                results[index, side] = work()
                seconds[index, side] = min(seconds[index, side], time.process_time() - start)
    ours, stock = seconds.mean(axis=0)
    return stock / ours, f"{ours * 1e3:.2f} ms beside {stock * 1e3:.2f} ms", results


def report(what, ratio, target, holds, details):
    print(f"{what:<52}{ratio:7.2f}  {target:<13}{'met' if holds else 'MISSED':<8}{details}")


def shifted_top_hat(pixels):
    def under(operation, image, border):
        padded, (rows, columns) = np.pad(image, 3, constant_values=border), image.shape
        shifts = (padded[y : y + rows, x : x + columns] for y, x in np.ndindex(SQUARE.shape))
        return reduce(
            lambda so_far, shift: operation(so_far, shift, out=so_far), shifts, image.copy()
        )

    eroded = under(np.bitwise_and, pixels, np.iinfo(pixels.dtype).max)
    return pixels - under(np.bitwise_or, eroded, 0)


def top_hats(size, images):
    stock = partial(cv2.morphologyEx, op=cv2.MORPH_TOPHAT, kernel=SQUARE)
    pairs = [(partial(top_hat, image, SQUARE), partial(stock, image)) for image in images]
    ratio, times, results = race(pairs, 20)
    holds = 1 / ratio <= 1.2 and all(np.array_equal(*pair) for pair in results)
    report(
        f"Thermometer top-hat, {size}: time over OpenCV's", 1 / ratio, "at most 1.2", holds, times
    )

    pairs = [
        (partial(top_hat, image, SQUARE, "binary"), partial(shifted_top_hat, image))
        for image in images
    ]
    ratio, times, results = race(pairs, 5)
    holds = ratio >= 3 and all(np.array_equal(*pair) for pair in results)
    report(f"Binary top-hat, {size}: speed over NumPy's", ratio, "at least 3", holds, times)


def central_region(film):
    top, left = ((side - REGION_PX) // 2 for side in film.shape)
    return film[top : top + REGION_PX, left : left + REGION_PX].copy()


def four_features(region):
    enhanced = top_hat(region, SQUARE).astype(np.float32)
    mean = cv2.blur(enhanced, (3, 3))
    deviation = np.sqrt(np.maximum(cv2.blur(enhanced**2, (3, 3)) - mean**2, 0))
    return np.dstack([enhanced, mean, cv2.blur(enhanced, (5, 5)), deviation]).reshape(-1, 4)


def distances(points, prototypes):
    return np.linalg.norm(points - prototypes[nearest(points, prototypes)], axis=1).astype(float)


def k_means(regions):
    def ours(points, seed):
        prototypes = kmeans(points, 6, seed)
        nearest(points, prototypes)  # scikit-learn labels the points too.
        return prototypes

    def stock(points, seed):
        return KMeans(6, n_init=1, random_state=seed).fit(points).cluster_centers_

    # Either side may end in a poorer local minimum, so inertia is compared over several seeds.
    runs = [(points, seed) for points in regions for seed in range(5)]
    ratio, times, results = race([(partial(ours, *run), partial(stock, *run)) for run in runs], 3)
    inertia = np.array(
        [
            [np.sum(distances(points, side) ** 2) for side in pair]
            for (points, _), pair in zip(runs, results, strict=True)
        ]
    )
    excess = np.mean(inertia[:, 0] / inertia[:, 1]) - 1
    holds, details = ratio >= 4 and excess <= 0.01, f"{times}; inertia {excess:+.2%}"
    report("k-means, region: speed over scikit-learn's", ratio, "at least 4", holds, details)


def maps(regions, shape):
    def stock(points):
        network = MiniSom(
            *shape,
            4,
            sigma=max(shape) / 2,
            decay_function="linear_decay_to_zero",
            sigma_decay_function="inverse_decay_to_one",
            random_seed=0,
        )
        network.random_weights_init(points)
        network.train(points, len(points), random_order=True)
        return network.get_weights().reshape(-1, 4)

    pairs = [
        (partial(som, points, shape, steps=len(points)), partial(stock, points))
        for points in regions
    ]
    ratio, times, results = race(pairs, 2)
    errors = np.array(
        [
            [distances(points, side).mean() for side in pair]
            for points, pair in zip(regions, results, strict=True)
        ]
    )
    excess = np.mean(errors[:, 0] / errors[:, 1]) - 1
    holds, details = ratio >= 200 and excess <= 0, f"{times}; quantisation error {excess:+.1%}"
    report(
        f"SOM, {shape[0]} x {shape[1]}: speed over MiniSom's", ratio, "at least 200", holds, details
    )


def perceptrons(count, inputs, settings):
    x = np.random.default_rng(0).standard_normal((2 * count, inputs), np.float32)
    labels = x[:, 0] * x[:, 1] + x[:, 2] > 0
    stock = MLPClassifier(
        settings.hidden,
        "tanh",
        solver="adam" if settings.optimiser == "adam" else "sgd",
        alpha=0,
        batch_size=settings.batch_size,
        learning_rate_init=settings.learning_rate,
        momentum=0,
        max_iter=settings.epochs,
        n_iter_no_change=settings.epochs,
        random_state=0,
    )
    seen = x[:count], labels[:count]
    ratio, times, [(ours, _)] = race(
        [(partial(train, *seen, settings), partial(stock.fit, *seen))], 3
    )
    accuracy = np.mean((ours.logits(x[count:])[:, 0] > 0) == labels[count:])
    details = (
        f"{times}; accuracy {accuracy:.1%} beside {stock.score(x[count:], labels[count:]):.1%}"
    )
    network = "-".join(map(str, ours.sizes))
    what = f"AMMLP {network} by {settings.batch_size}: speed over scikit-learn's"
    report(what, ratio, "at least 2", ratio >= 2, details)


def main(paths):
    films = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    if any(film is None for film in films):
        raise SystemExit(__doc__)
    regions = [central_region(film) for film in films]
    top_hats("region", regions)
    top_hats("film", films)
    top_hats("7 MP", [cv2.resize(films[0].astype(np.uint16) * 16, (2294, 3062))])
    points = [four_features(region) for region in regions]
    k_means(points)
    maps(points, (2, 3))
    maps(points[:1], (8, 8))
    perceptrons(50_000, 123, Settings(hidden=(32, 32), batch_size=256, epochs=5))
    perceptrons(
        1000,
        9,
        Settings(hidden=(8,), batch_size=1, epochs=5, optimiser="descent", learning_rate=0.05),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(sys.argv[1:] or FILMS)

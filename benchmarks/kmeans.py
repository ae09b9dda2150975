"""`kmeans()` and `KMeans` against cv2.kmeans, faiss and scikit-learn, on the same rows."""

from collections.abc import Callable
from functools import partial
from itertools import product
from statistics import fmean, geometric_mean
from typing import Any

import cv2
import faiss
import numpy as np
from sklearn import cluster

from benchmarks.inputs import Settings, load
from benchmarks.rivals import PIXEL_CRITERIA, pixel_rows
from benchmarks.table import Table, at_least, at_most, duration, ratio
from benchmarks.timing import time_call
from quantize import KMeans, kmeans

SEEDS = (1, 2, 3)
POINTS = 100_000
# The rivals define their tolerances differently, so distinct points stop on a count alone.
POINT_CRITERIA = (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
PHOTOS = 6
HEADINGS = ("ours", "rival", "speed", "speed target", "compactness", "target")

Criteria = tuple[int, int, float]
Clusterer = Callable[[np.ndarray, int, Criteria, int], Any]  # Gives labels and centers.


def run(settings: Settings) -> None:
    _compare_pixels(settings)

    title = f"{POINTS:,} distinct points, {POINT_CRITERIA[1]} iterations"
    table = Table(f"{title}, against the faster and the more compact rival", *HEADINGS)
    speeds = []
    for shape, dimensions, k in product(
        ("blobs", "uniform"), (2, 8, 32, 128), settings.counts(8, 256)
    ):
        if settings.wants(row := f"{shape}, {dimensions}-D, K={k}"):
            count = max(settings.scaled(POINTS), k)
            if shape == "blobs":
                data = _blobs(count, dimensions, k, spread=0.02)[0]
            else:
                data = np.random.default_rng(0).random((count, dimensions), np.float32)
            rivals = [_opencv, _scikit_learn]
            speeds.append(_compare(table, row, rivals, (data, k, POINT_CRITERIA), 1))
    if speeds:
        mean = geometric_mean(speeds)
        table.add("geometric mean", "", "", ratio(mean), at_least(mean, 2), "", "")

    if settings.wants("labels"):
        _compare_labels(settings.scaled(POINTS))


def _compare_pixels(settings: Settings) -> None:
    ours, theirs = partial(_estimator, KMeans), partial(_estimator, cluster.KMeans)
    contests = [  # The rival, K, the two tools, their criteria, and the speed to reach.
        ("cv2, 20 iterations", 8, _ours, _opencv, POINT_CRITERIA, 10),
        ("cv2, eps 0.2", 8, _ours, _opencv, PIXEL_CRITERIA, 10),
        ("cv2, eps 0.2", 256, _ours, _opencv, PIXEL_CRITERIA, 50),
        ("faiss, defaults", 16, _our_defaults, _faiss, POINT_CRITERIA, 1),
        *(("scikit-learn", k, ours, theirs, POINT_CRITERIA, 5) for k in (8, 16, 64)),
    ]
    paths = settings.paths(PHOTOS)
    title = f"Pixel rows of {len(paths)} photos: geometric means of means over {len(SEEDS)} seeds"
    table = Table(title, *HEADINGS, "slowest", "least compact")
    for name, k, *tools, criteria, least_speed in contests:
        if not (settings.counts(k) and settings.wants(row := f"pixels, {name}, K={k}")):
            continue
        # OpenCV takes seconds for each run at this K.
        photos = [pixel_rows(load(path)) for path in (paths[:1] if k == 256 else paths)]
        tools[0](photos[0], k, criteria, 0)  # Load the kernels.
        own, rival = (
            np.array([_measure(tool, data, k, criteria) for data in photos]) for tool in tools
        )
        speeds, relatives = rival[:, 0] / own[:, 0], own[:, 1] / rival[:, 1]
        speed, relative = geometric_mean(speeds), geometric_mean(relatives)
        table.add(
            row + ", one photo" * (len(photos) < len(paths)),
            *(duration(geometric_mean(each[:, 0])) for each in (own, rival)),
            *(ratio(speed), at_least(speed, least_speed)),
            *(f"{relative:.4f}×", at_most(round(relative, 4), 1)),
            *(ratio(speeds.min()), f"{relatives.max():.4f}×"),
        )


def _compare(
    table: Table,
    row: str,
    rivals: list[Clusterer],
    problem: tuple[np.ndarray, int, Criteria],
    least_speed: float,
) -> float:
    _ours(*problem, 0)  # Load the kernels.
    seconds, compactness = _measure(_ours, *problem)
    times, compactnesses = zip(*(_measure(rival, *problem) for rival in rivals), strict=True)
    speed, relative = min(times) / seconds, compactness / min(compactnesses)
    table.add(
        row,
        *(duration(seconds), duration(min(times)), ratio(speed), at_least(speed, least_speed)),
        *(f"{relative:.4f}×", at_most(round(relative, 4), 1)),
    )
    return speed


def _measure(tool: Clusterer, data: np.ndarray, k: int, criteria: Criteria) -> tuple[float, float]:
    """Mean seconds and mean compactness, the latter recomputed the same way for every tool."""
    times, compactnesses = [], []
    for seed in SEEDS:
        seconds, (labels, centers) = time_call(partial(tool, data, k, criteria, seed), runs=1)
        times.append(seconds)
        compactnesses.append(np.square(data - centers[labels.ravel()]).sum(dtype=np.float64))
    return fmean(times), fmean(compactnesses)


def _compare_labels(count: int) -> None:
    data, labels = _blobs(count, 8, 8, spread=0.005)
    labels[::5] = (labels[::5] + 1) % 8
    start = (POINT_CRITERIA, 1, cv2.KMEANS_USE_INITIAL_LABELS)
    ours, theirs = (tool(data, 8, labels.copy(), *start)[1] for tool in (kmeans, cv2.kmeans))
    different = np.count_nonzero(ours != theirs)
    table = Table("Labels that differ from cv2.kmeans's, from the same start", "labels", "target")
    table.add("separate blobs, K=8", str(different), at_most(different, 0))


def _blobs(count: int, dimensions: int, k: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    labels = random.integers(k, size=count, dtype=np.int32)
    data = random.normal(random.random((k, dimensions))[labels], spread)
    return data.astype(np.float32), labels[:, None]


def _ours(data: np.ndarray, k: int, criteria: Criteria, seed: int) -> Any:
    return kmeans(data, k, None, criteria, 1, cv2.KMEANS_PP_CENTERS, seed=seed)[1:]


def _our_defaults(data: np.ndarray, k: int, criteria: Criteria, seed: int) -> Any:
    return kmeans(data, k, seed=seed)[1:]


def _faiss(data: np.ndarray, k: int, criteria: Criteria, seed: int) -> Any:
    """Its defaults, which are 25 iterations on 256 rows for each center, then every row's label."""
    model = faiss.Kmeans(data.shape[1], k, seed=seed)
    model.train(data)
    return model.index.search(data, 1)[1], model.centroids


def _estimator(kind: type, data: np.ndarray, k: int, criteria: Criteria, seed: int) -> Any:
    """Either `KMeans`, with its defaults."""
    model = kind(k, random_state=seed).fit(data)
    return model.labels_, model.cluster_centers_


def _opencv(data: np.ndarray, k: int, criteria: Criteria, seed: int) -> Any:
    cv2.setRNGSeed(seed)
    return cv2.kmeans(data, k, None, criteria, 1, cv2.KMEANS_PP_CENTERS)[1:]


def _scikit_learn(data: np.ndarray, k: int, criteria: Criteria, seed: int) -> Any:
    model = cluster.KMeans(k, n_init=1, max_iter=criteria[1], tol=0, random_state=seed).fit(data)
    return model.labels_, model.cluster_centers_

"""Plain k-means (`--space srgb`) against cv2.kmeans and scikit-learn."""

from statistics import geometric_mean

from benchmarks.inputs import Settings
from benchmarks.rivals import mean_score, score
from benchmarks.table import Table, at_least, at_most, duration, ratio

PHOTOS = 6
# Our tool, the rival in speed, and the targets (least speed, most MSE) for few and many colors.
CONTESTS = (
    ("quantize srgb", "cv2.kmeans", (40, 1.0), (150, 1.0)),
    ("quantize srgb best", "libimagequant", (1, 0.995), (1, 0.985)),
)


def run(settings: Settings) -> None:
    paths = settings.paths(PHOTOS)
    for tool, rival, few, many in CONTESTS:
        table = Table(
            f"{tool}, geometric means over {len(paths)} photos; "
            "the rival MSE is the better of cv2.kmeans and scikit-learn on each",
            *("ours", rival, "speed", "speed target"),
            *("our MSE", "rival MSE", "ratio", "    MSE target"),
        )
        for k in settings.counts(8, 16, 64, 256):
            least_speed, most_mse = few if k <= 16 else many
            ours, seconds = mean_score(tool, paths, k), mean_score(rival, paths, k).seconds
            lowest = geometric_mean(
                min(score(name, path, k).mse for name in ("cv2.kmeans", "scikit-learn"))
                for path in paths
            )
            speed, mse = seconds / ours.seconds, ours.mse / lowest
            table.add(
                f"k={k}",
                *(duration(ours.seconds), duration(seconds), ratio(speed)),
                at_least(speed, least_speed),
                *(f"{ours.mse:.2f}", f"{lowest:.2f}", ratio(mse), at_most(mse, most_mse)),
            )

"""Time expressions in whichever `quantize` is imported. `release` runs it as a script, for each.

Each line of input is JSON: an expression, and the file that it knows as `image`. Each line of
output is the seconds of one evaluation.
"""

import json
import sys
from functools import lru_cache
from pathlib import Path
from time import perf_counter

import numpy as np
from PIL import Image

import quantize


@lru_cache(maxsize=1)
def load(path: str) -> object:
    return Path(path).read_bytes() if "animation" in path else np.asarray(Image.open(path))


def main() -> None:
    names = {name: getattr(quantize, name) for name in ("quantize", "sweep", "kmeans", "elbow")}
    for line in sys.stdin:
        expression, path = json.loads(line)
        scope = names | {"image": load(path)}
        start = perf_counter()
        eval(expression, scope)
        print(perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()

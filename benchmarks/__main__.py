"""Choose a benchmark, describe the machine, and run it."""

import argparse
import platform
import shutil
import subprocess
from importlib import import_module, metadata
from pathlib import Path

from benchmarks.inputs import Settings
from quantize.jit.threads import core_count

BENCHMARKS = {
    "overview": "time and error of every tool, and the main targets (the default)",
    "speed": "palette and remap in memory, against libimagequant, Pillow and pngquant",
    "error": "srgb against cv2.kmeans and scikit-learn",
    "quality": "SSIMULACRA2 and Butteraugli at the same k, against pngquant",
    "tint": "lost and wrong color with few colors, against pngquant",
    "size": "bytes at the same score, against pngquant and oxipng",
    "gif": "bytes at the same score, against gifski; give a folder with videos",
    "posters": "--smooth against the plain result, and SVG against vtracer",
    "kmeans": "kmeans() and KMeans against cv2.kmeans, faiss and scikit-learn",
    "release": "this checkout against the last release, and with AVX2 alone",
    "startup": "the whole command, warm and on its first run",
    "large": "24 and 240 megapixels; give a folder with a photo of about 24 MP",
    "cores": "the same work on 1, 2, 4 and more threads; give the folder of `large`",
    "batch": "many files in one call, against pngquant",
    "features": "every feature, through the library and the command line",
}
PACKAGES = (
    "quantize-image numpy pillow numba imagequant opencv-python-headless scikit-learn pyoxipng "
    "faiss-cpu vtracer resvg-py av"
)
JUDGES = ("ssimulacra2", "butteraugli")
# What each benchmark needs on PATH beside pngquant.
PROGRAMS = {
    "overview": JUDGES,
    "quality": JUDGES,
    "size": JUDGES,
    "gif": (*JUDGES, "gifski", "gifsicle", "ffmpeg"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        epilog="\n".join(f"{name:10}{purpose}" for name, purpose in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folders", type=Path, nargs="+", metavar="[NAME] FOLDER", help="the pictures")
    add("--graphics", action="store_true", help="quality, size: use the targets for graphics")
    add("--chart", type=Path, help="size: draw the curve to this PNG")
    add("--photos", type=int, help="use this many, spread evenly (default: a few minutes' worth)")
    add("--skip", type=int, default=0, help="start this many photos later, for another sample")
    add("-k", type=int, action="append", default=[], help="only the rows with this k; repeatable")
    add("--only", default="", help="only the rows or tables with these words")
    add("--scale", type=float, default=1.0, help="shrink the generated inputs, for a trial run")
    arguments = vars(parser.parse_args())
    is_named = str(arguments["folders"][0]) in BENCHMARKS
    name = str(arguments["folders"].pop(0)) if is_named else "overview"
    settings = Settings(**arguments)
    inputs, kind = (settings.clips, "videos") if name == "gif" else (settings.all_paths, "images")
    if not all(folder.is_dir() for folder in settings.folders) or not inputs():
        parser.error(f"give folders with {kind}")
    for program in ("pngquant", *PROGRAMS.get(name, ())):
        if not shutil.which(program):
            parser.error(f"put the {program} program on PATH; see docs/benchmarks.md")
    try:
        print(describe_machine())
    except metadata.PackageNotFoundError as error:
        parser.error(f"{error.name} is missing; run: pip install -e '.[benchmark]'")
    if settings.scale != 1:
        print(f"Generated inputs are at {settings.scale:g} of their stated size.")
    import_module(f"benchmarks.{name}").run(settings)


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES.split())
    pngquant = subprocess.check_output(["pngquant", "--version"], text=True).strip()
    return (
        f"{next(models, platform.machine())}, {core_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}\n{versions}, pngquant {pngquant}"
    )


if __name__ == "__main__":
    main()

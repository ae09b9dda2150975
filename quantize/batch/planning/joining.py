"""`animate`: all the inputs become the frames of one animation."""

import re
from dataclasses import replace
from pathlib import Path

from quantize.batch.outcome import EARLIER_OUTPUT, Outcome
from quantize.batch.planning.identity import STREAM, file_id
from quantize.batch.planning.inputs import Plan, Scanner, is_file, is_folder, read_source, task_for
from quantize.errors import FrameError, OptionError, QuantizeError
from quantize.read.dispatch import is_video
from quantize.read.reading import probe
from quantize.settings import Settings
from quantize.write.files import common_start

NOT_A_STILL = "it is an animation, and only stills are joined"


def natural_key(path: Path) -> tuple[list[list[str | int]], Path]:
    """Sorts 2 before 10, whatever the letter case, and keeps a folder's files together."""
    pieces = (re.split(r"([0-9]+)", part.casefold()) for part in path.parts)
    return [[int(it) if n % 2 else it for n, it in enumerate(part)] for part in pieces], path


def is_stills(paths: list[Path], settings: Settings) -> bool:
    """Whether there are stills to join. A lone video or animation needs no joining."""
    return paths != [STREAM] and not (len(paths) == 1 and _is_animated(paths[0], settings))


def animation_name(paths: list[Path]) -> Path:
    """What the animation is named for: its folder, or what the names of its frames start with."""
    first = min(paths, key=natural_key)
    if len(paths) == 1 and is_folder(first):
        first = first.resolve() if first.name in ("", "..") else first
        return first if first.name else first / "animation"
    shared = "".join(common_start(path.stem for path in paths))
    return first.parent / (shared.rstrip("0123456789").rstrip(" ._-(") or "animation")


def joined(
    paths: list[Path],
    scanner: Scanner,
    settings: Settings,
    output: Path,
    has_default_name: bool,
) -> Plan:
    """The plan: the files that are skipped, then the one task or its failure."""
    plan: Plan = []
    frames = []
    for item, folder in scanner.files(paths):
        if isinstance(item, Outcome):
            if item.error:
                return [item]
            plan.append(item)
            continue
        is_output = file_id(item) == file_id(output)
        # An animation that a scan found, or that has the output's default name, is most likely an
        # earlier result. Any other animation was named by mistake, and fails below.
        if (folder or (is_output and has_default_name)) and _is_animated(item, settings):
            plan.append(Outcome(item, skipped=EARLIER_OUTPUT if is_output else NOT_A_STILL))
        else:
            frames.append(item)
    frames.sort(key=natural_key)
    name = min(paths, key=natural_key)
    if not frames:
        return [
            Outcome.of_exception(name, QuantizeError("no still images to join; check the path"))
        ]
    sources, size = [], 0
    for frame in frames:
        try:
            source, length = read_source(frame)
        except OSError as error:
            return [Outcome.of_exception(frame, error)]
        sources.append(source)
        size += length
    try:
        task = task_for(name, None, sources, size, settings)
    except FrameError as error:
        return [Outcome(frames[error.number], error=error.problem)]
    except OptionError:
        raise
    except QuantizeError as error:
        return [Outcome.of_exception(name, error)]
    return [*plan, replace(task, frames=tuple(frames), output=output)]


def _is_animated(path: Path, settings: Settings) -> bool:
    try:
        return is_file(path) and (
            is_video(path) or probe(path, settings.read.max_pixels).frames > 1
        )
    except QuantizeError:  # It is reported when the frames are checked.
        return False

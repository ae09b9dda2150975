"""`quantize sweep`: a table of error and size over the number of colors."""

import re
import sys
from functools import partial
from typing import Any

from quantize.batch.outcome import Outcome
from quantize.batch.planning.inputs import Contents, as_paths, read_source
from quantize.batch.planning.plan import format_for
from quantize.batch.planning.safety import (
    Protected,
    Write,
    check_writes,
    option_files,
    refuse_standard_output,
)
from quantize.choices import MAX_COLORS
from quantize.cli.commands import SHEET_OUTPUT
from quantize.cli.progress import showing_progress
from quantize.cli.terminal import BOLD, FAINT, complain, has_color, print_json, styled, swatch
from quantize.errors import OptionError, QuantizeError
from quantize.jit.threads import interruptible
from quantize.options import Options
from quantize.read.opening import open_file
from quantize.sweeping import Sweep, sweep
from quantize.views.embedding import encoded
from quantize.views.units import size_text
from quantize.write.files import write_file
from quantize.write.writing import format_of_path

# In columns: the strip that shows a row's palette on a terminal, whatever its number of colors.
STRIP_WIDTH = 32


def run(
    input: str,
    counts: str | None,
    output: str | None,
    force: bool,
    json: bool,
    quiet: bool,
    **keywords: Any,
) -> bool:
    wanted = None if counts is None else _parse_counts(counts)
    (path,) = as_paths(input)
    if sheet := SHEET_OUTPUT.checked(output):
        refuse_standard_output("output", sheet)
        if format_for(sheet, None) in (None, "svg"):
            raise OptionError("the contact sheet is made of pixels; end its name with .png")
        protected = [Protected(path), *option_files(Options(**keywords))]
        check_writes([Write(sheet, "the contact sheet")], protected)
    try:
        source, _ = read_source(path)
        with showing_progress(quiet):
            found = interruptible(partial(_sweep, source, wanted, keywords))
    except OptionError:
        raise
    except (QuantizeError, OSError, MemoryError) as error:
        failure = Outcome.of_exception(path, error)
        complain(f"{input}: {failure.error}")
        if json:
            print_json(failure.to_dict())
        return False

    if sheet:
        format = format_of_path(sheet)
        image = interruptible(lambda: encoded(found.sheet(), format, lossless=True))
        write_file(sheet, image, force=force)
    if json:
        for row in found.rows:
            figures = {
                name: getattr(row, name) for name in ("k", "mse", "delta_e", "score", "bytes")
            }
            print_json(figures | {"elbow": row.k == found.elbow, "palette": row.palette.hex})
    elif not (quiet and output):
        _show(found)
    return True


def _sweep(source: Contents, counts: list[int] | None, keywords: dict[str, Any]) -> Sweep:
    with open_file(source) as file:  # Given a path, `sweep` would name it in errors, as `run` does.
        return sweep(file, counts, **keywords)


def _parse_counts(text: str) -> list[int]:
    counts: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part.strip())
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= MAX_COLORS:
            raise OptionError(
                f"k must list numbers from 1 to {MAX_COLORS}, such as 4,8,16 or 2-12, not {text!r}"
            )
        counts.update(range(first, last + 1))
    return sorted(counts)


def _show(found: Sweep) -> None:
    print(styled(f"{'k':>4} {'delta_e':>8} {'mse':>9} {'size':>9} {'score':>6}", FAINT, sys.stdout))
    for row in found.rows:
        line = f"{row.k:4} {row.delta_e:8.2f} {row.mse:9.1f} {size_text(row.bytes):>9}"
        line += f" {'-':>6}" if row.score is None else f" {row.score:6.1f}"
        strip = f"  {_strip(row.palette.hex)}" if has_color(sys.stdout) else ""
        if row.k == found.elbow:
            line, strip = styled(line, BOLD, sys.stdout), f"{strip}  <- elbow"
        print(line + strip, flush=True)


def _strip(colors: list[str]) -> str:
    picks = (colors[cell * len(colors) // STRIP_WIDTH] for cell in range(STRIP_WIDTH))
    return "".join(swatch(color, " ") for color in picks)

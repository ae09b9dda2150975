"""The default command: run the files and print what became of them."""

import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from shutil import get_terminal_size
from typing import Any, TextIO

from quantize.batch.outcome import Outcome
from quantize.batch.planning.identity import STREAM, are_joined, is_standard_output, leads_to
from quantize.batch.planning.inputs import as_paths
from quantize.batch.planning.plan import format_for, is_many
from quantize.batch.runner import quantize_files, resume_advice
from quantize.choices import FormatName
from quantize.cli.progress import showing_progress
from quantize.cli.terminal import (
    BOLD,
    YELLOW,
    complain,
    counted,
    has_color,
    print_json,
    printable,
    say,
    size_change,
    styled,
    swatch,
)
from quantize.errors import OptionError
from quantize.write.files import common_start
from quantize.write.writing import FORMATS

# A palette with more colors is shown without hex values, which would fill the screen.
MAX_LABELED_SWATCHES = 32
# The most colors that are shown at all: those of an indexed file.
MAX_SWATCHES = 256


def run(inputs: list[str], output: str | None, json: bool, quiet: bool, **keywords: Any) -> bool:
    many = is_many(as_paths(inputs), keywords["animate"])
    streams_image = inputs == ["-"] if output is None else is_standard_output(output)
    streams_image &= not keywords["in_place"]  # The library refuses that, with the right reason.
    if streams_image and output:  # It may be another name for standard output, such as a link.
        keywords["format"] = format_for(Path(output), keywords["format"])
        output = "-"
    streams_image &= not keywords["dry_run"]
    if streams_image and json:
        raise OptionError("--json and the image cannot share standard output; add -o FILE")
    if streams_image and sys.stdout.isatty():
        raise OptionError("an image would garble the terminal; redirect it, or add -o FILE")
    # Where the image goes to the stream of the messages, as after 2>&1, only errors are printed.
    if streams_image:
        quiet |= are_joined(sys.stdout, sys.stderr)
    elif output:
        quiet |= leads_to(output, sys.stderr)

    screen = sys.stderr if streams_image else sys.stdout
    # A terminal shows a bar in place of a batch's lines. In a pipeline, the image is the result.
    omits_lines = many if screen.isatty() else streams_image
    lists_files = not (quiet or json or omits_lines)
    measure = json or (lists_files and screen.isatty())  # Measuring the error takes time.
    tally = _Tally(keywords["format"])
    with showing_progress(quiet) as bar:
        outcomes = quantize_files(
            inputs, output, processes=True, measure=measure, progress=bar, **keywords
        )
        try:
            with closing(outcomes):
                for outcome in outcomes:
                    tally.add(outcome)
                    if bar and not many:
                        bar.erase()
                    if outcome.data is not None:
                        sys.stdout.buffer.write(outcome.data)
                        sys.stdout.buffer.flush()
                    if outcome.error:
                        complain(f"{outcome.input}: {outcome.error}")
                    elif lists_files:
                        _show(outcome, screen)
                    if json:
                        if bar and sys.stdout.isatty():
                            bar.erase()
                        print_json(outcome.to_dict())
        except KeyboardInterrupt:
            if many and not quiet and not keywords["dry_run"]:
                flags = (keywords[name] for name in ("force", "skip_existing", "in_place"))
                say(f"Interrupted; {resume_advice(*flags)}")
            raise

    if not quiet and many:
        say(tally.summary())
    if not quiet and tally.grown:
        subject = f"{counted(tally.grown, 'file')} grew" if many else "The file grew"
        say(styled(f"{subject}; --skip-if-larger leaves such results out", YELLOW, sys.stderr))
    if not quiet and keywords["dry_run"]:
        say("This was a dry run, so nothing was written")
    return not tally.statuses["failed"]


class _Tally:
    """The totals for the summary line."""

    def __init__(self, format: FormatName | None) -> None:
        self.format = format
        self.statuses: Counter[str] = Counter()
        self.before = self.after = self.grown = 0
        self.folders: set[tuple[str, ...]] = set()
        self.started = time.monotonic()

    def add(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        if outcome.status == "done" and outcome.output and outcome.bytes_in and outcome.bytes_out:
            self.folders.add(outcome.output.parts[:-1])
            self.before += outcome.bytes_in
            self.after += outcome.bytes_out
            self.grown += outcome.bytes_out > outcome.bytes_in and not self._may_grow(outcome)

    def _may_grow(self, outcome: Outcome) -> bool:
        """Nobody makes an SVG, a BMP or the GIF of a video in order to save bytes."""
        assert outcome.output
        format = format_for(outcome.output, self.format)
        if format and not FORMATS[format].compresses:
            return True
        return (outcome.frames or 1) > 1 and outcome.input.suffix != outcome.output.suffix

    def summary(self) -> str:
        counts = [f"{self.statuses[name]:,} {name}" for name in ("done", "skipped", "failed")]
        parts = [f"{', '.join(counts)} in {time.monotonic() - self.started:.1f} s"]
        if self.before:
            parts.append(size_change(self.before, self.after))
        if folder := common_start(self.folders):
            parts.append(f"in {printable(Path(*folder))}")
        return "  ".join(parts)


def _show(outcome: Outcome, screen: TextIO) -> None:
    figures = [counted(outcome.frames, "frame")] if outcome.frames and outcome.frames > 1 else []
    if outcome.k and outcome.bytes_in and outcome.bytes_out:
        figures += [counted(outcome.k, "color"), size_change(outcome.bytes_in, outcome.bytes_out)]
    if outcome.delta_e is not None:
        figures.append(f"delta_e {outcome.delta_e:.2f}")
    if outcome.score is not None:
        figures.append(f"score {outcome.score:.1f}")
    if outcome.skipped:
        title = f"{printable(outcome.input)} skipped: {outcome.skipped}"
    else:
        name = "stdout" if outcome.output == STREAM else printable(outcome.output)
        title = styled(name, BOLD, screen)
        if outcome.palette and has_color(screen):
            print(_swatches(outcome.palette.hex), file=screen)
    print(title, *figures, sep="  ", file=screen, flush=True)


def _swatches(colors: list[str]) -> str:
    labeled = len(colors) <= MAX_LABELED_SWATCHES
    width = max(map(len, colors)) + 2 if labeled else 2
    cells = [swatch(color, (color if labeled else "").center(width)) for color in colors]
    del cells[MAX_SWATCHES:]
    # Rows whose length is a power of two divide the usual palettes evenly.
    per_row = 1 << (max(get_terminal_size().columns // width, 1).bit_length() - 1)
    rows = (cells[start : start + per_row] for start in range(0, len(cells), per_row))
    return "\n".join(map("".join, rows))

"""The work on one file, as a thread, a process or another machine does it."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from quantize.batch.inputs import STREAM, Task
from quantize.batch.outcome import EXISTS, LARGER, Outcome
from quantize.batch.settings import Settings
from quantize.formats.files import write_file
from quantize.options import Options
from quantize.pipeline import run
from quantize.result import Result

# Above this, the source is let go before encoding, so that the two do not add up in memory.
LARGE_PIXELS = 8_000_000


@dataclass(frozen=True)
class Converter:
    """Quantizes a task's image and writes its files. Doing a task twice does no harm."""

    options: Options
    settings: Settings
    thumbnail_side: int | None
    home: Path  # The caller's working folder, which a worker need not share.

    def __call__(self, task: Task, threads: int) -> Outcome:
        start = time.perf_counter()
        exists = self._keeps(task.output)
        kept = Outcome(task.path, task.output, skipped=EXISTS) if exists else None
        if kept and not self._may_lack_extras(task):
            return kept

        result = run(task.source, replace(self.options, format=task.format, jobs=threads))
        if task.pixels > LARGE_PIXELS:
            result.release_source()
        data = result.encode()
        outcome = self._describe(task, result, len(data))
        if kept:
            # Figures are given only for the file that is really there.
            same = (self.home / task.output).read_bytes() == data
            outcome = replace(outcome, skipped=EXISTS) if same else kept
        elif self.settings.skip_if_larger and len(data) > task.size:
            return replace(outcome, skipped=LARGER)

        files = self._extras(task, result)
        if task.output == STREAM:
            outcome = replace(outcome, data=data)
        else:
            files = {task.output: data} | files
        for path, content in files.items():
            if not self._keeps(path):
                write_file(self._reachable(path), content, force=self.settings.force)
        return replace(outcome, seconds=time.perf_counter() - start)

    def _reachable(self, path: Path) -> Path:
        """The path as given where that works, so that an error shows the name the user typed."""
        return path if Path.cwd() == self.home else self.home / path

    def _keeps(self, path: Path) -> bool:
        return self.settings.skip_existing and (self.home / path).exists()

    def _may_lack_extras(self, task: Task) -> bool:
        # Layers are named for their colors, so only the work itself tells which are missing.
        if task.layers_folder or self.thumbnail_side:
            return True
        return task.palette_file is not None and not self._keeps(task.palette_file)

    def _extras(self, task: Task, result: Result) -> dict[Path, bytes]:
        files = {}
        if task.palette_file:
            files[task.palette_file] = result.palette.encode(task.palette_file.suffix)
        if task.layers_folder:
            files |= {task.layers_folder / name: data for name, data in result.layers()}
        return files

    def _describe(self, task: Task, result: Result, size: int) -> Outcome:
        outcome = Outcome(
            task.path,
            task.output,
            width=result.width,
            height=result.height,
            frames=result.frames,
            palette=result.palette,
            bytes_in=task.size,
            bytes_out=size,
        )
        if self.settings.measure or self.thumbnail_side:
            shares = [float(share) for share in result.shares]
            outcome = replace(outcome, shares=shares, mse=result.mse, delta_e=result.delta_e)
        if self.thumbnail_side:
            from quantize.batch.report import make_thumbnails

            pair = make_thumbnails(task.source, result, self.thumbnail_side, self.options)
            outcome = replace(outcome, thumbnails=pair)
        return outcome

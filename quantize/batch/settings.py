"""Where a batch's files go, and what happens when one is already there."""

from dataclasses import dataclass
from pathlib import Path

from quantize.batch.executors.workers import RUN_AGAIN
from quantize.batch.planning.identity import is_standard_output
from quantize.batch.planning.inputs import PathLike, Task, is_file
from quantize.errors import OptionError, QuantizeError
from quantize.options import Options
from quantize.palettes.palette import Palette, check_palette_path
from quantize.resolving import ResolvedOptions
from quantize.write.files import already_exists, holds_other, write_file


def named_path(option: str, name: PathLike | None) -> Path | None:
    """The path for an option that cannot write to standard output."""
    if name is None:
        return None
    # An empty name is usually an unset shell variable; Path would make it the current folder.
    if name == "" or is_standard_output(Path(name)):
        given = f"standard output ({name})" if name else "an empty one"
        raise OptionError(f"{option} needs the name of a file or folder, not {given}")
    return Path(name)


def check_known_colors(options: ResolvedOptions, palette_file: Path) -> None:
    """Refuse a palette file that cannot hold the colors that every result will have."""
    known = options.recolor or (options.keep if options.fits_palette else options.palette)
    try:
        if known:
            Palette(known).encode(palette_file.suffix)
    except QuantizeError as error:
        raise OptionError(f"{palette_file}: {error}") from None


def resume_advice(force: bool, skip_existing: bool, in_place: bool) -> str:
    """How to finish a run that stopped early."""
    if skip_existing or in_place:
        return f"{RUN_AGAIN} to resume"
    if force:  # Skipping would keep the very files that were to be replaced.
        return f"{RUN_AGAIN}, which redoes every file"
    return f"{RUN_AGAIN} with --skip-existing"


@dataclass(frozen=True)
class Settings:
    """The settings that concern files; `Options` holds those that concern pixels."""

    output: str | None = None  # As typed, since a final slash marks a folder.
    save_palette: Path | None = None
    layers: Path | None = None
    outline: Path | None = None
    report: Path | None = None
    in_place: bool = False
    strip: bool = False
    dry_run: bool = False
    force: bool = False
    skip_existing: bool = False
    skip_if_larger: bool = False
    recursive: bool = False
    exclude: tuple[str, ...] = ()
    shared_palette: bool = False
    animate: bool = False
    measure: bool = True

    def check(self, options: Options) -> None:
        """Refuse what cannot work for any input."""
        skips = self.skip_existing or self.skip_if_larger
        mistakes = {
            "output is empty; give a file, a folder or -": self.output == "",
            "in-place writes over the inputs; leave out the output": (
                self.in_place and self.output is not None
            ),
            "strip is for in-place, as no other output keeps text or comments; leave it out": (
                self.strip and not self.in_place
            ),
            "in-place replaces the files that skip-existing keeps; give one of them": (
                self.in_place and self.skip_existing
            ),
            "animate makes one new file of all the inputs; leave out in-place": (
                self.in_place and self.animate
            ),
            "in-place would drop more frames on every run; with fps or trim, give an output": (
                self.in_place and (options.fps is not None or options.trim is not None)
            ),
            "in-place replaces originals; give k, palette, or a budget such as quality": (
                self.in_place
                and options.k is None
                and options.palette is None
                and options.recolor is None
                and not options.has_budget
            ),
            "in-place keeps each file's format, and no input is SVG; give an output": (
                self.in_place and options.format == "svg"
            ),
            "in-place would scale the files again on every run; "
            "give resize a size such as 800x, not a percentage": (
                self.in_place and options.scaling is not None and options.scaling.factor is not None
            ),
            "in-place may skip files, which would then not share the palette; "
            "save one with `quantize palette`, and give that": self.in_place
            and self.shared_palette,
            "force replaces the files that skip-existing keeps; give one of them": (
                self.force and self.skip_existing
            ),
            "a skipped file would leave standard output empty; name an output file": (
                skips and self.output == "-"
            ),
            "a budget picks colors for each image, shared-palette for all; give one of them": (
                self.shared_palette and options.has_budget
            ),
            "the report is a web page; give it a name that ends in .html": (
                self.report is not None and self.report.suffix.lower() not in (".html", ".htm")
            ),
        }
        for message, found in mistakes.items():
            if found:
                raise OptionError(message)
        if self.save_palette:
            check_palette_path(self.save_palette)

    def replaces(self, path: Path, task: Task) -> bool:
        """Whether other contents at `path`, one of the task's files, may be written over."""
        return self.force or (self.in_place and path == task.output)

    def write(self, path: Path, data: bytes, force: bool) -> None:
        """Write a file. A dry run only refuses the file that a real one would refuse."""
        if not self.dry_run:
            write_file(path, data, force=force)
        elif not force and holds_other(path, data):
            raise already_exists(path)

    def keeps(self, path: Path) -> bool:
        """Whether `path` counts as finished, and is left as it is."""
        return self.skip_existing and is_file(path)

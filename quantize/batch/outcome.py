"""What became of one file."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from quantize.errors import QuantizeError
from quantize.palettes.palette import Palette

if TYPE_CHECKING:
    from quantize.views.previews import Previews

# The reasons to skip a file.
EXISTS = "the output exists"
LARGER = "the result is larger than the input"
EARLIER_OUTPUT = "it is the output of another input"
SAME_FILE = "it is the same file as another input"
EXCLUDED = "it matches a pattern to exclude"


class Skip(Exception):
    """A file is to be left as it is. The message is the reason."""


@dataclass(frozen=True)
class Outcome:
    """One input's result. A figure is `None` if it was not measured."""

    input: Path
    output: Path | None = None
    error: str | None = None  # Why it failed.
    skipped: str | None = None  # Why its image was not written.
    width: int | None = None
    height: int | None = None
    frames: int | None = None
    palette: Palette | None = None
    shares: list[float] | None = None
    mse: float | None = None
    delta_e: float | None = None
    score: float | None = None
    bytes_in: int | None = None
    bytes_out: int | None = None
    seconds: float | None = None
    data: bytes | None = field(default=None, repr=False)  # The file itself, when output is "-".
    previews: Previews | None = field(default=None, repr=False)  # For the report.

    @classmethod
    def of_exception(cls, path: Path, error: Exception) -> Outcome:
        if isinstance(error, Skip):
            return cls(path, skipped=str(error))
        if isinstance(error, QuantizeError):
            return cls(path, error=str(error))
        if isinstance(error, MemoryError):
            return cls(path, error="not enough memory; lower jobs, or scale the image down")
        if isinstance(error, OSError) and error.strerror:
            return cls(path, error=f"cannot be read: {error.strerror.lower()}; check the path")
        return cls(path, error=" ".join(f"{type(error).__name__}: {error}".split()))

    @property
    def status(self) -> Literal["done", "skipped", "failed"]:
        return "failed" if self.error else "skipped" if self.skipped else "done"

    @property
    def k(self) -> int | None:
        return None if self.palette is None else len(self.palette)

    @property
    def thumbnails(self) -> tuple[str, str] | None:
        return None if self.previews is None else self.previews.thumbnails

    def to_dict(self) -> dict[str, Any]:
        """The known fields as plain values, ready for JSON."""
        names = [it.name for it in fields(self) if it.name not in ("data", "previews")]
        names.insert(names.index("palette"), "k")
        values = {name: getattr(self, name) for name in names}
        return {name: _plain(value) for name, value in values.items() if value is not None}


def _plain(value: object) -> object:
    if isinstance(value, Palette):
        return value.hex
    return str(value) if isinstance(value, Path) else value

"""Run Pillow under our pixel limit, with its warnings silent and its errors made one clear line.

Pillow's limit and Python's warning filters are global, and setting either would change how
other threads behave. So while anything is being read, both are replaced by stand-ins that act
only for the reading thread and pass every other on to the original.
"""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from PIL import Image

from quantize.errors import QuantizeError

_max_pixels: ContextVar[int | None] = ContextVar("max_pixels", default=None)
_pillow_check = Image._decompression_bomb_check


def check_size(width: int, height: int, frames: int, max_pixels: int) -> None:
    if width * height * frames > max_pixels:
        size = f"{width}×{height}" + (f" in {frames} frames" if frames > 1 else "")
        raise QuantizeError(
            f"{size} is {width * height * frames:,} pixels, over the limit of {max_pixels:,}; "
            "raise --max-pixels to allow it"
        )


@contextmanager
def guarded(max_pixels: int) -> Iterator[None]:
    token = _max_pixels.set(max_pixels)
    _stand_ins.enter()
    try:
        yield
    except QuantizeError:
        raise
    except MemoryError as error:
        raise QuantizeError("not enough memory to decode the image; scale it down") from error
    except Exception as error:  # Decoders answer damage with a dozen unrelated types.
        cause = " ".join(str(error).split()).encode("ascii", "replace").decode()
        raise QuantizeError(
            f"the image is damaged, cut short or of a variant that cannot be decoded "
            f"({cause or type(error).__name__}); get a whole copy or export it again"
        ) from error
    finally:
        _stand_ins.leave()
        _max_pixels.reset(token)


def _check(size: tuple[int, int], **keywords: bool) -> None:
    if (max_pixels := _max_pixels.get()) is None:
        _pillow_check(size, **keywords)
    else:
        check_size(*size, 1, max_pixels)


class _WhileReading:
    """Takes the place of a warning filter's pattern, and matches in reading threads only."""

    def match(self, text: str) -> bool:
        return _max_pixels.get() is not None


class _StandIns:
    """Puts the stand-ins in place for the first reader and removes them after the last."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.readers = 0
        self.undo = ExitStack()

    def enter(self) -> None:
        with self.lock:
            self.readers += 1
            if self.readers == 1:
                self.undo.enter_context(self._installed())

    def leave(self) -> None:
        with self.lock:
            self.readers -= 1
            if self.readers == 0:
                self.undo.close()

    def forget_readers(self) -> None:
        self.lock, self.readers = threading.Lock(), 0
        self.undo.close()

    @contextmanager
    def _installed(self) -> Iterator[None]:
        filters: Any = warnings.filters
        silence = ("ignore", _WhileReading(), Warning, None, 0)
        filters.insert(0, silence)
        vars(Image)["_decompression_bomb_check"] = _check
        yield
        vars(Image)["_decompression_bomb_check"] = _pillow_check
        with suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(silence)


_stand_ins = _StandIns()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stand_ins.forget_readers)

"""Read a palette source that may have no end."""

from contextlib import nullcontext
from pathlib import Path
from typing import IO

from quantize.errors import QuantizeError

# Bytes read at a time, so that a small input never reserves the memory of the whole limit.
_READ_STEP = 1 << 20


def read_limited(source: Path | IO[bytes], max_bytes: int, too_large_for: str) -> bytes:
    """All the bytes of a path or an open file, which may be endless and is then refused."""
    data = bytearray()
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
            while len(data) <= max_bytes and (chunk := file.read(_READ_STEP)):
                data += chunk
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise QuantizeError(f"cannot read the palette: {cause}; check the path") from None
    if len(data) > max_bytes:
        raise QuantizeError(f"over {max_bytes // 10**6} MB, too large for {too_large_for}")
    return bytes(data)

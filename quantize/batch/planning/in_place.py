"""Which inputs `in_place` may replace, as far as that is known without decoding them."""

from collections.abc import Iterator
from dataclasses import replace

from quantize.batch.outcome import FITS, IN_USE, OTHER_FORMAT, SAME_FILE, Outcome
from quantize.batch.planning.identity import Locator
from quantize.batch.planning.inputs import Plan, Task, is_file
from quantize.batch.planning.safety import Protected
from quantize.errors import OptionError
from quantize.formats.write.writing import FORMATS
from quantize.options import Options


def onto_themselves(
    plan: Plan, options: Options, option_files: list[Protected]
) -> Iterator[Task | Outcome]:
    locator, seen = Locator(), set()
    in_use = {locator.locate(locator.real_path(file.path)) for file in option_files}
    # Unless the colors are limited too, nothing that fits scores better than the file itself.
    good_size = (options.max_bytes or 0) if options.k is None and options.palette is None else 0
    for item in plan:
        if isinstance(item, Outcome):
            yield item
            continue
        if not is_file(item.path):
            raise OptionError(
                f"in-place replaces files, and {item.path} is not one; give an output"
            )
        format, place = item.source_format, locator.locate(locator.real_path(item.path))
        # The name must agree too: many a camera's raw file is a TIFF inside.
        is_plain = format is not None and item.path.suffix.lower() in FORMATS[format].extensions
        if not format or not is_plain or options.format not in (None, format):
            yield Outcome(item.path, skipped=OTHER_FORMAT)
        elif place in seen:
            yield Outcome(item.path, skipped=SAME_FILE)
        elif place in in_use:
            yield Outcome(item.path, skipped=IN_USE)
        elif item.size <= good_size and not item.changes_size:
            yield Outcome(item.path, skipped=FITS)
        else:
            seen.add(place)
            yield replace(item, output=item.path, format=format)

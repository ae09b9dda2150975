"""A run's report: which entries it gets, and whether it may replace an earlier one."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from quantize.batch.outcome import EXISTS, Outcome
from quantize.batch.planning.inputs import Plan, Task, input_of, is_file, tasks_of
from quantize.batch.saving import write_unless_dry
from quantize.errors import QuantizeError
from quantize.options import Options
from quantize.options.keywords import Keywords
from quantize.views.flags import flags_of
from quantize.views.page import Entry, link_to, page_of, read_page
from quantize.views.previews import PreviewSizes
from quantize.write.files import already_exists

# The options that the page states. The others are plain from its paths, or change no file, so a
# run may be resumed with other values.
_STATED = (
    "k",
    *(name for name in Keywords.__annotations__ if name not in ("colors", "jobs", "max_pixels")),
    *("animate", "shared_palette", "in_place", "strip", "skip_if_larger"),
)


class Report:
    """The page of one run. Made before the work, to refuse a file that it may not replace."""

    def __init__(self, path: Path, plan: Plan, options: Options) -> None:
        self.preview_sizes = PreviewSizes.for_batch(len(plan))
        self._path, self._options, self._force = path, options, options.force
        self._flags = flags_of(options, _STATED)
        self._known: dict[str, Entry] = {}
        if options.force or not is_file(path):
            return
        earlier, flags = read_page(path)
        if not options.skip_existing:
            if flags != self._flags or not _could_be_the_same(earlier, plan):
                raise already_exists(path)
            return
        if not _is_continued(earlier, plan):
            raise QuantizeError(
                f"{path} is not a report on these inputs; delete it, or give another name"
            )
        self._force, written = True, path.stat().st_mtime_ns
        for task in tasks_of(plan):
            if _is_current(entry := earlier.get(str(task.path), {}), task, written):
                # A kept file may have been made with other options than the new page states.
                # An entry of version 1, which has no corner, did not record its options.
                made_with = entry.pop("options", flags)
                if made_with != self._flags and "corner" in entry:
                    entry["options"] = made_with
                self._known[str(task.path)] = entry

    def knows(self, task: Task) -> bool:
        """Whether the earlier page has the figures of the task's output, as it is now."""
        return str(task.path) in self._known

    def record(self, outcomes: Generator[Outcome, None, None]) -> Generator[Outcome, None, None]:
        """Pass the outcomes on, and write the page after the last one."""
        entries = []
        with closing(outcomes):
            for outcome in outcomes:
                known = self._known.get(str(outcome.input)) if outcome.skipped == EXISTS else None
                entries.append((known or _entry(outcome)) | self._link(outcome))
                yield outcome
        write_unless_dry(self._path, page_of(entries, self._flags), self._options, self._force)

    def _link(self, outcome: Outcome) -> Entry:
        output = outcome.output
        is_kept = outcome.status == "done" or outcome.skipped == EXISTS
        return (
            {"link": link_to(output, self._path)} if is_kept and output and is_file(output) else {}
        )


def _could_be_the_same(earlier: dict[str, Entry], plan: Plan) -> bool:
    """Whether this run may give the very page that is there, as a rerun does."""

    def agrees(item: Task | Outcome) -> bool:
        entry = earlier.get(str(input_of(item)), {})
        if isinstance(item, Outcome):
            return entry == _entry(item)
        return "error" in entry or _names_files_of(entry, item)

    return all(map(agrees, plan)) and len(earlier) <= len(plan)


def _is_continued(earlier: dict[str, Entry], plan: Plan) -> bool:
    """Whether this run takes all the earlier page's inputs that still exist, and at least one."""
    dropped = earlier.keys() - {str(input_of(item)) for item in plan}
    return len(dropped) < len(earlier) and not any(is_file(Path(name)) for name in dropped)


def _is_current(entry: Entry, task: Task, written: int) -> bool:
    """Whether the entry has figures, and neither file has changed since the page was `written`."""
    if "thumbnails" not in entry or "skipped" in entry or not _names_files_of(entry, task):
        return False
    try:
        source, output = task.path.stat(), task.output.stat()
    except OSError:
        return False
    is_older = max(source.st_mtime_ns, output.st_mtime_ns) <= written
    return is_older and output.st_size == entry.get("bytes_out")


def _names_files_of(entry: Entry, task: Task) -> bool:
    return (entry.get("output"), entry.get("bytes_in")) == (str(task.output), task.size)


def _entry(outcome: Outcome) -> Entry:
    """The page describes the files, not the run, so that a resumed run writes the same page."""
    entry = outcome.to_dict()
    for name in ("seconds", "shares"):
        entry.pop(name, None)
    if outcome.palette is not None:
        entry["palette"] = " ".join(outcome.palette.hex)
        if outcome.skipped == EXISTS:
            del entry["skipped"]
    if outcome.previews and "skipped" not in entry:
        entry |= outcome.previews._asdict()
    return entry

"""Keep the palace in step with a folder, for sources whose documents are whole text files.

A document's id is its path, so use `request.machine` as the collection. No cursor is needed: the
host compares the listing with what is filed.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import NamedTuple

from memcastle_sdk import files, generated, log, patterns
from memcastle_sdk._host import call, crossing, interface
from memcastle_sdk.errors import HostError, SourceError
from memcastle_sdk.filed import Filed
from memcastle_sdk.files import Entry
from memcastle_sdk.values import Filtered, Item, Raw, Removed, Request, Run, Skip, Unchanged, fingerprint

Chooser = Callable[[Entry], bool | str]
"""Says whether to mine a file: `True`, `False` (the user's filter), or a reason to skip it.
In a run without options, it is not asked about a file that is filed and unchanged."""

IGNORE_FILES = (".gitignore", ".memcastleignore")
"""The ignore files that `sync` honours by default, weakest first."""

NOT_WORTH_MINING = (
    ".*/",
    "!.github/",
    ".git",
    ".gitignore",
    ".memcastleignore",
    ".DS_Store",
    "node_modules/",
    "venv/",
    "__pycache__/",
    "target/",
    "dist/",
    "build/",
)
"""Hidden folders and what tools generate, for the `ignore` of `sync`.
The user's ignore files are stronger, so `!build/` in `.memcastleignore` brings one back."""

SECRET_NAMES = (
    r"\.env(?!\.(example|sample|template)$)([._-].*)?",
    r".*\.env|\.envrc",
    r".*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup)",
    r"id_(rsa|dsa|ecdsa|ed25519)([_-][^.]*)?",
    r"[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials",
    r"\.?credentials(\.json)?|auth\.json",
)
"""Regular expressions for the whole names of files that hold keys or passwords, in any letter case."""

NOT_READ = {
    "link": "symbolic link",
    "special": "special file",
    "ignored": "ignored",
    "protected": "protected folder",
    "unreadable": "unreadable",
}
"""The reason of the skip, for each kind of entry that is not a file."""

_SECRET_NAME = re.compile("|".join(SECRET_NAMES), re.IGNORECASE)
_READ_ERRORS = {"not-text": "binary file", "too-large": "file too large"}
_BATCH = 128  # How many files are read in one call.
_MAX_COUNTED_PAGES = 5  # A larger folder gets a progress bar without a total.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The tick of a file system's clock, in microseconds: if it keeps only whole seconds, and otherwise.
_COARSE_TICK = 2_000_000
_FINE_TICK = 20_000

_Pending = tuple[Entry, Filed | None]  # A file that waits to be read, and its record if it is filed already.


class _Page(NamedTuple):
    """A part of a listing: each entry with its record, and `None` for whichever of the two is missing.

    A folder that was not entered pairs with every record under it.
    """

    pairs: list[tuple[Entry | None, Filed | None]]
    unchanged: int
    """How many files were left out of `pairs`, since they are filed with their `stamp`."""
    is_last: bool


def sync(
    run: Run,
    root: str,
    choose: Chooser = lambda entry: True,
    *,
    ignore: Sequence[str] = (),
    ignore_files: Sequence[str] = IGNORE_FILES,
    skip_secrets: bool = True,
    skip_generated: bool = False,
) -> Iterator[Item]:
    """Yield the files under `root` that are new or changed, and those that have gone.

    Each `Raw` has the file's text with line feeds for line ends. Its metadata holds `path` (relative
    to the root), `modified` and `project`. `choose` is a `Chooser`, and `ignore` and `ignore_files` are
    those of `files.walk`. A chosen file that `holds_secrets` is skipped, unless `skip_secrets` is false.
    With `skip_generated`, so is a lock file or any other that the module `generated` knows, unless it is `root`.
    """
    pending: list[_Pending] = []
    counts: Counter[str] = Counter()
    # With options, even an unchanged file must be put to `choose`.
    pages = _compare(root, ignore, ignore_files, hide_unchanged=not run.full and not run.request.options)
    head = list(islice(pages, _MAX_COUNTED_PAGES))
    total = sum(page.unchanged + len(page.pairs) for page in head) if head[-1].is_last else None
    seen = 0
    for page in chain(head, pages):
        counts["unchanged"] += page.unchanged
        seen += page.unchanged
        for entry, record in page.pairs:
            seen += 1
            if entry is None or entry.kind != "file":
                yield from _not_a_file(entry, record)
            elif record and not run.full and record.state == stamp(entry):
                if run.request.options and not choose(entry):
                    counts["filtered"] += 1
                else:
                    counts["unchanged"] += 1
            else:
                verdict = choose(entry)
                generated_kind = generated.by_name(entry.path) if skip_generated and entry.path != root else None
                if verdict is False:
                    counts["filtered"] += 1
                elif verdict is not True:
                    yield Skip(entry.path, verdict)
                elif skip_secrets and holds_secrets(entry.path):
                    yield Skip(entry.path, "secrets file")
                elif generated_kind:
                    yield from _leave_out_generated(entry, record, generated_kind)
                else:
                    pending.append((entry, record))
            if len(pending) == _BATCH:
                yield from _flush(run, root, pending, counts, skip_generated)
                log.progress(seen, total)
        yield from _flush(run, root, pending, counts, skip_generated)
        log.progress(seen, total)


def chooser(request: Request, root: str) -> Callable[[Entry], bool]:
    """Return a test of whether the options `include`, `exclude` and `since` let a file under `root` through."""
    included = patterns.matcher(request.options.get("include", "")) or (lambda path: True)
    excluded = patterns.matcher(request.options.get("exclude", "")) or (lambda path: False)
    since = request.date("since")
    earliest = since.timestamp() * 1e6 if since else float("-inf")  # In microseconds, as an entry's times are.

    def choose(entry: Entry) -> bool:
        path = relative(root, entry.path)
        return entry.modified >= earliest and bool(included(path)) and not excluded(path)

    return choose


def holds_secrets(path: str) -> bool:
    """Return whether a file has the name of one that holds keys or passwords."""
    return _SECRET_NAME.fullmatch(path.rpartition("/")[2]) is not None


def relative(root: str, path: str) -> str:
    """Return a listed path as seen from its root or, for a root that is one file, its name."""
    return path[len(root) :].lstrip("/") or path.rpartition("/")[2]


def _compare(root: str, ignore: Sequence[str], ignore_files: Sequence[str], *, hide_unchanged: bool) -> Iterator[_Page]:
    """Yield the listing of `root` a page at a time, as the host has paired it with what is filed."""
    host = interface("files")
    after = None
    while True:
        request = host.ListRequest(crossing(root), after, list(ignore), list(ignore_files), "")
        answer = call(host.compare_folder, request, hide_unchanged)
        pairs = [(entry and Entry(*entry), record and Filed(*record)) for entry, record in json.loads(answer.pairs)]
        after = answer.next
        yield _Page(pairs, answer.unchanged, is_last=after is None)
        if after is None:
            return


def _not_a_file(entry: Entry | None, record: Filed | None) -> Iterator[Item]:
    """Yield the skip or the removal, if any, for a path at which there is no file to read."""
    if record is None:
        if entry is not None:
            yield Skip(entry.path, NOT_READ[entry.kind])
    elif entry is None:
        yield Removed(record.id)
    elif entry.kind == "ignored":
        yield Removed(record.id, "ignored")


def _leave_out_generated(entry: Entry, record: Filed | None, kind: str) -> Iterator[Item]:
    """Yield the skip for a generated file, and retire it if an earlier version of the source filed it.

    One whose record is up to date was asked for, by a run with other options, and so it stays.
    """
    yield Skip(entry.path, kind)
    if record and not record.revision:
        yield Removed(entry.path, "ignored")
        # This tells the host that the file is still there. Otherwise many at once would look like a lost disk.
        yield Filtered()


def _flush(run: Run, root: str, pending: list[_Pending], counts: Counter[str], skip_generated: bool) -> Iterator[Item]:
    """Yield the counts so far and the pending files, and empty both."""
    yield Unchanged(counts.pop("unchanged", 0))
    yield Filtered(counts.pop("filtered", 0))
    project = run.request.project.name if run.request.project else None
    read_at = time.time_ns() // 1000
    texts = files.read_texts([entry.path for entry, _ in pending])
    for (entry, record), text in zip(pending, texts, strict=True):
        if isinstance(text, SourceError):
            kind = text.kind if isinstance(text, HostError) else ""
            yield Skip(entry.path, _READ_ERRORS.get(kind, "unreadable"), str(text))
            continue
        body = with_line_feeds(text)
        generated_kind = generated.by_content(entry.path, body) if skip_generated and entry.path != root else None
        if generated_kind:
            yield from _leave_out_generated(entry, record, generated_kind)
        elif record is None and (not body or body.isspace()):
            yield Skip(entry.path, "empty file")
        else:
            metadata = {"path": relative(root, entry.path), "modified": modified_at(entry), "project": project}
            state = stamp(entry) if has_settled(entry, read_at) else ""
            yield Raw(entry.path, body, metadata, fingerprint(body), state=state)
    pending.clear()


def with_line_feeds(text: str) -> str:
    """Return a text with a line feed for each line end, whichever system wrote it."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def stamp(entry: Entry) -> str:
    """Return a file's size and times as text, which changes when the file does.

    The inode's time is part of it, and shows an edit whose modification time was set back.
    """
    return f"{entry.size} {entry.modified} {entry.changed}"


def has_settled(entry: Entry, now: int) -> bool:
    """Return whether a file's stamp can be trusted at `now`, in microseconds since 1970.

    One that was written within the clock's last tick could change again and keep its stamp.
    """
    has_whole_seconds = entry.changed % 1_000_000 == 0
    tick = _COARSE_TICK if has_whole_seconds else _FINE_TICK
    return abs(now - entry.changed) > tick


def modified_at(entry: Entry) -> str | None:
    """Return a file's modification time as text, or `None` if it is beyond the calendar."""
    try:
        return (_EPOCH + timedelta(microseconds=entry.modified)).isoformat()
    except OverflowError:
        return None

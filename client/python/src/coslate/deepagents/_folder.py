"""One partition's documents, by the absolute paths that deepagents uses, through a client of either kind."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._adapter import AnyClient, run
from .._wire import given
from ..errors import NotFoundError
from . import _spelling

# The map that keeps, by document, how an uploaded file was spelt.
SPELLINGS = "deepagents/spellings"
# The server takes a pattern of 256 UTF-16 units, and cuts a line of over 400.
PATTERN_LENGTH = 128
CUT_MARK = "…"
# Twice this many characters fit the longest glob that it takes.
GLOB_LENGTH = 250


def _glob_over(path: str) -> Mapping[str, str]:
    """A glob that takes a file or all that is in a folder, and may take a little more."""
    start = re.sub(r"[\\*\[\]{},]", "?", path[1:GLOB_LENGTH]) + ("*" if len(path) > GLOB_LENGTH else "")
    return {"glob": f"{{{start},{start}/**}}"} if start else {}


class Folder:
    def __init__(self, client: AnyClient, partition: str) -> None:
        self._client = client
        self._partition = partition

    def call(self, operation: str, path: str | None = None, /, **input: Any) -> Any:
        address = given(partition=self._partition, path=path and path[1:])
        return run(self._client, lambda me: me._link.call(operation, **address, **input))

    def entry(self, path: str) -> Mapping[str, Any] | None:
        try:
            return None if path == "/" else dict(self.call("document.get", path))
        except NotFoundError:
            return None

    def text(self, path: str) -> str | None:
        """Refuses a binary file."""
        found = self.call("text.get", path)
        return str(found["text"]) if "document" in found else None

    def entries(self, path: str) -> Iterator[Mapping[str, Any]]:
        return self._pages("document.list", "documents", path)

    def grep(self, pattern: str, path: str) -> Iterator[tuple[str, int, str]]:
        """The path, number and whole text of each line that holds the pattern."""
        if "\n" in pattern:
            return
        asked = {"pattern": pattern[:PATTERN_LENGTH]} if pattern else {"pattern": "^", "regex": True}
        held: tuple[str, list[str]] = "", []
        for match in self._pages("document.grep", "matches", path, limit=1000, **asked):
            file, number, line = f"/{match['path']}", match["line"], match["text"]
            if CUT_MARK in (line[:1], line[-1:]):
                held = held if held[0] == file else (file, (self.text(file) or "").split("\n"))
                line = "".join(held[1][number - 1 : number])
            if pattern in line:
                yield file, number, line

    def upload(self, path: str, content: bytes) -> None:
        run(self._client, lambda me: me.partition(self._partition).documents.upload(path[1:], content))

    def download(self, path: str) -> bytes:
        return bytes(run(self._client, lambda me: me.partition(self._partition).documents.download(path[1:])))

    def spelt(self, document: str, text: str) -> bytes:
        return _spelling.encode(text, self._spellings("get", document))

    def spell(self, document: str, spelling: Mapping[str, Any] | None) -> None:
        if spelling:
            self._spellings("set", document, spelling)
        elif self._spellings("get", document) is not None:
            self._spellings("delete", document)

    def _spellings(self, method: str, *arguments: Any) -> Any:
        return run(self._client, lambda me: getattr(me.partition(self._partition).map(SPELLINGS), method)(*arguments))

    def _pages(self, operation: str, rows: str, path: str, /, **input: Any) -> Iterator[Mapping[str, Any]]:
        """The rows that are about the file at a path, or about those in that folder."""
        start, after = f"{path.rstrip('/')}/", None
        while True:
            page = self.call(operation, **input, **_glob_over(path), **given(after=after))
            yield from (row for row in page[rows] if f"/{row['path']}/".startswith(start))
            if (after := page["next"]) is None:
                return

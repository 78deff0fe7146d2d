"""Texts and binary files that have a path."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._json import FrozenList
from .._wire import When, given, point
from ..errors import CoslateError, InvalidInputError, NotFoundError
from ..records import Approval, DocumentEntry, DocumentState, GrepMatch, Reading, UploadedFile, Version, _parse
from . import files, history
from .annotations import AsyncFeedback, AsyncSuggestions
from .link import AsyncLink, PartitionRef, _Linked
from .text import AsyncText


class AsyncDocument(AsyncText):
    """A text with a path, comments, suggestions, versions and an approval.

    From its first request on, it follows the document through renames. Once that is deleted, writes raise
    `NotFoundError`.
    """

    def __init__(self, link: AsyncLink, partition: str, path: str, id: str | None = None) -> None:
        super().__init__(link, partition=partition)
        self.path = path
        """Where this handle last saw it. `info` tells where it is now."""
        self.comments = AsyncFeedback(self, "document.get", "comments")
        self.suggestions = AsyncSuggestions(self, "document.get")
        self._id = id

    async def info(self) -> DocumentState:
        """Its path and size, comments, suggestions, versions and approval, at one revision."""
        return _parse(DocumentState, await self._call("document.get"))

    async def exists(self) -> bool:
        """Whether it has been created and is not deleted."""
        try:
            return (await self.info()).deleted is None
        except NotFoundError:
            return False

    async def rich(self) -> bool:
        """Whether it is a rich-text editor's document, which reads as Markdown."""
        return bool((await self._call("text.get", limit=1)).get("rich"))

    async def versions(self) -> Sequence[Version]:
        """The text as it was each time that it was saved as a version or approved, oldest first."""
        return (await self.info()).versions

    async def history(
        self, since: When | None = None, *, until: When | None = None, member: str | None = None
    ) -> AsyncIterator[Mapping[str, Any]]:
        """Who changed it and how, oldest first, under any path that it has had."""
        which = {"partition": self._address["partition"], "document": self._id or (await self.info()).id}
        async for entry in history.entries(self._link, since, False, until=point(until), member=member, **which):
            yield entry

    async def approval(self) -> Approval | None:
        """Who last approved it and when, and whether the text has changed since."""
        return (await self.info()).approval

    async def approve(self, read: str | Reading) -> int:
        """Approves the text that you read, and gives its version's number. Raises `ConflictError` if it has changed."""
        text = read.text if isinstance(read, Reading) else read
        return int((await self._call("document.approve", text=text))["version"])

    async def save_version(self) -> int:
        """Keeps the present text as a version, unless the last version is the same, and gives its number."""
        return int((await self._call("document.saveVersion"))["version"])

    async def delete_versions(self, *, keep: int) -> int:
        """Deletes all versions but the `keep` newest and the approved one, and gives their number."""
        return int((await self._call("document.deleteVersions", keep=keep))["deleted"])

    async def rename(self, to: str) -> None:
        """Gives it another path. Its text, comments and history stay with it, and so do edits that are on their way."""
        await self._call("document.rename", to=to)
        self.path = to

    async def delete(self, *, discard: bool = False) -> None:
        """Deletes it, which `undelete` undoes. With `discard`, only history keeps its content."""
        await self._call("document.delete", discard=discard)

    async def undelete(self, *, to: str | None = None) -> None:
        """Brings it back as it was. If its path has been taken since, give another as `to`."""
        await self._call("document.undelete", **given(to=to))

    async def _call(self, operation: str, /, **input: Any) -> Any:
        if self._id is None and operation in ("document.rename", "document.delete"):
            # By its path alone, these would also take a folder, and nothing would be left there to ask for the id.
            await self._call("document.get")
        address = {"path": self.path} if self._id is None else {"document": self._id}
        answer = await super()._call(operation, **address, **input)
        if operation in ("document.get", "document.undelete"):
            self._id, self.path = answer["id"], answer["path"]
        elif operation == "text.get":
            self._id = self._id or answer.get("document")
        elif self._id is None:
            # The request itself has succeeded, and the next one can ask again.
            with suppress(CoslateError):
                await self._call("text.get", limit=1)
        return answer


class AsyncDocuments(_Linked):
    """The documents of one partition. A path is relative, with `/` between its folders."""

    async def list(self, glob: str | None = None, *, deleted: bool = False) -> Sequence[DocumentEntry]:
        """The documents by path: all, or those that match a pattern such as `notes/**/*.md`, or the deleted ones."""
        rows = self._link.pages(
            "document.list", "documents", "after", **self._address, **given(glob=glob), deleted=deleted
        )
        return FrozenList([_parse(DocumentEntry, row) async for row in rows])

    async def create(self, path: str, text: str = "") -> AsyncDocument:
        """Creates a text document. Unlike a first write to `document(path)`, it raises `AlreadyExistsError`."""
        id = (await self._call("document.create", path=path, text=text))["id"]
        return AsyncDocument(self._link, self._address["partition"], path, id)

    async def copy(self, path: str, to: str, *, from_: PartitionRef | None = None, replaces: str | None = None) -> None:
        """Copies a document's content to a path here, from this partition or from another that you may read.

        With `replaces`, it raises `ConflictError` unless that is the hash of the file that is there.
        """
        original = {"partition": await self._link.partition(from_ or self._address["partition"]), "path": path}
        await self._call("document.copy", path=to, **{"from": original}, **given(replaces=replaces))

    async def rename(self, path: str, to: str) -> None:
        """Gives a document, or a folder with all that is in it, another path. If one is taken, nothing moves."""
        await self._call("document.rename", path=path, to=to)

    async def delete(self, path: str, *, recursive: bool = False, discard: bool = False) -> None:
        """Deletes a document, or with `recursive` a folder. With `discard`, only history keeps the content."""
        await self._call("document.delete", path=path, recursive=recursive, discard=discard)

    async def undelete(self, path: str, *, to: str | None = None) -> None:
        """Brings back the last document that was deleted at a path. If that is taken, give another as `to`."""
        await self._call("document.undelete", path=path, **given(to=to))

    async def grep(
        self,
        pattern: str,
        *,
        regex: bool = False,
        ignore_case: bool = False,
        glob: str | None = None,
        context: int = 0,
        limit: int | None = 100,
    ) -> Sequence[GrepMatch]:
        """The first `limit` lines that hold an exact text or fit a regular expression, with `context` lines around."""
        options = given(pattern=pattern, regex=regex, ignoreCase=ignore_case, glob=glob, context=context)
        found: list[GrepMatch] = []
        after = None
        while limit is None or len(found) < limit:
            page = await self._call("document.grep", **options, **given(after=after))
            found += (_parse(GrepMatch, match) for match in page["matches"])
            after = page["next"]
            if after is None:
                break
        return FrozenList(found[:limit])

    async def upload(
        self,
        path: str,
        content: files.Content,
        *,
        type: str | None = None,
        replaces: str | None = None,
        exist_ok: bool = True,
    ) -> UploadedFile:
        """Streams a binary file to a path, from bytes, a `pathlib.Path`, an open file or chunks.

        By default the extension gives its media `type`. It raises `ConflictError` if `replaces` is not the hash of
        the file that is there, or without `exist_ok`, if there is one.
        """
        headers: Mapping[str, str] = given(
            **{
                "content-type": type,
                "if-match": replaces and f'"{replaces}"',
                "if-none-match": None if exist_ok else "*",
            }
        )
        if not all(
            isinstance(value, str) and re.fullmatch(r"[!-~]([ -~]*[!-~])?", value) for value in headers.values()
        ):
            raise InvalidInputError('Give a media type such as "image/png", and as replaces the hash of a file.')
        return _parse(UploadedFile, await files.upload(self._link, self._address["partition"], path, content, headers))

    async def download(self, path: str, *, hash: str | None = None) -> bytes:
        """A file's bytes, or a text's as UTF-8. With `hash`, that content, even if the file has been replaced."""
        return await files.download(self._link, self._address["partition"], _query(path, hash))

    def download_stream(self, path: str, *, hash: str | None = None) -> AsyncIterator[bytes]:
        """Like `download`, in chunks. If the connection breaks on the way, it raises `UnavailableError`."""
        return files.download_stream(self._link, self._address["partition"], _query(path, hash))


def _query(path: str, hash: str | None) -> Mapping[str, str]:
    return {"path": path} if hash is None else {"hash": hash}

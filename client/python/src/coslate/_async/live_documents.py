"""A replica's texts and documents. Reads and plain edits are local, and never wait."""

# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._json import FrozenList, hold_back, is_unicode, well_formed
from .._tasks import Eventually, Pieces, each, sleep
from .._wire import check_index
from ..errors import CoslateError, InvalidInputError
from ..live._catalog import CREATED, Catalog
from ..live._content import content_of, is_rich, roots_of
from ..live._glob import glob_matcher
from ..live._layout import Characters, Registers, StreamEnd
from ..live._mirror import Mirror
from ..live._notifier import Unsubscribe, changes_of
from ..live._paths import check_path
from ..live._source import Source
from ..records import DocumentEntry, SuggestResult, TextFormat
from .documents import AsyncDocument, AsyncDocuments
from .link import AsyncLink
from .text import AsyncText


def _clean(text: object) -> str:
    if not isinstance(text, str):
        raise InvalidInputError(f"Cannot write a {type(text).__name__} to a text. Give a string.")
    if not is_unicode(text):
        raise InvalidInputError("Cannot write half a character (a lone surrogate) to a text. Remove it.")
    return text.replace("\r\n", "\n")


class _Stream:
    """Where a stream goes on: after its last character, and in front of the deleted marker that closes it."""

    def __init__(self, text: AsyncLiveText) -> None:
        self._text = text
        self._mirror: Mirror | None = None
        self._end: StreamEnd | None = None
        self._cursor: Mapping[str, Any] | None = None
        self.pieces: list[str] = []

    def write(self, content: str) -> None:
        source = self._text._source
        with source.lock:
            mirror = source.session.mirror(source.name)
            if self._mirror not in (None, mirror):
                message = "The stream stopped, because the replica was reset. Read the text and go on from there."
                raise CoslateError(message, code="stale", details={"written": "".join(self.pieces)})
            self._mirror = mirror
            self._text._edit("stream", content, lambda characters: self._insert(characters, mirror, content))
            self.pieces.append(content)

    def _insert(self, characters: Characters, mirror: Mirror, content: str) -> bytes | None:
        end, update = self._end, None
        # If what it wrote last was deleted and then compacted away, it goes on at the end.
        if end and all(mirror.store.place_of(id) for id in (end.last, end.right) if id):
            is_new_place, update = not end.closed, characters.continue_stream(end, content)
            if not is_new_place:
                return update
        else:
            mirror.streams.discard(end)
            update, end = characters.start_stream(content)
            self._end = end
            mirror.streams.add(end)
        # An editor shows a cursor at the marker, which stays just behind the stream.
        position = {"tname": end.root, "item": {"client": end.last[0], "clock": end.last[1] + 1}, "assoc": 0}
        self._cursor = {"anchor": position, "head": position}
        session = self._text._source.session
        label = session.member.get("displayName") or session.member["name"]
        session.awareness.set(mirror.name, {"user": {"name": label}, "cursor": self._cursor})
        return update

    def end(self) -> None:
        session = self._text._source.session
        with session.lock:
            if self._mirror and self._end:
                self._mirror.streams.discard(self._end)
                if session.awareness.own.get(self._mirror.name, {}).get("cursor") is self._cursor:
                    session.awareness.set(self._mirror.name, {"cursor": None})
                    session.changed()


class AsyncLiveText(AsyncText):
    """A text that several members edit at once. Its indexes are Python's own, which count code points."""

    def __init__(self, link: AsyncLink, source: Source, **address: str) -> None:
        super().__init__(link, **address)
        self._source = source

    def get(self) -> str:
        """The text, which is empty at first. Rich text reads as Markdown."""
        with self._source.lock:
            return content_of(self._source.store, self._root()[5:])

    def append(self, text: str) -> None:
        """Adds text at the end. Like every write to a text, it turns CRLF into LF."""
        content = _clean(text)
        self._edit("append", content, lambda characters: characters.append(content))

    def insert(self, index: int, text: str) -> None:
        """Inserts before the character `get()[index]`, or at the end."""
        self.splice(index, 0, text)

    def splice(self, index: int, delete_count: int, text: str = "") -> None:
        """Deletes `delete_count` characters from `get()[index]` on, and inserts there. -1 is the last character."""
        content = _clean(text)
        with self._source.lock:
            length = len(self.get())
            if not -length <= check_index(index) <= length or check_index(delete_count, "A count") < 0:
                raise InvalidInputError(
                    f"Cannot delete {delete_count} at index {index}: the text has {length} characters."
                )
            start = index + length if index < 0 else index
            self._edit("splice", content, lambda characters: characters.splice(start, start + delete_count, content))

    async def stream(self, pieces: Pieces) -> str:
        """Appends pieces as they come, together whatever others write or move, and gives all that it wrote.

        If the pieces fail, those so far stay.
        """
        stream, held = _Stream(self), ""
        try:
            async for piece in each(pieces):
                if not isinstance(piece, str):
                    raise InvalidInputError(f"A stream's pieces must be strings, not {type(piece).__name__}.")
                text, held = hold_back(held + piece)
                if text:
                    stream.write(_clean(well_formed(text)))
                # Pieces that never wait would otherwise keep the socket from sending.
                await sleep(0)
            if held:
                stream.write(well_formed(held))
        finally:
            stream.end()
        return "".join(stream.pieces)

    async def suggest(
        self, change: Callable[[str], Eventually[str]], *, note: str | None = None, format: TextFormat | None = None
    ) -> SuggestResult:
        """Like `rewrite` on a document or a draft, but the text stays, and each change becomes a suggestion."""
        return await self._remote().suggest(change, note=note, format=format)

    def subscribe(self, listener: Callable[[str], object]) -> Unsubscribe:
        """Calls `listener` with the whole text after each change. Gives a function that stops the calls."""
        with self._source.lock:
            return self._source.subscribe(roots_of(self._root()[5:]), changes_of(self.get), listener)

    def _remote(self) -> AsyncText:
        return AsyncText(self._link, **self._address)

    def _root(self) -> str:
        return f"text:{self._address['name']}"

    def _plain_root(self) -> str:
        """A plain text of a fragment's name would hide the fragment from everyone."""
        root = self._root()
        if is_rich(self._source.store, root[5:]):
            raise InvalidInputError(
                f"{root[5:]!r} is rich text, which only the server edits. Use replace or rewrite, or append through"
                " the replica's .client."
            )
        return root

    def _edit(self, action: str, content: str, change: Callable[[Characters], bytes | None]) -> None:
        with self._source.lock:
            root = self._plain_root()
            characters = self._source.view(Characters, root)
            self._source.write(root, action, lambda: change(characters), content)


class AsyncLiveDocument(AsyncLiveText, AsyncDocument):
    """A text with a path. The first write creates it. The handle follows it through renames.

    Once it is deleted, it reads as empty, and writes raise `NotFoundError`.
    """

    def __init__(self, link: AsyncLink, source: Source, partition: str, path: str, id: str | None = None) -> None:
        AsyncDocument.__init__(self, link, partition, check_path(path), id)
        self._source = source
        with source.lock:
            if source.session.member:
                self._find()

    @property
    def path(self) -> str:
        """Its present path, or the one that it had when it was deleted."""
        with self._source.lock:
            self._find()
            return self._path

    @path.setter
    def path(self, path: str) -> None:
        self._path = path

    def exists(self) -> bool:
        """Whether it has been created and is not deleted."""
        with self._source.lock:
            return self._find() in self._catalog().paths

    def rich(self) -> bool:
        """Whether it is a rich-text editor's document, which reads as Markdown and takes no local writes."""
        with self._source.lock:
            return is_rich(self._source.store, self._root()[5:])

    def get(self) -> str:
        """The text. It is empty until someone writes, and while the document is deleted."""
        with self._source.lock:
            return super().get() if self._root()[5:] in self._catalog().paths else ""

    def subscribe(self, listener: Callable[[str], object]) -> Unsubscribe:
        """Calls `listener` with the whole text after each change to it or to its path, and when it is deleted."""
        with self._source.lock:
            changes = changes_of(lambda: [self.get(), self.path, self.exists()])
            return self._source.subscribe([None], lambda: [text for text, _, _ in changes()], listener)

    def _catalog(self) -> Catalog:
        return Catalog.of(self._source.store, self._source.name)

    def _find(self) -> str | None:
        catalog = self._catalog()
        if self._id is not None and self._id in catalog.facts:
            self._path = catalog.path_of(self._id)
        else:
            self._id = catalog.ids.get(self._path)
        return self._id

    def _root(self) -> str:
        id, catalog = self._find(), self._catalog()
        if id and catalog.facts[id].file:
            raise InvalidInputError(f"{self._path!r} is a binary file, not a text. Download or upload it instead.")
        return f"text:{id or catalog.next_id(self._path)}"

    def _edit(self, action: str, content: str, change: Callable[[Characters], bytes | None]) -> None:
        with self._source.session.grouped():
            id, catalog = self._plain_root()[5:], self._catalog()
            facts = catalog.facts.get(id)
            if facts and facts.deletion:
                raise catalog.was_deleted(id)
            if not facts:
                catalog.assert_free(self._path)
            # This raises its rank, which must not take a rival's path.
            if not facts or (facts.rank < 2 and not catalog.has_lost(id)):
                created = self._source.view(Registers, CREATED)
                self._source.write(CREATED, "set", lambda: created.write(id, "true"), True, id)
            self._id = id
            super()._edit(action, content, change)

    def _remote(self) -> AsyncDocument:
        with self._source.lock:
            return AsyncDocument(self._link, self._address["partition"], self.path, self._id)

    async def _call(self, operation: str, /, **input: Any) -> Any:
        with self._source.lock:
            self._find()
        return await super()._call(operation, **input)


class AsyncLiveDocuments(AsyncDocuments):
    """The documents of one partition. The listing is local."""

    def __init__(self, link: AsyncLink, source: Source, **address: str) -> None:
        super().__init__(link, **address)
        self._source = source

    def list(self, glob: str | None = None, *, deleted: bool = False) -> Sequence[DocumentEntry]:
        """The documents by path: all, or those that match a pattern such as `notes/**/*.md`, or the deleted ones."""
        fits = None if glob is None else glob_matcher(glob)
        with self._source.lock:
            entries = Catalog.of(self._source.store, self._source.name).listing(deleted)
        return FrozenList(entry for entry in entries if fits is None or fits(entry.path))

    async def create(self, path: str, text: str = "") -> AsyncLiveDocument:
        """Creates a text document. Unlike a first write to `document(path)`, it raises `AlreadyExistsError`."""
        id = (await super().create(path, text))._id
        return AsyncLiveDocument(self._link, self._source, self._address["partition"], path, id)

    def subscribe(self, listener: Callable[[Sequence[DocumentEntry]], object]) -> Unsubscribe:
        """Calls `listener` with the listing whenever a document comes, goes, moves or changes its size."""
        return self._source.watch(None, self.list, listener)

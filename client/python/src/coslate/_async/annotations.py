"""Comments and suggestions, on a document or on a section's draft."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._wire import given
from ..records import Suggestion, Thread, _parse_all
from .link import _Linked


class AsyncFeedback:
    """Threads of comments. Each stays on its passage through edits."""

    def __init__(self, text: _Linked, read: str, field: str) -> None:
        self._call = text._call
        self._read = read
        self._field = field

    async def get(self) -> Sequence[Thread]:
        """Every thread, oldest first."""
        return _parse_all(Thread, (await self._call(self._read))[self._field])

    async def add(self, text: str, quote: str | None = None) -> str:
        """Starts a thread on a passage, or on the whole text, and gives its id."""
        return str((await self._call("comment.add", text=text, **given(quote=quote)))["thread"])

    async def reply(self, thread: str, text: str) -> None:
        """Adds a comment to the thread with this id."""
        await self._call("comment.reply", thread=thread, text=text)

    async def resolve(self, thread: str) -> None:
        """Marks a thread as dealt with."""
        await self._call("comment.resolve", thread=thread)

    async def reopen(self, thread: str) -> None:
        """Marks a resolved thread as open again."""
        await self._call("comment.resolve", thread=thread, resolved=False)

    async def delete(self, thread: str | None = None, *, author: str | None = None) -> int:
        """Deletes a thread, or one member's comments, and gives how many. A commenter may delete only its own."""
        return int((await self._call("comment.delete", **given(thread=thread, author=author)))["deleted"])


def _selection(ids: str | Sequence[str] | None, group: str | None) -> Mapping[str, Any]:
    return given(ids=[ids] if isinstance(ids, str) else ids, group=group)


class AsyncSuggestions:
    """Changes that wait for a decision: those of `suggest`, and the parts of rewrites that conflicted."""

    def __init__(self, text: _Linked, read: str) -> None:
        self._call = text._call
        self._read = read

    async def get(self) -> Sequence[Suggestion]:
        """The open suggestions."""
        return _parse_all(Suggestion, (await self._call(self._read))["suggestions"])

    async def add(self, quote: str, proposed: str, *, note: str | None = None) -> str:
        """Suggests new words for a passage that stands once in the text, or with "" its removal, and gives the id."""
        return str((await self._call("suggestion.add", quote=quote, proposed=proposed, **given(note=note)))["id"])

    async def accept(
        self, ids: str | Sequence[str] | None = None, *, group: str | None = None, force: bool = False
    ) -> None:
        """Applies suggestions by id, or all of one `suggest`: all or none. A stale one needs `force`."""
        await self._call("suggestion.accept", **_selection(ids, group), force=force)

    async def dismiss(self, ids: str | Sequence[str] | None = None, *, group: str | None = None) -> None:
        """Removes suggestions, and leaves the text as it is. A commenter may remove only its own."""
        await self._call("suggestion.dismiss", **_selection(ids, group))

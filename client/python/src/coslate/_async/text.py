"""A text that several members edit at once. It has no blind overwrite."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from .._json import hold_back, utf16_length, well_formed
from .._tasks import Eventually, Pieces, each, every, resolve
from .._wire import When, given, point
from ..errors import CoslateError, InvalidInputError
from ..records import Reading, RewriteResult, Span, SuggestResult, TextFormat, _parse, _parse_all
from .link import _Linked

STREAM_SECONDS = 0.05


def _format_field(format: TextFormat | None) -> Mapping[str, str]:
    if format is not None and format not in get_args(TextFormat):
        raise InvalidInputError(f'There is no format {format!r}. Give "prose" or "code".')
    return given(format=format)


class AsyncText(_Linked):
    """A text that several members edit at once. Edits merge, so none overwrites what its writer has not seen."""

    async def get(self) -> str:
        """The text, which is empty at first."""
        return (await self.read()).text

    async def read(self) -> Reading:
        """The text with its revision, for `merge` and `splice`."""
        return _parse(Reading, await self._call("text.get"))

    async def blame(self, *, at: When | None = None) -> Sequence[Span]:
        """The text in spans, each with the member who wrote it: now, or at a point in the past."""
        return _parse_all(Span, (await self._call("text.blame", **given(at=point(at))))["spans"])

    async def append(self, text: str) -> int:
        """Adds text at the end, and gives the revision."""
        return int((await self._call("text.append", text=text))["revision"])

    async def replace(self, quote: str, replacement: str) -> int:
        """Replaces the one place where a quotation stands. With none or several it raises `ConflictError`."""
        return int((await self._call("text.replace", quote=quote, replacement=replacement))["revision"])

    async def rewrite(
        self, change: Callable[[str], Eventually[str]], *, format: TextFormat | None = None
    ) -> RewriteResult:
        """Gives the text to `change`, which may be slow, and merges its result with what others wrote meanwhile.

        `prose` merges by sections and sentences, and lands whatever does not conflict. `code` merges by lines, and
        lands nothing if anything conflicts. By default a document's extension chooses, and other texts are prose.
        """
        _format_field(format)
        reading = await self.read()
        return await self.merge(reading, await resolve(change(reading.text)), format=format)

    async def merge(self, reading: Reading, proposed: str, *, format: TextFormat | None = None) -> RewriteResult:
        """Merges `proposed`, made from `reading`, with what others have written since. See `rewrite`."""
        done = await self._call("text.rewrite", base=reading.text, proposed=proposed, **_format_field(format))
        return _parse(RewriteResult, done)

    async def suggest(
        self, change: Callable[[str], Eventually[str]], *, note: str | None = None, format: TextFormat | None = None
    ) -> SuggestResult:
        """Like `rewrite` on a document or a draft, but the text stays, and each change becomes a suggestion."""
        options = {**_format_field(format), **given(note=note)}
        read = await self.get()
        proposed = await resolve(change(read))
        return _parse(SuggestResult, await self._call("text.suggest", base=read, proposed=proposed, **options))

    async def splice(
        self, reading: Reading, index: int, delete_count: int, text: str = "", *, format: TextFormat | None = None
    ) -> RewriteResult:
        """Deletes and inserts at a Python index into the text as it was read. Later changes merge by `format`."""
        if not 0 <= index <= index + delete_count <= len(reading.text):
            raise InvalidInputError(
                f"Cannot delete {delete_count} at index {index}: the text as read has {len(reading.text)} characters."
            )
        before, deleted = reading.text[:index], reading.text[index : index + delete_count]
        span = {"index": utf16_length(before), "deleteCount": utf16_length(deleted)}
        done = await self._call("text.splice", read=reading.revision, **span, text=text, **_format_field(format))
        return _parse(RewriteResult, done)

    async def stream(self, pieces: Pieces) -> None:
        """Appends pieces as they come, together and in order whatever others write. If they fail, those so far stay."""
        waiting: deque[str] = deque()
        held = ""
        anchor: str | None = None
        failure: CoslateError | None = None

        async def flush(last: bool = False) -> None:
            nonlocal held, anchor, failure
            if failure:
                return
            text = held + "".join(waiting.popleft() for _ in range(len(waiting)))
            text, held = (text, "") if last else hold_back(text)
            if not text:
                return
            try:
                sent = await self._call("text.stream", text=well_formed(text), **given(anchor=anchor))
                anchor = sent["anchor"]
            except CoslateError as error:
                failure = error

        try:
            async with every(STREAM_SECONDS, flush):
                async for piece in each(pieces):
                    if failure:
                        break
                    if not isinstance(piece, str):
                        raise InvalidInputError(f"A stream's pieces must be strings, not {type(piece).__name__}.")
                    waiting.append(piece)
        except Exception:
            await flush(last=True)
            raise
        await flush(last=True)
        if failure:
            raise failure

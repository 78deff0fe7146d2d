"""A text that several members edit at once. It has no blind overwrite."""

from collections import deque
from collections.abc import Callable, Mapping

from .._json import well_formed
from .._tasks import Eventually, Pieces, each, every, resolve
from .._wire import given
from ..errors import CoslateError, InvalidInputError
from ..records import Reading, RewriteResult, _parse
from .link import AsyncLink

STREAM_SECONDS = 0.05


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class AsyncText:
    def __init__(self, link: AsyncLink, address: Mapping[str, str]) -> None:
        self._link = link
        self._address = address

    async def get(self) -> str:
        return (await self.read()).text

    async def read(self) -> Reading:
        """The text with its revision, for `merge` and `splice`."""
        return _parse(Reading, await self._link.call("text.get", **self._address))

    async def append(self, text: str) -> int:
        return int((await self._link.call("text.append", **self._address, text=text))["revision"])

    async def replace(self, quote: str, replacement: str) -> int:
        """Replaces the one place where a quotation stands. With none or several it raises `ConflictError`."""
        done = await self._link.call("text.replace", **self._address, quote=quote, replacement=replacement)
        return int(done["revision"])

    async def rewrite(self, change: Callable[[str], Eventually[str]]) -> RewriteResult:
        """Gives the text to `change`, which may be slow, and merges its result with what others wrote meanwhile."""
        reading = await self.read()
        return await self.merge(reading, await resolve(change(reading.text)))

    async def merge(self, reading: Reading, proposed: str) -> RewriteResult:
        """The second half of `rewrite`."""
        done = await self._link.call("text.rewrite", **self._address, base=reading.text, proposed=proposed)
        return _parse(RewriteResult, done)

    async def splice(self, reading: Reading, index: int, delete_count: int, text: str = "") -> RewriteResult:
        """Deletes and inserts at a Python index into the text as it was read."""
        if not 0 <= index <= index + delete_count <= len(reading.text):
            raise InvalidInputError(
                f"Cannot delete {delete_count} at index {index}: the text as read has {len(reading.text)} characters."
            )
        done = await self._link.call(
            "text.splice",
            **self._address,
            read=reading.revision,
            index=_utf16_length(reading.text[:index]),
            deleteCount=_utf16_length(reading.text[index : index + delete_count]),
            text=text,
        )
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
            # The other half of a line ending or of a character may be in the next piece.
            split = not last and (text[-1:] == "\r" or "\ud800" <= text[-1:] <= "\udbff")
            text, held = (text[:-1], text[-1]) if split else (text, "")
            if not text:
                return
            try:
                sent = await self._link.call(
                    "text.stream", **self._address, text=well_formed(text), **given(anchor=anchor)
                )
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

"""An adapter's conversation. A message has a size limit, so large images are kept beside it as binary files."""

import base64
import binascii
import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._names import name_for
from ..errors import InvalidInputError, NotFoundError
from .client import AsyncClient

Chat = Mapping[str, Any]
INLINE_CHARACTERS = 16 * 1024
# Some providers give a tool call no id, and a stored one needs one.
NO_ID = "-"
# Providers refuse a call that has no result, so one that a crash cut short gets this.
INTERRUPTED = "This call was interrupted before its result was stored. It may or may not have taken effect."


def _parts(message: Chat) -> Sequence[Chat]:
    content = message.get("content")
    return content if isinstance(content, list) else ()


def check_speaker(name: str, thread: str, stored: Sequence[Chat], advice: str = "") -> None:
    """Two agents on one member's thread would read each other's tool results as their own."""
    speakers = [one["name"] for one in stored if one.get("role") == "assistant" and "name" in one]
    if speakers and name not in speakers:
        raise InvalidInputError(
            f"The agent {name!r} would read the conversation of {speakers[-1]!r}, in the thread {thread!r}. "
            f"Give each agent a token of its own, or another thread.{advice}"
        )


class AsyncTranscript:
    """In place of an image, the stored message has a line of text that names its file, which any client can read."""

    def __init__(self, client: AsyncClient, thread: str) -> None:
        self._client = client
        self._thread = thread
        self._files = client.private.documents
        self._folder = f"conversations/{name_for(thread)}"
        path = rf"{re.escape(self._folder)}/[0-9a-f]{{64}}\.([a-z0-9+-]+)"
        self._mention = re.compile(rf"\[An image, in the private file ({path})(?:, with (\w+) detail)?\]")
        # The images of the last `get`, as data URLs by path. A path names its content, so none is ever stale.
        self._images: dict[str, str] = {}

    async def append(self, *messages: Chat) -> None:
        await self._client.conversation(self._thread).append(*[await self._stowed(one) for one in messages])

    async def replace(self, *messages: Chat) -> None:
        stowed = [await self._stowed(one) for one in messages]
        await self._client.conversation(self._thread).replace(*stowed)
        kept = {found[1] for one in stowed for part in _parts(one) if (found := self._named(part))}
        for file in await self._files.list(f"{self._folder}/*"):
            if file.path not in kept:
                with suppress(NotFoundError):
                    await self._files.delete(file.path, discard=True)

    async def get(self, *, last: int | None = None, compacted: bool = False) -> list[Chat]:
        stored = await self._client.conversation(self._thread).get(last=last, compacted=compacted)
        images: dict[str, str] = {}
        messages = [
            {**one, "content": [await self._shown(part, images) for part in _parts(one)]} if _parts(one) else one
            for one in stored
        ]
        self._images = images
        return messages

    def _named(self, part: Chat) -> re.Match[str] | None:
        return self._mention.fullmatch(str(part.get("text")))

    async def _stowed(self, message: Chat) -> Chat:
        return (
            {**message, "content": [await self._stow(part) for part in _parts(message)]} if _parts(message) else message
        )

    async def _stow(self, part: Chat) -> Chat:
        image = part.get("image_url") if isinstance(part, Mapping) else None
        if not isinstance(image, Mapping) or len(url := str(image.get("url"))) <= INLINE_CHARACTERS:
            return part
        if not (head := re.match(r"data:image/([a-z0-9+-]+);base64,", url)):
            return part
        try:
            content = base64.b64decode(url[head.end() :])
        except binascii.Error:
            return part
        path = f"{self._folder}/{hashlib.sha256(content).hexdigest()}.{head[1]}"
        await self._files.upload(path, content, type=f"image/{head[1]}")
        self._images[path] = url
        detail = f", with {image['detail']} detail" if image.get("detail") else ""
        return {"type": "text", "text": f"[An image, in the private file {path}{detail}]"}

    async def _shown(self, part: Chat, images: dict[str, str]) -> Chat:
        if not (found := self._named(part)):
            return part
        path, kind, detail = found.groups()
        try:
            images[path] = images.get(path) or self._images.get(path) or await self._download(path, kind)
        except NotFoundError:
            return {"type": "text", "text": "[An image that has been deleted]"}
        return {"type": "image_url", "image_url": {"url": images[path], **({"detail": detail} if detail else {})}}

    async def _download(self, path: str, kind: str) -> str:
        return f"data:image/{kind};base64,{base64.b64encode(await self._files.download(path)).decode()}"

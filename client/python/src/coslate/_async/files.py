"""Streams the bytes of binary files to and from the server."""

import os
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack
from io import BytesIO, FileIO
from typing import IO, Any, TypeAlias, cast
from urllib.parse import quote, urlencode

import httpx

from .. import _wire
from .._json import plain
from .._tasks import Stream, each, off_loop
from ..errors import CoslateError, InvalidInputError
from .link import AsyncLink

Content: TypeAlias = bytes | bytearray | memoryview | os.PathLike[str] | IO[bytes] | Stream[bytes]
CHUNK_BYTES = 256 * 1024


async def _route(link: AsyncLink, partition: str, **query: str) -> str:
    query = plain({"partition": await link.partition(partition), **query}, "input")
    return await link.route(f"file?{urlencode(query, quote_via=quote)}")


def _checked(chunk: object) -> bytes:
    if not isinstance(chunk, bytes | bytearray | memoryview):
        raise InvalidInputError(f"A file is made of bytes, not {type(chunk).__name__}. Open it in binary mode.")
    return bytes(chunk)


async def _chunks(content: Any) -> AsyncIterator[bytes]:
    if hasattr(content, "read"):
        while chunk := await off_loop(content.read, CHUNK_BYTES):
            yield _checked(chunk)
    else:
        async for chunk in each(content):
            yield _checked(chunk)


async def stage(link: AsyncLink, partition: str, content: bytes) -> str:
    """Sends bytes that get no path, and gives the hash by which another operation can name them."""
    return str((await _put(link, partition, {"stage": "true"}, content, {}))["hash"])


async def upload(link: AsyncLink, partition: str, path: str, content: Content, headers: Mapping[str, str]) -> Any:
    return await _put(link, partition, {"path": path}, content, headers)


async def _put(
    link: AsyncLink, partition: str, query: Mapping[str, str], content: Content, headers: Mapping[str, str]
) -> Any:
    if isinstance(content, str) or not any(
        hasattr(content, way) for way in ("read", "__fspath__", "__iter__", "__aiter__")
    ):
        raise InvalidInputError("Give bytes, a pathlib.Path, an open binary file or chunks. For text, use create().")
    transport = link.transport
    route = await _route(link, partition, **query)
    headers = {**link.guards(), **headers, "idempotency-key": uuid.uuid4().hex}
    with ExitStack() as files:
        if isinstance(content, os.PathLike):
            content = files.enter_context(await off_loop(FileIO, content))
        elif isinstance(content, bytes | bytearray | memoryview):
            content = BytesIO(content)
        file = cast(IO[bytes], content)
        start = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        if start is not None:
            headers["content-length"] = str(file.seek(0, os.SEEK_END) - start)
        failure: CoslateError | None = None

        async def attempt() -> Any:
            nonlocal failure
            if start is not None:
                file.seek(start)
            elif failure:
                message = f"{failure} The upload was not repeated, since its chunks can be read only once."
                raise type(failure)(message, code=failure.code, retryable=False, details=failure.details) from failure
            try:
                return _wire.answer(transport.url, await transport.request("PUT", route, headers, _chunks(content)))
            except CoslateError as error:
                failure = error
                raise

        return await transport.retrying(attempt)


async def _open(link: AsyncLink, route: str) -> httpx.Response:
    transport = link.transport
    response = await transport.request("GET", route, {}, stream=True)
    if not response.is_success:
        with transport.reaching():
            await response.aread()
        _wire.answer(transport.url, response)
    return response


async def download(link: AsyncLink, partition: str, query: Mapping[str, str]) -> bytes:
    route = await _route(link, partition, **query)

    async def attempt() -> bytes:
        response = await _open(link, route)
        with link.transport.reaching():
            return await response.aread()

    return await link.transport.retrying(attempt)


async def download_stream(link: AsyncLink, partition: str, query: Mapping[str, str]) -> AsyncIterator[bytes]:
    route = await _route(link, partition, **query)
    response = await link.transport.retrying(lambda: _open(link, route))
    try:
        with link.transport.reaching():
            async for chunk in response.aiter_bytes():
                yield chunk
    finally:
        await response.aclose()

"""A live replica of one partition in Python: pycrdt, over the y-websocket protocol.

    pip install pycrdt websockets
    COSLATE_URL=http://127.0.0.1:4455 COSLATE_TOKEN=... python pycrdt_replica.py <workspace> <quote> <replacement>

pycrdt counts a text's offsets in UTF-8 bytes, where Python counts characters and Yjs counts UTF-16 units. "é" is 2 and
"🌊" is 4. A Python index is right only while the text is ASCII, so pass each one through `offset`.
"""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlencode

from pycrdt import (
    Doc,
    Text,
    TransactionEvent,
    YMessageType,
    YSyncMessageType,
    create_sync_message,
    create_update_message,
    handle_sync_message,
)
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed


def offset(text: Text, index: int) -> int:
    """pycrdt's offset for a Python index into `str(text)`."""
    return len(str(text)[:index].encode())


def replace(text: Text, quote: str, replacement: str) -> None:
    index = str(text).index(quote)
    start, end = offset(text, index), offset(text, index + len(quote))
    with text.doc.transaction():
        del text[start:end]
        text.insert(start, replacement)


class Replica:
    """It does not reconnect. A refusal raises `ConnectionClosed`, with the server's code and reason."""

    def __init__(self, socket: ClientConnection) -> None:
        self.doc: Doc[Any] = Doc()
        self._socket = socket
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._answers: asyncio.Queue[ConnectionClosed | None] = asyncio.Queue()
        self._receiving = False
        self._subscription = self.doc.observe(self._changed)

    def text(self, name: str) -> Text:
        text: Text = self.doc.get(f"text:{name}", type=Text)
        return text

    async def sync(self) -> None:
        """Returns when the server has stored our edits so far, and we hold everyone else's."""
        self._outbox.put_nowait(create_sync_message(self.doc))
        if closed := await self._answers.get():
            self._answers.put_nowait(closed)
            raise closed

    def _changed(self, event: TransactionEvent) -> None:
        if not self._receiving:
            self._outbox.put_nowait(create_update_message(event.update))

    async def send(self) -> None:
        with suppress(ConnectionClosed):
            while True:
                await self._socket.send(await self._outbox.get())

    async def receive(self) -> None:
        try:
            while True:
                message = await self._socket.recv(decode=False)
                if message[0] != YMessageType.SYNC:
                    continue
                self._receiving = True
                reply = handle_sync_message(message[1:], self.doc)
                self._receiving = False
                if reply:
                    self._outbox.put_nowait(reply)
                if message[1] == YSyncMessageType.SYNC_STEP2:
                    self._answers.put_nowait(None)
        except ConnectionClosed as closed:
            self._answers.put_nowait(closed)


@asynccontextmanager
async def replica_of(url: str, token: str, workspace: str, partition: str = "shared") -> AsyncIterator[Replica]:
    address = f"{re.sub('^http', 'ws', url)}/sync/{workspace}/{partition}?{urlencode({'token': token})}"
    async with connect(address, max_size=None) as socket:
        replica = Replica(socket)
        tasks = [asyncio.create_task(replica.send()), asyncio.create_task(replica.receive())]
        try:
            await replica.sync()
            yield replica
            await replica.sync()
        finally:
            for task in tasks:
                task.cancel()


async def main(workspace: str, quote: str, replacement: str) -> None:
    async with replica_of(os.environ["COSLATE_URL"], os.environ["COSLATE_TOKEN"], workspace) as replica:
        notes = replica.text("notes")
        replace(notes, quote, replacement)
    print(notes)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

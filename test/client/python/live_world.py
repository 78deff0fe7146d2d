"""Replicas whose connections a test can cut."""

import asyncio
from contextlib import asynccontextmanager, suppress

from coslate.live import AsyncReplica


class Cable:
    """A relay on loopback. While it is `deaf`, the server's answers are lost."""

    def __init__(self, server):
        self.server = server
        self.plugged = True
        self.deaf = False
        self.ends = set()

    async def open(self):
        self.listener = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self.listener.sockets[0].getsockname()[1]}"

    async def serve(self, reader, writer):
        async def pump(source, target):
            with suppress(OSError):
                while data := await source.read(65536):
                    if not (self.deaf and target is writer):
                        target.write(data)
            target.close()

        with suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.server.port)
            self.ends |= {writer, far_writer}
            if self.plugged:
                await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))
            far_writer.close()
        writer.close()

    def cut(self):
        self.plugged = self.deaf = False
        for end in self.ends:
            end.transport.abort()


class Team:
    def __init__(self, server, tokens):
        self.server = server
        self.tokens = tokens
        self.cables = {}

    async def join(self, name, token=None, **options):
        cable = Cable(self.server)
        await cable.open()
        me = AsyncReplica(cable.url, token or self.tokens[name], **options)
        self.cables[me] = cable
        return await me.connect()

    @asynccontextmanager
    async def offline(self, *replicas):
        for me in replicas:
            self.cables[me].cut()
            await me.wait_for(lambda me=me: me.status == "offline")
        yield
        for me in replicas:
            self.cables[me].plugged = True
            me._runner.hurry()

    async def close(self):
        for me, cable in self.cables.items():
            await me.close()
            cable.cut()
            cable.listener.close()


async def settle(*replicas):
    """Saves everyone's writes, and has everyone catch up."""
    for me in replicas:
        await me.saved()
    for me in replicas:
        await me.revision()


def heard(subscribe, **options):
    """A queue of what a listener is called with."""
    queue = asyncio.Queue()
    subscribe(queue.put_nowait, **options)
    return queue

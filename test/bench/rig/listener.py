"""As listener.js, with the kind of replica that the argument names. On Linux both read the same clock."""

import asyncio
import sys
import time

from coslate.live import AsyncReplica, Replica


def listen(me):
    me.shared.value("sent").subscribe(
        lambda sent: print(time.monotonic_ns() - int(sent), flush=True)
    )
    print("ready", flush=True)


async def main():
    async with AsyncReplica() as me:
        listen(me)
        await asyncio.to_thread(sys.stdin.read)


if sys.argv[1] == "AsyncReplica":
    asyncio.run(main())
else:
    with Replica() as me:
        listen(me)
        sys.stdin.read()

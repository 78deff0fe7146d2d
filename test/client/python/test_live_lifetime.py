"""Connecting and closing, the synchronous replica, and how the replica extends the client."""

import ast
import gc
import inspect
import queue
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import coslate
from coslate import live
from coslate.live import AsyncReplica, Replica


async def test_a_replica_says_when_it_is_not_connected_yet_or_closed(server, tokens):
    me = AsyncReplica(server.url, tokens["writer"])
    value = me.shared.value("v")
    with pytest.raises(coslate.CoslateError, match="connect"):
        value.get()
    async with me:
        value.set(1)
    with pytest.raises(coslate.CoslateError, match="closed"):
        value.set(2)
    assert (value.get(), me.status) == (1, "closed")


async def test_thousands_of_writes_in_one_transaction_all_arrive(server, tokens):
    async with AsyncReplica(server.url, tokens["writer"]) as me:
        with me.transact():
            for step in range(2100):
                me.shared.map("m").set(f"k{step % 1500}", step)
        assert await me.client.shared.map("m").to_dict() == {f"k{step % 1500}": step for step in range(2100)}


async def test_replicas_that_close_reuse_one_client_id(server, tokens):
    for _ in range(3):
        async with AsyncReplica(server.url, tokens["writer"]) as me:
            me.shared.counter("visits").add()
    assert me.shared.counter("visits").get() == 3
    assert len(me._session.mirror("shared").store.map("counter:visits")) == 1


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_the_synchronous_replica_serves_many_threads_and_its_listeners_may_wait(server, tokens, human):
    with Replica(server.url, tokens["writer"]) as me:
        revisions = queue.Queue()
        me.shared.value("ping").subscribe(lambda _: revisions.put(me.saved()))

        def work(nth):
            for _ in range(25):
                me.shared.counter("c").add()
                me.shared.list("l").append(nth)
            gc.collect()
            return me.shared.text(f"t{nth}").stream(["a", "b"])

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(4))) == ["ab"] * 4
        assert revisions.empty()
        assert human.shared.value("ping").set(1) <= revisions.get()
        human.shared.text("late").append("x")
        assert me.wait_for(me.shared.text("late").get) == "x"
    assert (human.shared.counter("c").get(), len(human.shared.list("l").get())) == (100, 100)


def test_a_script_that_forgets_to_close_saves_its_writes_and_coslate_alone_loads_no_pycrdt(server, tokens, human):
    script = """
        import sys, coslate
        assert not {"pycrdt", "websockets"} & set(sys.modules)
        from coslate.live import Replica
        Replica(*sys.argv[1:]).connect().shared.value("last").set("words")
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), server.url, tokens["writer"]], capture_output=True
    )
    assert (done.returncode, done.stderr, human.shared.value("last").get()) == (0, b"", "words")


@pytest.mark.parametrize("name", [name for name in live.__all__ if name.startswith("Async")])
def test_no_inherited_method_awaits_one_that_a_replica_makes_local(name):
    kind = getattr(live, name)
    for method_name, method in inspect.getmembers(kind, inspect.isfunction):
        if "live" in method.__module__ or not method.__module__.startswith("coslate"):
            continue
        for one in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(method)))):
            called = (
                ast.unparse(one.value.func) if isinstance(one, ast.Await) and isinstance(one.value, ast.Call) else ""
            )
            if called.count(".") == 1 and called.startswith("self.") and hasattr(kind, called[5:]):
                assert inspect.iscoroutinefunction(getattr(kind, called[5:])), f"{method_name} awaits {called}"

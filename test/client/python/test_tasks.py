import asyncio
import threading
from datetime import datetime

import httpx
import pytest

from coslate import (
    AsyncClient,
    ClaimLostError,
    Client,
    ForbiddenError,
    InvalidInputError,
    InvalidTransitionError,
)
from world import Relay, operation_of


def reaches(me, id, status):
    return me.wait_for(lambda: me.tasks.list(status=status) and me.tasks.get(id).status == status, paths=["ledger"])


def add(me, *ids):
    return me.tasks.add([{"id": id, "title": id} for id in ids])


def test_a_worker_runs_a_graph_in_order_and_what_its_handlers_add(writer, human):
    ran = []

    def handle(task, job):
        ran.append(task.id)
        if task.id == "high":
            writer.tasks.add("Extra", id="extra", after=["sum"], input=100)
        return task.input + sum(job.results.values())

    with writer.tasks.work(handle):
        human.tasks.add(
            [
                {"id": "sum", "title": "Sum", "after": ["low", "high"], "input": 0, "priority": 9},
                {"id": "low", "title": "Low", "input": 1},
                {"id": "high", "title": "High", "input": 10, "priority": 1},
            ]
        )
        reaches(human, "sum", "done")
        reaches(human, "extra", "done")
    assert (ran, human.tasks.get("extra").result) == (["high", "low", "sum", "extra"], 111)


def test_threads_fill_the_places_and_no_more_and_draining_lets_them_finish(writer):
    add(writer, *"12345")
    together = threading.Barrier(3)

    def handle(task, job):
        together.wait()
        worker.stop(drain=True)
        together.wait()
        return job.signal.aborted

    worker = writer.tasks.work(handle, concurrency=3)
    worker.done()
    assert [task.result for task in writer.tasks.list()] == [False, False, False, None, None]


def test_when_leaves_other_tasks_ready_and_is_tried_again_when_one_changes(writer, human):
    human.tasks.add([{"id": f"big{nth}", "title": "Big", "input": 100, "priority": 1} for nth in range(120)])
    human.tasks.add("Theirs", id="theirs", input=1, assignee="boss")
    human.tasks.add("Small", id="small", input=1)
    with writer.tasks.work(lambda task, job: task.input, when=lambda task: task.input < 10):
        reaches(human, "small", "done")
        human.tasks.get("big7").update(input=2)
        reaches(human, "big7", "done")
    assert {task.id: task.result for task in human.tasks.list(status="done")} == {"small": 1, "big7": 2}
    assert {task.attempts for task in human.tasks.list(status="ready")} == {0}


def test_a_worker_with_when_goes_past_tasks_that_changed_since_it_listed_them(writer, human):
    add(human, "assigned", "cancelled", "taken", "left")
    moves = {
        "assigned": lambda: human.tasks.get("assigned").update(assignee="boss"),
        "cancelled": lambda: human.tasks.get("cancelled").cancel(),
        "taken": lambda: human.tasks.take(id="taken"),
    }

    def overtaken(task):
        moves.get(task.id, lambda: None)()
        return True

    with writer.tasks.work(lambda task, job: None, when=overtaken):
        reaches(human, "left", "done")
    assert [task.status for task in human.tasks.list()] == ["ready", "cancelled", "active", "done"]


def test_a_worker_with_when_ends_if_that_raises_or_its_member_may_not_edit(admin, workspace, writer, human):
    add(human, "one")
    with pytest.raises(InvalidInputError, match=r"when\(\) failed for the task 'one'"):
        writer.tasks.work(lambda task, job: None, when=lambda task: task.input["size"]).done()
    admin.workspace(workspace).members.set_role("writer", "viewer")
    with pytest.raises(ForbiddenError):
        writer.tasks.work(lambda task, job: None, when=lambda task: True).done()


async def test_async_workers_share_the_tasks(join):
    boss, ran = join("boss"), []
    await boss.tasks.add([{"title": "Count", "input": index} for index in range(20)])

    async def handle(task, job):
        ran.append(task.input)
        await asyncio.sleep(0)

    async def all_done():
        return (await boss.tasks.counts())["done"] == 20

    async with join("analyst").tasks.work(handle, concurrency=3), join("engineer").tasks.work(handle):
        await boss.wait_for(all_done)
    assert sorted(ran) == list(range(20))


def test_an_idle_worker_waits_at_the_server_and_takes_nothing_once_it_is_stopped(server, tokens, human):
    asked, waiting = [], threading.Event()

    class Watched(httpx.HTTPTransport):
        def handle_request(self, request):
            asked.append(operation_of(request))
            if asked[-1] == "task.wait":
                waiting.set()
            return super().handle_request(request)

    me = Client(server.url, tokens["writer"], http=httpx.Client(transport=Watched()))
    with me.tasks.work(lambda task, job: None, labels=["db"]):
        waiting.wait()
        add(human, "other")
        human.tasks.take().finish()
    assert asked == ["task.take", "task.wait"]
    assert human.tasks.add("Late", labels=["db"]).id == human.tasks.take().id


def test_the_server_counts_the_attempts_of_a_handler_that_raises(writer):
    writer.tasks.add("Flaky", id="flaky", max_attempts=4)
    writer.tasks.add("Odd", id="odd", max_attempts=1)
    errors = []

    def handle(task, job):
        if task.id == "flaky":
            raise KeyError("model")
        return datetime.now()

    with writer.tasks.work(handle, backoff=0.001, on_error=lambda error, task, n: errors.append((task.id, n))):
        reaches(writer, "odd", "failed")
        reaches(writer, "flaky", "failed")
    flaky, odd = writer.tasks.list()
    assert sorted(errors) == [("flaky", 1), ("flaky", 2), ("flaky", 3), ("flaky", 4), ("odd", 1)]
    assert (flaky.status, flaky.attempts, flaky.reason) == ("failed", 4, "KeyError: 'model'")
    assert "a datetime is not JSON" in odd.reason


def test_a_task_is_kept_through_the_backoff_which_draining_cuts_short(writer, human, caplog):
    add(writer, "flaky")
    with writer.tasks.work(lambda task, job: 1 / 0, backoff=600):
        while "ZeroDivisionError" not in caplog.text:
            human.wait(timeout=0.05)
        assert human.tasks.take() is None
    flaky = human.tasks.get("flaky")
    assert (flaky.status, flaky.attempts) == ("ready", 1)


def test_a_task_in_its_backoff_leaves_its_place_to_the_next(writer):
    add(writer, "flaky", "sound")
    with writer.tasks.work(lambda task, job: 1 / (task.id == "sound"), backoff=600, on_error=lambda *_: None):
        reaches(writer, "sound", "done")
        assert writer.tasks.get("flaky").status == "active"


def test_cancelling_or_stopping_aborts_a_threads_signal_and_its_result_is_not_stored(writer, human):
    add(writer, "one", "two")
    reasons, begun = [], threading.Semaphore(0)

    def handle(task, job):
        begun.release()
        job.signal.wait()
        reasons.append(job.signal.reason.code)
        return "half"

    # No renewal falls within the test, so only the wait at the server can tell of the cancellation.
    worker = writer.tasks.work(handle, ttl=3600)
    begun.acquire()
    human.tasks.get("one").cancel()
    begun.acquire()
    worker.stop()
    assert reasons == ["claim_lost", "aborted"]
    assert [(task.status, task.result) for task in human.tasks.list()] == [("cancelled", None), ("ready", None)]
    assert human.tasks.get("two").attempts == 0


async def test_an_async_handler_is_cancelled_unless_it_has_ended_its_task_by_itself(join):
    me, boss = join("writer"), join("boss")
    await me.tasks.add([{"id": id, "title": id} for id in ("hand", "cancel", "close")])
    events = asyncio.Queue()

    async def handle(task, job):
        if task.id == "hand":
            await task.hand_over("boss", "Yours.")
            await me.revision()
            return events.put_nowait("went on")
        events.put_nowait("begun")
        try:
            await asyncio.Event().wait()
        finally:
            events.put_nowait(job.signal.reason.code)

    me.tasks.work(handle, ttl=3600)
    assert [await events.get(), await events.get()] == ["went on", "begun"]
    await (await boss.tasks.get("cancel")).cancel()
    assert [await events.get(), await events.get()] == ["claim_lost", "begun"]
    await me.close()
    assert events.get_nowait() == "aborted"
    assert [task.status for task in await boss.tasks.list()] == ["ready", "cancelled", "ready"]
    assert (await boss.tasks.take()).note.text == "Yours."


def test_a_claim_is_renewed_beyond_its_ttl(server, tokens, human):
    renewed = threading.Semaphore(0)
    relay = Relay(lambda request, _: operation_of(request) == "claim.renew" and renewed.release())
    add(human, "long")
    with Client(server.url, tokens["writer"], http=httpx.Client(transport=relay)) as me:
        task = me.tasks.take(ttl=2)
        for _ in range(4):
            renewed.acquire()
        assert human.tasks.take() is None
        task.finish("late")
    assert (task.status, task.signal.aborted, task.claim.held) == ("done", True, False)


def test_a_holder_that_is_cut_off_hears_of_it_and_its_finish_is_refused(server, tokens, human):
    cut = threading.Event()

    class Cuttable(httpx.HTTPTransport):
        def handle_request(self, request):
            if cut.is_set():
                raise httpx.ConnectError("cut")
            return super().handle_request(request)

    add(human, "one")
    task = Client(server.url, tokens["writer"], http=httpx.Client(transport=Cuttable())).tasks.take(ttl=1)
    cut.set()
    task.signal.wait()
    human.tasks.take(wait=60).finish("second")
    cut.clear()
    with pytest.raises(ClaimLostError):
        task.finish("first")
    assert human.tasks.get("one").result == "second"


async def test_a_worker_outlives_restarts_of_the_server_and_runs_nothing_twice(server, tokens):
    ran, down = [], asyncio.Event()

    async def handle(task, job):
        ran.append(task.id)
        if task.id == "one":
            await asyncio.to_thread(server.kill)
            down.set()
        return task.id

    async def done(count):
        return (await boss.tasks.counts())["done"] == count

    async with (
        AsyncClient(server.url, tokens["writer"], retry_for=0) as me,
        AsyncClient(server.url, tokens["boss"], retry_for=60) as boss,
        me.tasks.work(handle, ttl=120),
    ):
        await boss.tasks.add("One", id="one")
        await down.wait()
        await asyncio.to_thread(server.start)
        await boss.wait_for(lambda: done(1))
        await asyncio.to_thread(server.restart)
        await boss.tasks.add("Two", id="two")
        await boss.wait_for(lambda: done(2))
    assert ran == ["one", "two"]


def test_a_block_gives_its_task_back_and_counts_an_error_as_an_attempt(writer):
    (task,) = add(writer, "one")
    with writer.tasks.take():
        pass
    with pytest.raises(ZeroDivisionError), writer.tasks.take() as mine:
        mine.finish(1 / 0)
    task.load()
    assert (task.status, task.attempts, task.reason) == ("ready", 1, "ZeroDivisionError: division by zero")


def test_large_inputs_and_results_reach_their_tasks(writer):
    large = "tide " * 20_000
    writer.tasks.add([{"id": "a", "title": "A", "input": large}, {"id": "b", "title": "B", "after": ["a"]}])
    first = writer.tasks.take()
    first.finish(first.input.upper())
    assert (first.input, first.result, writer.tasks.take().results) == (large, large.upper(), {"a": large.upper()})
    listed = writer.tasks.list()[0]
    assert (listed.result, sorted(listed.large)) == (None, ["input", "result"])
    listed.load()
    assert listed.result == large.upper()


def test_bad_input_is_refused_with_its_cause(server, admin, workspace, writer):
    async def not_plain(task, job):
        pass

    for handler, options, cause in [
        (not_plain, {}, "AsyncClient"),
        (print, {"concurrency": 0}, "concurrency"),
        (print, {"labels": "db"}, "list"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            writer.tasks.work(handler, **options)
    with pytest.raises(InvalidInputError, match="dict"):
        writer.tasks.add(["one", "two"])
    with pytest.raises(InvalidTransitionError, match="take, cancel"):
        writer.tasks.add("One").approve()
    with (
        Client(server.url, admin.workspace(workspace).members.add("critic2", role="commenter")) as critic,
        pytest.raises(ForbiddenError),
    ):
        critic.tasks.work(print).done()

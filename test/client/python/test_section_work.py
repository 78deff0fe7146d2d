"""Workers on the article's sections."""

import asyncio
from queue import Queue

import pytest

import coslate
from coslate.live import AsyncReplica


async def sections(client):
    return (await client.article.get()).sections


async def test_rival_workers_handle_each_section_once_also_one_that_is_added_later(server, tokens, join):
    boss, seen = join("boss"), []

    async def research(section, job):
        seen.append((section.id, job.attempt))
        await section.send("research")
        await section.send("draft")

    async def write(section, _job):
        await section.draft.stream(["Tides ", "rise."])
        await section.send("submit")

    async def submitted():
        return all(one.status == "awaiting_feedback" for one in await sections(boss))

    for id in "abc":
        await boss.article.add(id.upper(), id=id)
    async with AsyncReplica(server.url, tokens["writer"]) as me:
        for client in (join("analyst"), join("engineer")):
            client.work("pending_research", research, concurrency=2)
        me.work(["drafting", "revising"], write)
        await boss.wait_for(submitted)
        await boss.article.add("D", id="d")
        await boss.wait_for(submitted)
    assert sorted(seen) == [(id, 1) for id in "abcd"]
    assert await boss.article.section("d").draft.get() == "Tides rise."


def test_a_section_that_keeps_failing_is_left_alone_until_it_is_retried(writer):
    errors, done = Queue(), Queue()
    section = writer.article.add("A", id="a")

    def handle(section, job):
        if not section.get().snippets:
            raise ValueError("no sources")
        done.put(job.attempt)

    def report(_error, section, attempt):
        errors.put((section.id, attempt))

    with writer.work("pending_research", handle, attempts=2, backoff=0, on_error=report):
        failure = writer.wait_for(lambda: section.get().failure)
        assert (failure.message, failure.attempts) == ("ValueError: no sources", 2)
        assert list(errors.queue) == [("a", 1), ("a", 2)]
        section.add_snippet("almanac", "Twice a day.")
        section.retry()
        assert done.get() == 1
    assert writer.claims() == {}


async def test_a_section_that_is_left_as_it_was_is_not_handled_again_until_it_moves(join):
    me, seen = join("writer"), asyncio.Queue()
    first = await me.article.add("A", id="a")
    await me.article.add("Not this", id="no")

    def note(section, _job):
        seen.put_nowait(section.id)

    async with me.work(["pending_research", "researching"], note, when=lambda state: state.title != "Not this"):
        assert await seen.get() == "a"
        await me.article.add("B", id="b")
        assert await seen.get() == "b"
        await first.send("research")
        assert await seen.get() == "a"
    assert seen.empty()


def test_a_handlers_requests_are_refused_once_its_claim_has_ended(writer):
    errors = Queue()
    section = writer.article.add("A", id="a")

    def handle(section, job):
        writer.call("claim.release", {"fence": job.claim.fence})
        section.draft.append("Too late.")

    with writer.work("pending_research", handle, on_error=lambda error, *_: errors.put(error)):
        assert isinstance(errors.get(), coslate.ClaimLostError)
    assert section.draft.get() == ""


def test_a_status_that_no_section_can_have_is_refused(writer):
    with pytest.raises(coslate.InvalidInputError, match="drafting"):
        writer.work("draft", print)

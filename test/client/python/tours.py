"""Parts of test_openapi's tour."""

from datetime import datetime, timedelta

import pytest

from coslate import ConflictError
from coslate.records import ListEntry, OnceState, Spending


def tour_documents(me):
    documents = me.shared.documents
    plan = documents.create("notes/plan.md", "Ship on Friday.\nTell the crew.\n")
    thread = plan.comments.add("Which Friday?", "Friday")
    plan.comments.resolve(thread)
    assert plan.comments.get()[0].resolved_by == "me"
    assert plan.comments.delete(plan.comments.add("A slip."), author="me") == 1
    made = plan.suggest(lambda read: read.replace("Ship", "Sail"), note="A boat.", format="prose")
    plan.suggestions.dismiss(group=made.group)
    plan.suggestions.accept(plan.suggestions.add("crew", "whole crew", note="All."), force=True)
    assert (plan.save_version(), plan.approve(plan.read()), plan.approval().changed) == (1, 1, False)
    assert (plan.delete_versions(keep=0), [one.number for one in plan.versions()]) == (0, [1])
    assert {span.author for span in plan.blame()} == {"me"}
    plan.rename("notes/launch.md")
    (hit,) = me.search("Friday", limit=1, kinds=["document"], partitions=[me.shared], mode="keyword")
    assert (hit.path, hit.line) == ("notes/launch.md", 1)
    (match,) = documents.grep("WH.LE", regex=True, ignore_case=True, glob="**/*.md", context=1)
    assert (match.line, match.before) == (2, ["Ship on Friday."])
    documents.delete("notes", recursive=True)
    assert [one.deleted.by for one in documents.list("notes/*", deleted=True)] == ["me"]
    documents.undelete("notes/launch.md", to="launch.md")
    assert plan.info().path == "launch.md"
    me.private.documents.copy("launch.md", "mine.md", from_=me.shared)
    assert "whole crew" in me.context(document="mine.md", partition=me.private, parts=["document"]).text


def tour_tasks(me, other):
    find = me.tasks.add("Find", id="find", priority=1, labels=["db"], input=0, max_attempts=2, documents=["launch.md"])
    fix = me.tasks.add("Fix", description="For good.", after=["find"], assignee="other", review="human")
    assert (fix.status, fix.blocked_by[0].id, find.input) == ("blocked", "find", 0)
    me.tasks.take(id="find").release()
    me.tasks.take(labels=["db"], ttl=60, wait=5).hand_over("other", "Yours.")
    other.tasks.take().fail("Hopeless.")
    find.retry()
    find.update(assignee=None, max_attempts=5)
    mine = me.tasks.take()
    assert [task.id for task in me.tasks.list(status="active", labels=["db"], holder="me", text="FIN")] == ["find"]
    mine.finish({"disk": "full"})
    other.tasks.take().finish("Deleted logs.")
    fix.request_changes("Rotate them.")
    again = other.tasks.take()
    assert (again.note.text, again.results) == ("Rotate them.", {"find": {"disk": "full"}})
    again.finish("Rotated.")
    fix.load()
    fix.approve("Good.")
    fix.comments.add("Thanks.")
    assert (fix.status, [one.text for one in fix.comments.get()]) == ("done", ["Rotate them.", "Good.", "Thanks."])
    me.tasks.add({"title": "Spare"}).cancel("Not needed.")
    assert (me.tasks.archive("find"), me.tasks.archive(), me.tasks.counts()["archived"]) == (1, 2, 3)
    assert [task.reason for task in me.tasks.archived(status="cancelled")] == ["Not needed."]
    before = me.revision()
    me.tasks.add("Mistaken")
    me.shared.restore(before, tasks=True)
    assert me.tasks.list() == []
    assert (me.tasks.delete(fix.id), me.tasks.delete(archived=True)) == (1, 2)


def tour_logs(me, other):
    log = me.shared.events("orders")
    assert (log.append({"amount": 2}, if_length=0), other.shared.events("orders").append({"amount": 3})) == (0, 1)
    with pytest.raises(ConflictError):
        log.append({"amount": 4}, if_length=1)
    assert (log.length(), log.fold(lambda total, event: total + event["amount"], 0)) == (2, 5)
    assert [(one.index, one.event, one.author) for one in log.entries(1)] == [(1, {"amount": 3}, "other")]
    me.usage.record(input_tokens=10, output_tokens=2, cost=0.5)
    assert other.usage.record(input_tokens=1, errors=1) == Spending(1, 0, 0, 1)
    usage = me.usage.get()
    assert (usage.total, usage.members["me"].cost) == (Spending(11, 2, 0.5, 1), 0.5)


def tour_listings(me, other):
    stock = {"name": "stock", "amount": 2, "partition": me.private}
    assert [one["total"] for one in me.batch(("counter.add", stock), ("counter.add", stock))] == [2, 4]
    assert (me.private.names("counter"), me.private.problems()) == (["stock"], [])
    assert (me.share("counter", "stock", to=me.shared, as_="ours"), other.shared.counter("ours").get()) == ("ours", 4)
    prices = me.shared.map("prices")
    prices.update({"tea": None, "jam": 2})
    assert (prices.keys(), prices.has("tea"), prices.has("egg")) == (["jam", "tea"], True, False)
    assert (prices.entry("tea").author(), prices.entry("egg").author(), prices.conflicts("tea")) == ("me", None, [])
    other.shared.list("crew").append("ann")
    assert me.shared.list("crew").entries() == [ListEntry("ann", "other")]
    me.private.remember("Ada lives in Lyon")
    assert [note.text for note in me.private.similar("Ada lives in Lyon now")] == ["Ada lives in Lyon"]
    with other.claim("helm"):
        assert me.claims()["helm"].member == "other"
    assert (me.machines()["order"], me.once_state("step"), me.once_state("new").status) == (
        "open",
        OnceState("done", 1),
        "open",
    )
    me.configure(human_approval=False)
    assert not me.article.get().human_approval
    me.article.preamble.append("Foreword.\n")
    assert "Foreword." in me.article.to_markdown()
    section = me.article.add("Stuck")
    section.fail("No sources.", attempts=2)
    assert (section.get().failure.message, section.get().failure.attempts) == ("No sources.", 2)
    section.retry()
    assert section.get().failure is None

    other.send("Lunch?", to="me", thread="lunch")
    me.reply(me.inbox.next(thread="lunch", from_="other"), "Yes")
    assert (other.inbox.next(thread="lunch").content, me.inbox.next(thread="lunch", timeout=0)) == ("Yes", None)
    assert [one.content for one in me.inbox.get(sent=True, thread="lunch")] == ["Lunch?", "Yes"]
    id = me.conversation("work").record_tool("gauge", {"port": "Brest"}, {"metres": 4})
    assert me.conversation("work").get()[1] == {"role": "tool", "tool_call_id": id, "content": '{"metres": 4}'}
    assert (me.threads(), "metres" in me.context(thread="work", portable_ids=True).text) == (["work"], True)
    me.observations.clear()
    assert me.observations.get() == []


def tour_history(admin, name, me, other):
    notes, start = me.shared.document("log.md"), me.checkpoint("start")
    notes.append("Calm. ")
    other.shared.document("log.md").append("Storm!")
    other.shared.value("wind").set(9)
    (wind,) = me.diff("start", me.revision(), partition=me.shared, name="wind")
    assert (wind["kind"], wind["after"], "before" in wind) == ("value", 9, False)
    assert [edit["after"] for one in me.diff(start, path="log.md") for edit in one.get("edits", ())] == ["Calm. Storm!"]
    assert {one["author"] for one in notes.history(start, member="other")} == {"other"}
    assert [one["name"] for one in me.history("start", until=datetime.now() + timedelta(days=1), prefix="wi")] == [
        "wind"
    ]
    stormy = me.revision()
    assert any("wind" in path for path in me.revert("other", "start").changed)
    assert (notes.get(), me.shared.value("wind").get(), notes.blame(at=stormy)[-1].author) == ("Calm. ", None, "other")
    me.restore(stormy, partition="shared")
    assert notes.get() == "Calm. Storm!"
    me.delete_checkpoint("start")
    assert [(one.name, one.author) for one in me.checkpoints()] == [("good", "me")]

    whole = admin.workspace(name)
    snapshot = whole.snapshot(history=True)
    copy = admin.workspace(admin.load_workspace(snapshot, f"{name}.copy"))
    assert (snapshot.revision, copy.shared.document("log.md").get()) == (me.revision(), "Calm. Storm!")
    admin.delete_workspace(f"{name}.copy")
    assert me.purge(me.private, old_paths=True) == ["private/me"]
    assert whole.prune(stormy) == stormy

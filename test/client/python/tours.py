"""The parts of test_openapi's tour that cover documents and tasks."""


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

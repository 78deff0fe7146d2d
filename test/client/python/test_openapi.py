"""Uses every method with every option against the real server, and holds what went by against /openapi.json."""

import copy
import dataclasses
import json
from fnmatch import fnmatch

import httpx
import pytest
from jsonschema import Draft202012Validator

from coslate import Admin, Client, ConflictError, InvalidTransitionError, Member, errors, records
from coslate.records._parsing import _layout
from tours import tour_documents, tour_history, tour_listings, tour_logs, tour_tasks
from world import KEY, Relay, operation_of

# Every operation must be sent by some method in the tour, unless this says why not.
NOT_IN_TOUR = {
    "artifact.*": "The ADK artifact service sends these.",
    "claim.releaseGroup": "It ends the claims of a socket, and this client releases each of its own.",
    "claim.renew": "A claim sends it as time passes. See test_slow_claim.",
    "conversation.items": "A framework's session sends it, as it does the next two.",
    "conversation.pop": "See conversation.items.",
    "conversation.record": "See conversation.items.",
    "document.stage": "The adapters send its bytes by their own route.",
    "document.download": "download() gets the bytes by their own route.",
    "document.upload": "upload() sends the bytes by their own route.",
    "feed.read": "See test_webhooks.",
    "feedback.*": "These are older names of comment.*, which a section's feedback sends.",
    "history.at": "It gives Yjs updates, which only a replica can read. See test_live_history.",
    "langgraph.*": "CoslateSaver sends these.",
    **dict.fromkeys(["member.allow", "member.enroll", "member.find", "member.listRemoved"], "See test_sign_in."),
    "session.*": "The ADK services send these.",
    "store.*": "LangGraph's store sends these.",
    "webhook.*": "See test_webhooks.",
}

SOURCES = {
    records.Approval: ["ArticleGet.sections.approval", "SectionGet.approval"],
    records.Blocker: ["TaskGet.task.blockedBy"],
    records.Changes: ["ContextChanges"],
    records.CheckpointInfo: ["CheckpointList.checkpoints"],
    records.Comment: ["SectionGet.feedback.comments"],
    records.Conflict: ["ValueGet.conflicts"],
    records.Context: ["ContextBuild"],
    records.Deletion: ["DocumentList.documents.deleted"],
    records.DocumentEntry: ["DocumentList.documents"],
    records.DocumentState: ["DocumentGet"],
    records.FeedEventData: ["FeedRead.events.data"],
    records.EventEntry: ["EventsGet.entries"],
    records.Failure: ["SectionGet.failure"],
    records.FeedEvent: ["FeedRead.events"],
    records.FeedPage: ["FeedRead"],
    records.Goal: ["GoalList.goals"],
    records.Heading: ["ArticleGet.sections"],
    records.Hit: ["MemoryRecall.results", "Search.results"],
    records.Holding: ["TaskGet.task.holder"],
    records.ListEntry: ["ListGet.items"],
    records.MachineState: ["MachineGet"],
    records.GrepMatch: ["DocumentGrep.matches"],
    records.Member: ["MemberSelf", "MemberList.members"],
    records.Message: ["InboxList.messages"],
    records.Moved: ["MachineSend", "SectionSend", "ArticleSend"],
    records.NewWebhook: ["WebhookCreate"],
    records.Note: ["MemoryList.notes"],
    records.Observation: ["ObservationList.observations"],
    records.Omission: ["ContextBuild.omitted"],
    records.Outline: ["ArticleGet"],
    records.Passage: ["DocumentGet.comments.passage", "DocumentGet.suggestions.passage"],
    records.Problem: ["StateList.problems"],
    records.Reading: ["TextGet"],
    records.Removal: ["TextRewrite.removed"],
    records.Reverted: ["HistoryRevert"],
    records.RewriteResult: ["TextRewrite", "TextSplice"],
    records.SectionState: ["SectionGet"],
    records.Snippet: ["SectionGet.snippets"],
    records.Span: ["TextBlame.spans"],
    records.Spending: ["UsageGet.total"],
    records.Step: ["GoalList.goals.steps"],
    records.Suggestion: ["DocumentGet.suggestions", "SectionGet.suggestions"],
    records.SuggestResult: ["TextSuggest"],
    records.TaskComment: ["TaskGet.comments", "TaskGet.task.note"],
    records.TaskInfo: ["TaskGet.task", "TaskList.tasks"],
    records.TaskMove: ["TaskGet.task.moves"],
    records.TextConflict: ["TextRewrite.conflicts"],
    records.Thread: ["SectionGet.feedback"],
    records.TokenInfo: ["TokenList.tokens"],
    records.Transition: ["MachineGet.transitions"],
    records.UsageReport: ["UsageGet"],
    records.Version: ["SectionGet.versions"],
    records.WaitResult: ["WorkspaceWait"],
    records.WebhookInfo: ["WebhookList.webhooks"],
    records.WorkspaceInfo: ["WorkspaceList.workspaces"],
    # None of these has the shape of one output.
    records.OnceState: [],
    records.Snapshot: [],
    records.UploadedFile: [],
    records.WebhookFailure: [],
}


def tour_state(me):
    value, items, prefs = me.shared.value("v"), me.shared.list("l"), me.private.map("m")
    value.set(1)
    assert (value.update(lambda old: old + 1), value.conflicts()) == (2, [])
    value.delete()
    assert value.get("gone") == "gone"
    counter = me.shared.counter("c")
    counter.add(2)
    counter.reset()
    assert counter.get() == 0
    assert (items.append(1, 2, 1), items.remove(1), items.get()) == (3, 2, [2])
    items.clear()
    prefs.update({"a": 1, "b": 2})
    prefs.delete("a")
    assert (prefs.get("b"), prefs.to_dict()) == (2, {"b": 2})
    prefs.clear()
    text = me.shared.text("t")
    text.append("a b")
    text.stream(" c")
    text.replace("b", "B")
    text.splice(text.read(), 0, 1, "A")
    saved = me.checkpoint("good")
    text.rewrite(lambda read: read + " d")
    assert me.shared.to_dict(at="good")["texts"]["t"] == "A B c"
    assert [one["author"] for one in me.history(saved, member="me", partition="shared", name="t")] == ["me"]
    me.shared.restore("good")
    assert me.shared.to_dict()["texts"]["t"] == "A B c"
    assert me.wait(saved, paths=["shared:t"], timeout=5).changed == ["shared:t"]


def tour_workflow(me):
    article = me.article
    (first,) = article.import_markdown("## First\n\nText.\n")
    article.set_topic("Tides")
    section = article.add("Intro", id="intro", description="d", level=2, plan=["why"], before=first.id)
    spare = article.add("Spare", after="intro")
    spare.remove()
    spare.restore()
    spare.remove()
    section.update(title="Opening", description="e", level=3, plan=["how"], after=first.id)
    section.update(before=first.id)
    section.send("research")
    section.add_snippet("almanac", "Two tides a day.")
    section.send("draft")
    section.draft.append("Tides rise.")
    section.send("submit")
    thread = section.feedback.add("How often?", quote="rise")
    section.feedback.reply(thread, "Twice.")
    section.feedback.resolve(thread)
    assert section.get().feedback[0].resolved
    section.feedback.reopen(thread)
    read = section.get()
    assert (read.feedback[0].resolved, read.versions[0].number) == (False, 1)
    assert (read.versions[0].text, read.feedback[0].comments[1].text) == ("Tides rise.", "Twice.")
    section.draft.replace("rise", "rise twice")
    with pytest.raises(ConflictError):
        section.approve(read)
    assert section.approve(section.draft.read()).to == "complete"
    assert not article.get().sections[0].approval.changed
    section.draft.append(" Boats wait.")
    assert (section.get().approval.changed, section.get().approved_version) == (True, 2)
    assert [one.title for one in article.get().sections] == ["Opening", "First"]
    assert "Tides rise twice." in article.to_markdown()
    with pytest.raises(InvalidTransitionError):
        article.send("plan")

    moves = [{"event": "start", "from": "idle", "to": "open"}]
    order = me.machine("order", {"initial": "idle", "transitions": moves}, migrate={})
    with me.claim("order"), me.if_unchanged(me.revision(), "shared:v"):
        assert order.send("start", payload={"n": 1}, from_="idle").from_ == "idle"
    assert (order.get().state, order.transitions()[0].payload) == ("open", {"n": 1})
    assert me.once("step", lambda: 1) == 1


def tour_context(me, other):
    asked = other.send("Ready?", to="me", thread="t")
    other.send("Yes", team="crew", reply_to=asked)
    other.send("Hello", everyone=True)
    assert [one.content for one in me.inbox.get(unread=True, thread="t", from_="other")] == ["Ready?"]
    assert [one.team for one in me.inbox.get(reply_to=asked)] == ["crew"]
    chat = me.conversation("t")
    assert chat.receive() == [asked]
    chat.append({"role": "assistant", "content": "Yes"})
    assert chat.get(last=1) == [{"role": "assistant", "content": "Yes"}]
    assert chat.compact(lambda _: "Ready", keep=0) == 2
    assert len(chat.get(compacted=True)) == 1
    chat.replace()
    chat.clear()
    assert (me.inbox.mark_read([asked]), me.inbox.mark_read()) == (0, 2)
    note = me.private.remember("Likes oat milk", tags=["diet"], source="chat", id="milk")
    (hit,) = me.recall("milk", limit=1, tags=["diet"], kinds=["note"], partitions=["private"], mode="keyword")
    assert (hit.id, hit.match) == (note, "keyword")
    options = {"instructions": "Be brief.", "section": "intro", "thread": "t", "state": ["shared:t"]}
    assert "oat milk" in me.context(max_tokens=900, query="milk", parts=["notes"], **options).text
    assert [one.text for one in me.private.notes()] == ["Likes oat milk"]
    assert (me.private.forget(note), me.private.forget(tags=["diet"])) == (1, 0)
    assert other.changes(1, paths=["shared:t"], max_tokens=100).changed == ["shared:t"]
    me.presence.set(status="working", task="tour", error="none so far")
    assert [one["status"] for one in other.presence.get()] == ["working"]
    me.reset("t")


def tour_goals(me, other):
    goal = me.goals.add("Chart the tides", steps=["measure"], id="chart")
    me.goals.set_status(goal.steps[0].id, "done", "two a day")
    planned = me.goals.plan("chart", ["measure", "draw"])
    assert [(step.status, step.note) for step in planned.steps] == [("done", "two a day"), ("pending", None)]
    assert me.goals.get() == [planned]
    me.observations.add("calm")
    me.observations.add({"metres": 4}, source="gauge")
    assert [(one.content, one.source) for one in me.observations.get(last=1)] == [({"metres": 4}, "gauge")]
    for word in ("Chart the tides", "metres"):
        assert (word in me.context().text, word in other.context().text) == (True, False)
    me.goals.remove("chart")
    assert me.goals.get() == []


def tour_emptying(me, other):
    sent = [other.send(number, to="me", thread="old") for number in range(3)]
    me.inbox.mark_read(sent[:1])
    assert me.inbox.delete(thread="old", read=True) == 1
    assert other.delete_messages(sent[1:2]) == 1
    assert [message.id for message in me.inbox.get(thread="old")] == sent[2:]

    order = {"initial": "open", "transitions": [{"event": "ship", "from": "open", "to": "sent"}]}
    me.machine("shipped", order).send("ship")
    waiting = me.machine("waiting", order)
    assert {"shipped", "waiting"} & set(me.delete_machines(finished=True)) == {"shipped"}
    waiting.delete()
    looping = me.machine("looping", {"initial": "on", "transitions": [{"event": "tick", "from": "on", "to": "on"}]})
    for _ in range(3):
        looping.send("tick")
    assert (me.delete_transitions(["looping"], keep=1), len(looping.transitions())) == (2, 1)

    section = me.article.add("Redrafted")
    for event in ("research", "draft", "submit", "request_changes", "submit"):
        section.send(event)
    assert section.delete_versions(keep=1) == 1
    assert [version.number for version in section.get().versions] == [2]

    assert me.once("day1/tide", lambda: "first", partition=me.private) == "first"
    assert me.delete_once(prefix="day1/", partition=me.private) == 1
    assert me.once("day1/tide", lambda: "second", partition=me.private) == "second"
    assert me.partition(me.private).map("once").get("day1/tide") == {"value": "second"}


def tour_access(admin, name, me):
    me.members.add("guest", role="viewer", kind="human", ttl=60, display_name="Guest")
    me.members.set_role("guest", "editor")
    me.members.set_display_name("guest", "Our guest")
    assert Member("guest", "editor", "human", "Our guest") in me.members.list()
    me.teams.add("crew", ["guest"])
    me.teams.remove("crew", ["other"])
    assert sorted(me.teams.list(all=True)["crew"]) == ["guest", "me"]
    me.teams.delete("crew")
    admin.workspace(name).tokens.create("guest", ttl=60)
    me.tokens.set_expiry(me.tokens.list("guest")[0].id, None)
    assert None in [token.expires_at for token in me.tokens.list("guest")]
    me.tokens.revoke(me.tokens.list("guest")[0].id)
    me.members.remove("guest")
    assert admin.fork_workspace(name, f"{name}.fork", at="good", private=False).keys() == {"me", "other"}
    admin.delete_workspace(f"{name}.fork")
    assert [one.name for one in admin.list_workspaces() if one.name.startswith(name)] == [name]


@pytest.fixture(scope="module")
def exchanges(server):
    seen = []
    http = httpx.Client(transport=Relay(lambda request, response: seen.append((request, response))))
    admin = Admin(server.url, KEY, http=http)
    tokens = admin.create_workspace(
        "tour",
        members=[Member("me", "owner", "human"), "other"],
        teams={"crew": ["me", "other"]},
        state={"values": {"v": 0}},
        topic="Tides",
        human_approval=True,
    )
    me, other = (Client(server.url, tokens[name], http=http) for name in ("me", "other"))
    tour_state(me)
    tour_workflow(me)
    tour_context(me, other)
    tour_documents(me)
    tour_tasks(me, other)
    tour_goals(me, other)
    tour_logs(me, other)
    tour_listings(me, other)
    tour_emptying(me, other)
    tour_history(admin, "tour", me, other)
    tour_access(admin, "tour", me)
    return seen


@pytest.fixture(scope="module")
def document(server):
    return httpx.get(f"{server.url}/openapi.json").json()


def disagreements(document, exchanges):
    components = document["components"]
    posts = {
        item["post"]["operationId"]: (path, item["post"]) for path, item in document["paths"].items() if "post" in item
    }

    def follow(reference):
        kind, name = reference["$ref"].split("/")[2:]
        return components[kind][name]

    for request, response in exchanges:
        name = operation_of(request)
        path, post = posts.get(name, ("", None))
        if path.format(workspace="tour") != request.url.path.replace("tour.copy", "tour"):
            yield f"{name} is not at {request.url.path}"
            continue
        headers = {follow(parameter)["name"].lower() for parameter in post["parameters"]}
        needed = {header for header in request.headers if header.startswith("coslate-")}
        yield from (f"{name} has no header {header}" for header in needed - headers)
        if post["x-effect"] == "write" and not ("idempotency-key" in headers and "idempotency-key" in request.headers):
            yield f"{name} has no idempotency key"
        answer = post["responses"]["200"] if response.is_success else follow(post["responses"]["default"])
        for part, body in ((post["requestBody"], request.content), (answer, response.content)):
            (content,) = part["content"].values()
            for error in Draft202012Validator(follow(content["schema"])).iter_errors(json.loads(body)):
                yield f"{name}: {error.message}"

    used = {operation_of(request) for request, _ in exchanges}
    for name in posts.keys() - used:
        if not any(fnmatch(name, pattern) for pattern in NOT_IN_TOUR):
            yield f"{name} has no method, and is not in NOT_IN_TOUR"
    yield from (f"{one} is gone" for one in NOT_IN_TOUR if not any(fnmatch(name, one) for name in posts))

    for record, sources in SOURCES.items():
        for source in sources:
            output, *steps = source.split(".")
            schema = components["schemas"][f"{output}Output"]
            for step in steps:
                schema = schema["properties"][step].get("items", schema["properties"][step])
            for field, (_, key, _) in zip(dataclasses.fields(record), _layout(record), strict=True):
                if key not in (schema["required"] if field.default is dataclasses.MISSING else schema["properties"]):
                    yield f"{record.__name__}.{field.name} is not in {source}"

    codes = components["schemas"]["Problem"]["properties"]["code"]["enum"]
    yield from (f"there is no error {code}" for code in errors._BY_CODE if code not in codes)


def test_the_client_and_the_document_agree(document, exchanges):
    assert set(SOURCES) == {one for one in vars(records).values() if dataclasses.is_dataclass(one)}
    found = sorted(set(disagreements(document, exchanges)))
    assert not found, "\n".join(found)


def test_a_disagreement_is_noticed(document, exchanges):
    changed = copy.deepcopy(document)
    schemas = changed["components"]["schemas"]
    del schemas["MessageSendInput"]["properties"]["replyTo"]
    del schemas["InboxListOutput"]["properties"]["messages"]["items"]["properties"]["team"]
    changed["paths"]["/v1/new.thing"] = {"post": {"operationId": "new.thing"}}
    assert set(disagreements(changed, exchanges)) == {
        "message.send: Additional properties are not allowed ('replyTo' was unexpected)",
        "Message.team is not in InboxList.messages",
        "new.thing has no method, and is not in NOT_IN_TOUR",
    }

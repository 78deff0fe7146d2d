"""The store, held against LangGraph's own and shared with the one in TypeScript."""

import json
import random
from datetime import datetime

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from coslate import InvalidInputError, NotFoundError, NotJsonError
from coslate.langgraph import CoslateStore
from world import node


def random_op(pick):
    def labels(*lengths, extra=()):
        return tuple(pick(["a", "a b", "B", "a:B", "é/x", *extra]) for _ in range(pick(lengths)))

    key = pick(["k", "1", "", "__proto__"])
    value = {"n": pick([2, 3, 4.5]), **pick([{}, {"m": None}, {"m": {"x": 2, "y": [2, {"z": "z"}]}}, {"m": "x"}])}
    filter = pick(
        [
            None,
            {"n": {pick(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]): 3}},
            {"m": pick([None, "x", {}, {"x": 2}, {"x": {"$gt": 2}}, {"y": [2, {}]}, {"$ne": None}])},
        ]
    )
    conditions = tuple(MatchCondition(pick(["prefix", "suffix"]), labels(1, 2, extra="*")) for _ in range(pick([0, 1])))
    put = PutOp(labels(1, 2), key, pick([value, value, value, None]))
    search = SearchOp(labels(0, 1), filter, pick([0, 3, 100]), pick([0, 0, 2]))
    listing = ListNamespacesOp(conditions, pick([None, 1]), pick([3, 100]), pick([0, 1]))
    return pick([put, put, search, search, listing, GetOp(labels(1), key)])


def timeless(result):
    if isinstance(result, list):
        return [timeless(one) for one in result]
    return (type(result), result.namespace, result.key, result.value) if hasattr(result, "key") else result


async def test_random_batches_from_two_members_give_the_same_results_as_the_stock_store(writer, join):
    pick, stock, ours = random.Random(6).choice, InMemoryStore(), [CoslateStore(writer), CoslateStore(join("human"))]
    # The stock store lists a namespace once it has been read from.
    for store in (stock, ours[0]):
        store.batch([PutOp((label,), "k", {"n": 2}) for label in ("a", "a b", "B", "a:B", "é/x")])
    found = 0
    for turn in range(120):
        batch, store = [random_op(pick) for _ in range(3)], ours[turn % 2]
        results = store.batch(batch) if turn % 4 < 2 else await store.abatch(batch)
        assert timeless(results) == timeless(stock.batch(batch)), batch
        found += sum(map(bool, results))
    assert found > 80


def test_a_graph_finds_by_query_what_a_person_wrote_and_changed(writer, human):
    def look(state, *, store):
        [best] = store.search(("users",), query=state["messages"][-1].text, limit=1)
        best.value["seen"] = True
        return {"messages": [("ai", best.value["text"])]}

    store = CoslateStore(writer)
    graph = StateGraph(MessagesState).add_node(look).add_edge(START, "look").compile(store=store)
    store.put(("users", "ann"), "home", {"text": "Lives in Leeds"})
    for text, question in [("Prefers oat milk", "Which milk?"), ("Prefers green tea", "Which tea?")]:
        human.shared.map("store/users:ann").set("drink", {"text": text})
        assert graph.invoke({"messages": [question]})["messages"][-1].text == text
    human.shared.map("store/users:ann").delete("drink")
    assert [item.score for item in store.search(("users",), query="tea")] == [None]
    assert list(human.recall("tea")) == []


def test_a_query_finds_what_passes_its_filter_behind_hundreds_of_better_matches(writer):
    store = CoslateStore(writer, index=["text"])
    store.put(("docs",), "unindexed", {"text": "tide", "open": True}, index=False)
    store.put(("docs",), "other field", {"title": "tide", "open": True})
    store.put(("docs",), "wanted", {"text": "a long remark that names the tide once", "open": True})
    store.batch([PutOp(("docs",), str(n), {"text": "tide"}) for n in range(250)])
    found = store.search(("docs",), query="tide", filter={"open": True})
    assert [(item.key, item.score is not None) for item in found] == [
        ("wanted", True),
        ("unindexed", False),
        ("other field", False),
    ]


def test_both_languages_share_items(server, workspace, tokens, writer):
    store = CoslateStore(writer)
    store.put(("users", "auth0:ann"), "drink", {"text": "Prefers oat milk"})
    created = store.get(("users", "auth0:ann"), "drink").created_at
    peer = node("store-peer.mjs", COSLATE_URL=server.url, COSLATE_TOKEN=tokens["human"], WORKSPACE=workspace)
    seen = json.loads(peer.communicate()[0])
    assert seen == [["users", "auth0:ann"], {"text": "Prefers oat milk"}, round(created.timestamp() * 1000), True]
    best, _ = store.search(("users",), query="Leeds")
    assert (best.namespace, best.key, best.score > 0) == (("users", "bo"), "home", True)


def test_a_private_store_stays_private_and_a_bad_batch_writes_nothing(writer, human):
    CoslateStore(writer, partition=writer.private).put(("n",), "k", {"text": "secret"})
    with pytest.raises(NotFoundError):
        CoslateStore(human, partition="private/writer").search((), query="secret")
    store, good = CoslateStore(writer), PutOp(("n",), "k", {"ok": True})
    with pytest.raises(NotJsonError, match=r"x\['at'\]"):
        store.batch([good, PutOp(("n",), "x", {"at": datetime.now()})])
    for bad in [PutOp(("n",), "x", {"text": "x" * 4_200_000}), PutOp(("a.b",), "x", {}), good._replace(ttl=1)]:
        with pytest.raises(InvalidInputError):
            store.batch([good, bad])
    assert store.list_namespaces() == []
    store.batch([good])
    with pytest.raises(InvalidInputError, match="no operator"):
        store.search((), filter={"ok": {"$like": 1}})

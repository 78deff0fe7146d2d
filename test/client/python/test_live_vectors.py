"""Holds the replica to the vectors that test/shared/state/layout-vectors.test.ts explains and runs in TypeScript."""

import json

import pytest
from pycrdt import Array, Doc, Map, Text, merge_updates

from coslate.live import AsyncReplica
from world import ROOT

VECTORS = json.loads((ROOT / "test/shared/state/layout-vectors.json").read_text("utf-8"))


def root_in(doc, root):
    return doc.get(root, type={"text": Text, "list": Array}.get(root.partition(":")[0], Map))


def update_of(client, roots):
    doc = Doc(client_id=client)
    for name, content in roots.items():
        root = root_in(doc, name)
        if isinstance(root, Map):
            root.update(content)
        elif isinstance(root, Array):
            root.extend(content)
        else:
            for piece in [content] if isinstance(content, str) else content:
                (root.insert if isinstance(piece, str) else root.insert_embed)(len(root), piece)
    return doc.get_update()


def welcomed(writers):
    me = AsyncReplica("http://127.0.0.1:1", "unused")
    state = merge_updates(*(update_of(int(client), roots) for client, roots in writers.items()))
    member = {"name": "m9", "role": "editor", "kind": "agent"}
    access = {"member": member, "partitions": [{"name": "shared", "generation": 1, "writable": True}]}
    parts = [{"partition": "shared", "authors": [(int(client), f"m{client}") for client in writers], "bytes": state}]
    known = {"head": {"revision": 1}, "epoch": "", "client": 9, "saved": 0, "access": access, "parts": parts}
    me._session.receive({"type": "welcome", "limits": {"valueBytes": 1000, "valueDepth": 64}, **known})
    return me


def perform(shared, root, action, *input):
    kind, _, name = root.partition(":")
    handle = getattr(shared, kind)(name)
    if action == "splice":
        handle.splice(len(input[0]), len(input[1]), input[2])
    elif action == "remove":
        handle.remove(index=input[0])
    else:
        getattr(handle, action)(*input)


def read(shared, root):
    kind, _, name = root.partition(":")
    if kind == "documents":
        return [[one.path, one.id, one.bytes] for one in shared.documents.list(name)]
    handle = getattr(shared, kind)(name)
    if kind == "value":
        conflicts = [[one.author, one.value] for one in handle.conflicts()]
        return {"value": handle.get(), "author": handle.author(), "conflicts": conflicts}
    if kind in ("list", "events"):
        return [list(vars(one).values()) for one in handle.entries()]
    return [list(entry) for entry in handle.to_dict().items()] if kind == "map" else handle.get()


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_the_layout_is_that_of_typescript(vector):
    me = welcomed(vector["writers"])

    for call in vector.get("do", ()):
        perform(me.shared, *call)

    for root, content in vector.get("stored", {}).items():
        assert root_in(me._session.mirror("shared").store.doc, root).to_py() == content
    for root, reading in vector["reads"].items():
        # As JSON, where true is not 1.
        assert json.dumps(read(me.shared, root), sort_keys=True) == json.dumps(reading, sort_keys=True)

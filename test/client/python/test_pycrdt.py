import os
import subprocess
import sys

import pycrdt_replica
import pytest
from pycrdt_replica import offset, replace, replica_of
from websockets.exceptions import ConnectionClosed

TEXT = "Café 🌊 naïve 😀 fin"


async def test_offsets_are_utf8_bytes_and_edits_meet_those_of_others(server, workspace, tokens, join):
    theirs = join("human").shared.text("notes")
    await theirs.append(TEXT)
    async with replica_of(server.url, tokens["writer"], workspace) as replica:
        mine = replica.text("notes")
        assert (str(mine), len(TEXT), len(mine)) == (TEXT, 18, 26)
        assert offset(mine, TEXT.index("naïve")) == 11

        replace(mine, "😀", "😁")
        mine.insert(offset(mine, TEXT.index("naïve")), "très ")
        await theirs.replace("Café", "Thé 🍵")
        await replica.sync()
        assert str(mine) == await theirs.get() == "Thé 🍵 🌊 très naïve 😁 fin"

    spans = (await join("human").call("text.blame", {"name": "notes"}))["spans"]
    assert [span["text"] for span in spans if span["author"] == "writer"] == ["très ", "😁"]


async def test_anothers_private_partition_is_refused(server, workspace, tokens):
    with pytest.raises(ConnectionClosed) as caught:
        await replica_of(server.url, tokens["writer"], workspace, "private/human").__aenter__()
    assert caught.value.rcvd.code == 4403


def test_the_example_runs_as_a_script(server, workspace, tokens, human):
    human.shared.text("notes").append(TEXT)
    env = {**os.environ, "COSLATE_URL": server.url, "COSLATE_TOKEN": tokens["writer"], "PYTHONUTF8": "1"}
    printed = subprocess.check_output([sys.executable, pycrdt_replica.__file__, workspace, "naïve", "sage"], env=env)
    assert printed.decode().strip() == human.shared.text("notes").get() == "Café 🌊 sage 😀 fin"

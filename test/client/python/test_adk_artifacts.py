"""Each story runs on ADK's own artifact service too, and must end the same."""

import asyncio
import random
import time
from datetime import datetime

import pytest
from google.adk.agents import LlmAgent
from google.adk.artifacts import InMemoryArtifactService
from google.adk.errors.input_validation_error import InputValidationError
from google.adk.runners import Runner
from google.adk.tools import ToolContext
from google.genai import types

from coslate import NotJsonError, UnauthorizedError
from coslate.adk import CoslateArtifactService, CoslateSessionService, user_workspace
from scripted_adk import Chat, Model, call
from world import KEY

PHOTO = types.Part.from_bytes(data=random.Random(1).randbytes(5_000_000), mime_type="image/png")


@pytest.fixture
def ours(server):
    return CoslateArtifactService(server.url, KEY)


@pytest.fixture
def ada(workspace):
    return {"app_name": workspace, "user_id": "ada"}


def reference(ada, name, version=0, session="/sessions/s1"):
    uri = f"artifact://apps/{ada['app_name']}/users/{ada['user_id']}{session}/artifacts/{name}/versions/{version}"
    return types.Part(file_data=types.FileData(file_uri=uri))


async def test_versions_scopes_metadata_and_kinds_of_part_are_as_in_adk(ours, ada):
    saves = [
        ("a.png", "s1", PHOTO, {"by": "Ada", "tags": [1, None]}),
        ("a.png", "s1", types.Part(text="Café 🌊\r\n", thought_signature=b"\xff\xfe"), None),
        ("a.png", "s2", {"inlineData": {"mimeType": "odd", "data": b"\x00", "displayName": "Nil"}}, None),
        ("A.png", "s1", types.Part(text=""), None),
        ("a.png/../CON: x?", "s1", types.Part.from_uri(file_uri="gs://bucket/x", mime_type="video/mp4"), None),
        ("user:me", "s1", types.Part(text="one"), None),
        ("me", None, types.Part(text="two"), None),
        ("link", "s1", reference(ada, "a.png", 1), None),
        ("loose", "s1", reference(ada, "user:me", 0, ""), None),
        ("gone", "s1", types.Part.from_bytes(data=b"", mime_type="application/octet-stream"), None),
    ]

    def facts(version):
        return version and (version.version, version.mime_type, version.custom_metadata)

    async def story(service):
        seen = [await service.list_artifact_keys(**ada), await service.load_artifact(**ada, filename="none")]
        for name, session, part, metadata in saves:
            where = {**ada, "filename": name, "session_id": session}
            seen.append(await service.save_artifact(**where, artifact=part, custom_metadata=metadata))
        for name, session in [*dict.fromkeys(save[:2] for save in saves), ("user:me", "s9"), ("a.png", "s9")]:
            where = {**ada, "filename": name, "session_id": session}
            seen += [await service.list_versions(**where), [*map(facts, await service.list_artifact_versions(**where))]]
            for version in (None, 0, 7, -1):
                seen.append(await service.load_artifact(**where, version=version))
                seen.append(facts(await service.get_artifact_version(**where, version=version)))
        for name in ("a.png", "user:me", "none"):
            seen += [await service.list_artifact_keys(**ada, session_id=session) for session in ("s1", "s2", None)]
            await service.delete_artifact(**ada, filename=name, session_id="s1")
        seen.append(await service.save_artifact(**ada, filename="a.png", session_id="s1", artifact={"text": "anew"}))
        for bad in (types.Part(), reference({**ada, "user_id": "bob"}, "x"), reference(ada, "x", 0, "/sessions/s2")):
            with pytest.raises(InputValidationError):
                await service.save_artifact(**ada, filename="bad", session_id="s1", artifact=bad)
        await service.save_artifact(**ada, filename="loop", session_id="s1", artifact=reference(ada, "loop"))
        with pytest.raises(InputValidationError):
            await service.load_artifact(**ada, filename="loop", session_id="s1")
        return [*seen, await service.list_artifact_keys(**{**ada, "user_id": "bob"}, session_id="s1")]

    assert await story(ours) == await story(InMemoryArtifactService())


async def test_a_versions_uri_is_a_reference_to_it_and_its_time_is_in_seconds(ours, ada):
    await ours.save_artifact(**ada, filename="me", artifact={"text": "Ada"})
    version = await ours.get_artifact_version(**ada, filename="user:me", session_id="s1")
    await ours.save_artifact(**ada, filename="link", artifact={"fileData": {"fileUri": version.canonical_uri}})
    assert (await ours.load_artifact(**ada, filename="link")).text == "Ada"
    assert version.create_time == pytest.approx(time.time(), rel=0.01)


async def test_a_tools_artifacts_follow_a_rewind(ours, server, workspace):
    async def draw(names: list[str], text: str, tool_context: ToolContext):
        return [await tool_context.save_artifact(name, types.Part(text=text)) for name in names]

    async def story(artifacts, session):
        chat = Chat(CoslateSessionService(server.url, KEY), workspace, session=session)
        answers = [[call("draw", names=["a"], text="old")], "Done.", [call("draw", names=["a", "b"], text="new")]]
        agent = LlmAgent(name="painter", model=Model(answers=answers), tools=[draw])
        await chat.create()
        await chat.run(agent, artifact_service=artifacts)
        second = (await chat.run(agent, artifact_service=artifacts))[0].invocation_id
        runner = Runner(app_name=workspace, agent=agent, session_service=chat.service, artifact_service=artifacts)
        await runner.rewind_async(user_id=chat.ids["user_id"], session_id=session, rewind_before_invocation_id=second)
        return [await artifacts.load_artifact(**chat.ids, filename=name) for name in "ab"]

    assert await story(InMemoryArtifactService(), "s1") == await story(ours, "s2") == [types.Part(text="old"), None]


async def test_a_save_that_fails_raises_a_typed_error_and_leaves_nothing(ours, ada, server, admin):
    save = {**ada, "filename": "a.png", "session_id": "s1", "artifact": {"text": "x"}}
    assert sorted(await asyncio.gather(*(ours.save_artifact(**save) for _ in range(5)))) == [0, 1, 2, 3, 4]
    with pytest.raises(NotJsonError, match="custom_metadata"):
        await ours.save_artifact(**save, custom_metadata={"at": datetime.now()})
    with pytest.raises(UnauthorizedError):
        await CoslateArtifactService(server.url, "another-key").save_artifact(**save)
    assert len(await ours.list_versions(**ada, filename="a.png", session_id="s1")) == 5
    files = admin.workspace(user_workspace(ada["app_name"], "ada")).shared.documents
    assert [entry.path for entry in files.list()] == ["artifacts/sessions/s1/a.png"]

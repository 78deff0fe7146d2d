"""Classic AutoGen, first as it comes and then attached."""

import asyncio
import base64
import importlib.metadata
import runpy
import subprocess
import sys
from datetime import datetime
from types import SimpleNamespace

import pytest
from autogen import AssistantAgent, ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent, register_function
from autogen.agentchat.contrib.capabilities.transform_messages import TransformMessages
from autogen.agentchat.contrib.capabilities.transforms import MessageHistoryLimiter
from autogen.agentchat.contrib.multimodal_conversable_agent import MultimodalConversableAgent
from autogen.coding import LocalCommandLineCodeExecutor
from PIL import Image

from coslate import (
    Client,
    InvalidInputError,
    NotJsonError,
    UnauthorizedError,
    UnavailableError,
    UnsupportedFrameworkError,
)
from coslate.ag2 import _release, attach
from scripted_ag2 import Script, call
from world import ROOT


def agent_of(script, name="writer", **options):
    return ConversableAgent(name, llm_config=script.config, human_input_mode="NEVER", **options)


def person(**options):
    return ConversableAgent("ada", human_input_mode="NEVER", **options)


def ask(agent, message, *, by=None, turns=1, **options):
    return (by or person()).initiate_chat(agent, message=message, max_turns=turns, **options)


def a_ask(agent, message, *, by=None, turns=1):
    return asyncio.run((by or person()).a_initiate_chat(agent, message=message, max_turns=turns))


def run(agent, message):
    agent.run(message=message, max_turns=1, user_input=False).process()


def reply(agent, message):
    return agent.generate_reply([{"role": "user", "content": message}])


def a_reply(agent, message):
    return asyncio.run(agent.a_generate_reply([{"role": "user", "content": message}]))


def said(client, thread="main"):
    return [(one["role"], one["content"]) for one in client.conversation(thread).get()]


@pytest.mark.parametrize("way", [ask, a_ask, run, reply, a_reply])
def test_an_agent_made_anew_each_turn_remembers(writer, way):
    def last_prompt(join):
        script = Script()
        for message in ("I am Ada.", "Yes.", "Yes.", "Who am I?"):
            way(join(agent_of(script)), message)
        return script.prompts[-1]

    assert "Ada" not in last_prompt(lambda agent: agent)
    ours = last_prompt(lambda agent: attach(agent, writer))
    assert [ours.count(words) for words in ("I am Ada.", "Yes.", "Who am I?", "Noted.")] == [1, 2, 1, 3]


async def test_an_asynchronous_client_serves_both_kinds_of_chat(join):
    me, script = join("writer"), Script([call("set", name="price", value=3)])
    await person().a_initiate_chat(attach(agent_of(script), me), message="I am Ada.", max_turns=1)
    ask(attach(agent_of(script), me), "Who am I?")
    assert ("I am Ada." in script.prompts[-1], await me.shared.value("price").get()) == (True, 3)


@pytest.mark.parametrize("way", [ask, a_ask])
def test_a_value_that_changed_is_in_each_prompt_once_and_current(writer, human, way):
    stock = Script()
    agent, ada = agent_of(stock), person()
    for price in ("1001", "1002", "1003"):
        ask(agent, f"The price is {price}. What is it?", by=ada, clear_history=False)
    assert [stock.prompts[-1].count(price) for price in ("1001", "1002", "1003")] == [1, 1, 1]

    ours = Script()
    agent = attach(agent_of(ours), writer)
    for price in ("dear1", "dear2", "dear3"):
        human.shared.value("price").set(price)
        way(agent, "What is the price?", by=ada)
        assert (ours.prompts[-1].count("dear"), price in ours.prompts[-1]) == (1, True)
    assert "dear" not in str(said(writer))
    assert ours.requests[-1]["messages"][-1]["content"] == "What is the price?"


def test_a_reply_that_the_program_sends_on_is_stored_once(writer):
    agent = attach(agent_of(Script()), writer)
    agent.send(reply(agent, "Hello."), person())
    assert said(writer) == [("user", "Hello."), ("assistant", "Noted.")]


def test_a_history_that_the_program_keeps_is_stored_once(writer):
    script, history = Script(), []
    for number, message in enumerate(("One.", "Two.", "One.")):
        history.append({"role": "user", "content": message})
        instruction = {"role": "system", "content": f"Rule {number}."}
        answer = attach(agent_of(script), writer).generate_reply([instruction, *history])
        history.append({"role": "assistant", "content": answer})
    assert said(writer) == [(one["role"], one["content"]) for one in history]
    assert (script.prompts[-1].count("Rule"), "Rule 2." in script.prompts[-1]) == (1, True)


def test_words_that_a_history_repeats_are_stored_each_time(writer):
    history = []
    for texts in (["Yes."], ["Yes.", "Both."], ["Yes.", "Yes."], ["Done."]):
        history += [{"role": "user", "content": text} for text in texts]
        history.append({"role": "assistant", "content": attach(agent_of(Script()), writer).generate_reply(history)})
    assert [one["content"] for one in writer.conversation().get()] == [one["content"] for one in history]


def test_what_an_agent_heard_before_it_was_attached_is_kept(writer):
    agent = agent_of(Script())
    ask(agent, "I am Ada.")
    attach(agent, writer)
    assert said(writer) == [("user", "I am Ada."), ("assistant", "Noted.")]


@pytest.mark.parametrize("way", [ask, a_ask])
def test_the_agent_runs_coslates_tools_itself_and_sees_their_effect(writer, way):
    calls = [
        call("set", name="price", value="dear"),
        call("read", kind="value", name="price"),
        call("edit", nonsense=1),
    ]
    script = Script(calls, "Done.")
    result = way(attach(agent_of(script), writer), "Set the price.")
    assert [one["content"] for one in result.chat_history] == ["Set the price.", "Done."]
    assert len(script.requests[0]["tools"]) == 20
    view, *_, read, refusal = script.requests[1]["messages"][1:]
    assert ("dear" in view["content"], "dear" in read["content"], "nvalid" in refusal["content"]) == (True,) * 3


def test_the_programs_tools_work_beside_coslates_and_keep_their_names(writer):
    def add(a: int, b: int) -> int:
        return a + b

    def read(what: str) -> str:
        return f"mine: {what}"

    script, ada = Script([call("add", a=40, b=2), call("set", name="n", value=1), call("read", what="x")]), person()
    agent = agent_of(script)
    register_function(add, caller=agent, executor=ada, description="Adds.")
    attach(agent, writer)
    with pytest.warns(UserWarning, match="overridden"):
        register_function(read, caller=agent, executor=ada, description="Reads.")
    ask(agent, "Go.", by=ada, turns=2)
    results = [one["content"] for one in script.requests[-1]["messages"] if one["role"] == "tool"]
    assert (results[1:], writer.shared.value("n").get(), len(script.requests[-1]["tools"])) == (
        ["42", "mine: x"],
        1,
        20,
    )


def test_tools_can_be_picked_and_a_model_cannot_call_them_for_ever(writer):
    script = Script(default=lambda: [call("read", name="price")])
    assert (
        reply(attach(agent_of(script), writer, tools=["read"], max_tool_rounds=3), "Go.") == "I used these tools: read."
    )
    assert ([tool["function"]["name"] for tool in script.requests[0]["tools"]], len(script.requests)) == (["read"], 3)
    reply(attach(agent_of(script := Script()), writer, tools=False), "Go.")
    assert "tools" not in script.requests[0]


def test_a_registered_model_client_stays(writer):
    seen = []

    class Local:
        def __init__(self, _config):
            self.message_retrieval = lambda _response: ["Hello."]
            self.cost = lambda _response: 0
            self.get_usage = lambda _response: {}

        def create(self, params):
            seen.append(params)
            return SimpleNamespace(id="r", model="local")

    agent = AssistantAgent("writer", llm_config={"config_list": [{"model": "local", "model_client_cls": "Local"}]})
    agent.register_model_client(Local)
    assert (reply(attach(agent, writer), "Hi."), len(seen[0]["tools"])) == ("Hello.", 20)


def test_mail_joins_the_prompt_and_does_not_hide_the_end_of_the_chat(writer, human):
    script = Script()
    agent = attach(agent_of(script), writer)
    human.send("Check the payroll.", to="writer")
    ask(agent, "TERMINATE")
    assert script.requests == []
    ask(agent, "Go on.")
    assert script.prompts[0].count("payroll") == 1


def test_the_view_shows_the_tasks_and_documents_that_the_tools_work_on(writer, human):
    human.tasks.add("Check the tide table", assignee="writer")
    human.shared.documents.create("tides.md", "High water at noon.")
    script = Script()
    ask(attach(agent_of(script), writer), "Hello.")
    assert [words in script.prompts[-1] for words in ("Check the tide table", "tides.md")] == [True, True]


def test_a_limit_on_history_applies_to_memory_and_never_cuts_the_view(writer):
    writer.shared.value("price").set("dear")
    script = Script()
    agent = attach(agent_of(script), writer)
    TransformMessages(transforms=[MessageHistoryLimiter(max_messages=1)], verbose=False).add_to_agent(agent)
    for message in ("First.", "Second."):
        ask(agent, message)
    assert [words in script.prompts[-1] for words in ("First.", "Second.", "dear")] == [False, True, True]
    ask(attach(agent_of(script), writer, last=3, parts=()), "Third.")
    assert [words in script.prompts[-1] for words in ("First.", "Second.", "dear")] == [False, True, False]


def test_an_executor_runs_the_chats_code_and_none_from_state_mail_or_memory(writer, human, tmp_path):
    def code(name):
        return f"```sh\ntouch {name}\n```"

    human.shared.text("notes").append(code("state"))
    human.send(code("mail"), to="writer")
    writer.conversation().append({"role": "user", "content": code("memory")})
    config = {"executor": LocalCommandLineCodeExecutor(work_dir=tmp_path), "last_n_messages": 9}
    agent = attach(UserProxyAgent("writer", human_input_mode="NEVER", code_execution_config=config), writer)
    assert ask(agent, "Hello.").summary == ""
    assert "succeeded" in ask(agent, code("chat")).summary
    assert [file.name for file in tmp_path.iterdir() if not file.suffix] == ["chat"]


def test_a_nested_chat_gets_no_memory_or_mail_as_its_carryover(writer, human):
    human.send("Check the payroll.", to="writer")
    agent, critic = attach(agent_of(Script()), writer), Script("Fine.")
    chat = {"recipient": agent_of(critic, "critic"), "max_turns": 1, "carryover_config": {"summary_method": "all"}}
    ada = person()
    agent.register_nested_chats([{**chat, "message": "Review it."}], trigger=ada)
    ask(agent, "Earlier words.", by=ada)
    assert ask(agent, "My draft.", by=ada, clear_history=False).summary == "Noted."
    assert ("Earlier words." in critic.prompts[1], "payroll" in "".join(critic.prompts)) == (True, False)


def test_a_call_that_a_crash_cut_short_gets_an_error_as_its_result(writer):
    script = Script([call("pay", amount=3)])
    reply(attach(agent_of(script), writer), "Pay.")
    reply(attach(agent_of(script), writer), "Did it work?")
    assert "interrupted" in script.prompts[-1]


def test_an_agent_made_anew_takes_the_result_that_its_thread_waits_for(writer):
    asked = call("look_up")
    script = Script([asked])
    attach(agent_of(script), writer).generate_reply([{"role": "user", "content": "How is the tide?"}])
    results = [
        {"role": "tool", "tool_call_id": id, "content": text} for id, text in [("x", "STRAY"), (asked["id"], "EBB")]
    ]
    attach(agent_of(script), writer).generate_reply(results)
    assert script.requests[-1]["messages"][-1] == results[1]
    assert "STRAY" not in script.prompts[-1]


def test_an_agent_with_the_configuration_of_an_attached_one_runs_the_tools_as_its_own_member(writer, human):
    without_arguments = {**call("get_context"), "function": {"name": "get_context", "arguments": ""}}
    script = Script([without_arguments])
    first = attach(agent_of(script), writer)
    second = attach(ConversableAgent("second", llm_config=first.llm_config, human_input_mode="NEVER"), human)
    assert second.generate_reply([{"role": "user", "content": "Who are you?"}]) == "Noted."
    names = [tool["function"]["name"] for tool in script.requests[0]["tools"]]
    assert len(names) == len(set(names))
    assert 'You are \\"human' in script.requests[1]["messages"][-1]["content"]


def test_a_reset_deletes_the_images_of_that_thread_and_nothing_else(writer):
    url = "data:image/png;base64," + base64.b64encode(bytes(20_000)).decode()
    photo = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
    for thread in ("Ada L.", "bob"):
        attach(agent_of(Script()), writer, thread=thread).generate_reply([photo])
    ada, bob = sorted(file.path for file in writer.private.documents.list())
    own = ada.rpartition("/")[0] + "/mine.png"
    writer.private.documents.upload(own, b"mine")
    writer.reset("Ada L.")
    assert sorted(file.path for file in writer.private.documents.list()) == [own, bob]


def test_a_large_photo_is_remembered_as_a_file(writer):
    url = "data:image/jpeg;base64," + base64.b64encode(bytes(range(256)) * 12_000).decode()
    content = [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {"url": url, "detail": "low"}}]
    script = Script()
    ask(attach(agent_of(script), writer), {"content": content}, silent=True)
    ask(attach(agent_of(script), writer), "What was it?")
    assert [prompt.count(url) for prompt in script.prompts] == [1, 1]
    assert script.requests[-1]["messages"][1]["content"] == content
    assert [(file.bytes, file.type) for file in writer.private.documents.list()] == [(3_072_000, "image/jpeg")]


@pytest.mark.parametrize("way", [ask, a_ask])
def test_a_multimodal_agent_remembers_the_image_of_a_tag(writer, tmp_path, way):
    Image.new("RGB", (2, 2), "blue").save(photo := tmp_path / "photo.png")
    script = Script([call("set", name="colour", value="blue")])
    for message in (f"Look: <img {photo}>", "What was it?"):
        way(attach(MultimodalConversableAgent("writer", llm_config=script.config), writer), message)
    assert [(prompt.count("Look:"), prompt.count("data:image/png")) for prompt in script.prompts] == [(1, 1)] * 3


def test_what_cannot_be_attached_is_refused(writer):
    agent = attach(agent_of(Script()), writer)
    manager = GroupChatManager(GroupChat([agent, person()]))
    for arguments, cause in [
        ((agent, writer), "attached already"),
        ((manager, writer), "each of its agents"),
        ((writer, agent), "Cannot attach a Client"),
        ((person(), "cos_token"), "Client or AsyncClient"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            attach(*arguments)
    script = Script()
    with pytest.raises(InvalidInputError, match="no tool 'fly'"):
        attach(untouched := agent_of(script), writer, tools=["fly"])
    ask(untouched, "Hello.")
    assert (said(writer), "tools" in script.requests[0]) == ([], False)


def test_an_agent_is_refused_the_conversation_of_another(writer):
    ask(attach(agent_of(Script()), writer), "A secret.")
    with pytest.raises(InvalidInputError, match="conversation of 'writer'"):
        ask(attach(agent_of(Script(), "critic"), writer), "Hello.")
    ask(attach(agent_of(script := Script(), "critic"), writer, thread="critic"), "Hello.")
    assert "secret" not in script.prompts[0]


@pytest.mark.parametrize("way", [ask, a_ask])
def test_trouble_is_a_typed_error_and_the_model_is_not_called(server, admin, workspace, tokens, writer, way):
    script = Script()
    agent = attach(agent_of(script), Client(server.url, tokens["writer"], retry_for=0))
    with pytest.raises(NotJsonError, match="datetime"):
        way(agent, {"content": [{"type": "text", "text": "Now", "at": datetime.now()}]})
    assert said(writer) == []
    access = admin.workspace(workspace).tokens
    access.revoke(access.list("writer")[0].id)
    with pytest.raises(UnauthorizedError):
        way(agent, "Hello.")
    assert script.requests == []


def test_a_server_that_is_down_is_a_typed_error_and_the_agent_goes_on_when_it_is_back(server, tokens):
    me, script = Client(server.url, tokens["writer"], retry_for=0), Script()
    agent = attach(agent_of(script), me)
    server.kill()
    try:
        with pytest.raises(UnavailableError, match="Cannot reach"):
            ask(agent, "Lost.")
    finally:
        server.start()
    ask(agent, "Hello.")
    assert said(me) == [("user", "Hello."), ("assistant", "Noted.")]


def installed(monkeypatch, **releases):
    def version(name):
        if name not in releases:
            raise importlib.metadata.PackageNotFoundError(name)
        return releases[name]

    monkeypatch.setattr(importlib.metadata, "version", version)


@pytest.mark.parametrize("releases", [{}, {"ag2": "1.2.1"}, {"ag2": "0.9.9", "autogen": "0.9.9"}])
def test_another_release_is_refused(monkeypatch, releases):
    installed(monkeypatch, **releases)
    with pytest.raises(
        UnsupportedFrameworkError, match=f"needs ag2>=0.14,<0.15, and found {releases.get('ag2', 'none')}"
    ):
        runpy.run_path(_release.__file__, run_name="coslate.ag2._release")


def test_the_classic_api_is_accepted_under_its_other_name(monkeypatch):
    installed(monkeypatch, ag2="1.2.1", autogen="0.14.1")
    assert "HINT" in runpy.run_path(_release.__file__, run_name="coslate.ag2._release")
    assert 'ag2 = ["ag2>=0.14,<0.15"]' in (ROOT / "client/python/pyproject.toml").read_text()


def test_importing_coslate_loads_no_framework():
    frameworks = {"autogen", "autogen_core", "agents", "deepagents", "google", "langgraph", "pycrdt", "pydantic"}
    code = "import sys, coslate, coslate._adapter; print(*sys.modules)"
    assert frameworks.isdisjoint(subprocess.check_output([sys.executable, "-c", code], text=True).split())

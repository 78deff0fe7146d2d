"""Classic AutoGen's group chats, first as they come and then with attached agents."""

import asyncio

import pytest
from autogen import ConversableAgent, GroupChat, GroupChatManager, register_function
from autogen.agentchat import a_initiate_group_chat, a_run_group_chat, initiate_group_chat, run_group_chat
from autogen.agentchat.contrib.capabilities.transform_messages import TransformMessages
from autogen.agentchat.contrib.capabilities.transforms import MessageHistoryLimiter
from autogen.agentchat.group import AgentTarget, OnCondition, ReplyResult, StringLLMCondition, TerminateTarget
from autogen.agentchat.group.patterns import AutoPattern, DefaultPattern, RoundRobinPattern

from coslate import Client, InvalidInputError
from coslate.ag2 import attach
from scripted_ag2 import Script, call

NAMES = ("analyst", "engineer", "critic")


def look_up(account: str) -> str:
    """Gives an account's balance."""
    return f"balance-of-{account[-1]}"


def secrets(script):
    """Which arguments and results of `look_up` were in any prompt of a model."""
    prompts = "".join(script.prompts)
    return sorted(f"{kind}-{n}" for kind in ("account", "balance-of") for n in "12" if f"{kind}-{n}" in prompts)


@pytest.fixture
def members(server, tokens):
    clients = {name: Client(server.url, token) for name, token in tokens.items()}
    yield clients
    for client in clients.values():
        client.close()


@pytest.fixture
def team(members):
    """Makes the three agents anew, on the given scripts, and attaches some of them."""

    def team(scripts, attached=NAMES, **options):
        agents = [
            ConversableAgent(name, llm_config=script.config, human_input_mode="NEVER", **options)
            for name, script in zip(NAMES, scripts, strict=True)
        ]
        return [attach(agent, members[agent.name]) if agent.name in attached else agent for agent in agents]

    return team


def begin(manager, **options):
    return ConversableAgent("boss", human_input_mode="NEVER").initiate_chat(manager, message="Begin.", **options)


def a_begin(manager, **options):
    boss = ConversableAgent("boss", human_input_mode="NEVER")
    return asyncio.run(boss.a_initiate_chat(manager, message="Begin.", **options))


def run(manager, **options):
    response = ConversableAgent("boss", human_input_mode="NEVER").run(manager, message="Begin.", **options)
    response.process()
    return response


@pytest.mark.parametrize("way", [begin, a_begin, run])
@pytest.mark.parametrize("executor", [0, 2], ids=["by itself", "by the critic"])
def test_a_tool_result_reaches_only_the_agent_that_asked(team, way, executor):
    def chat(attached):
        scripts = [Script([call("look_up", account="account-1")]), Script(), Script()]
        selector = Script("analyst", "engineer", "critic", "analyst", default="A summary.")
        agents = team(scripts, attached)
        register_function(look_up, caller=agents[0], executor=agents[executor], description="Looks up.")
        manager = GroupChatManager(GroupChat(agents, max_round=6), llm_config=selector.config)
        assert way(manager, summary_method="reflection_with_llm").summary == "A summary."
        assert "balance-of-1" in str(manager.groupchat.messages)
        assert all(script.requests for script in scripts)
        return [secrets(script) for script in (*scripts, selector)], scripts[1].prompts[-1]

    both = ["account-1", "balance-of-1"]
    assert chat(())[0] == [both] * 4
    for attached in (["analyst"], NAMES):
        seen, engineers = chat(attached)
        assert seen == [both, [], [], []]
        assert "I used these tools: look_up." in engineers


@pytest.mark.parametrize("way", [begin, a_begin])
def test_each_agent_keeps_its_own_results_though_their_calls_have_one_id(team, members, way):
    first, second = ({**call("look_up", account=f"account-{n}"), "id": "call_0"} for n in (1, 2))
    scripts = [Script([first]), Script([second]), Script()]
    analyst, engineer, critic = agents = team(scripts)
    for caller in (analyst, engineer):
        caller.register_for_llm()(look_up)
    critic.register_for_execution()(look_up)
    order = iter([analyst, critic, engineer, critic])
    # The chat ends with the engineer's result, before the engineer has spoken again.
    way(GroupChatManager(GroupChat(agents, max_round=5, speaker_selection_method=lambda *_: next(order))))

    scripts = [Script(), Script(), Script()]
    way(GroupChatManager(GroupChat(team(scripts), max_round=4, speaker_selection_method="round_robin")))
    assert [secrets(script) for script in scripts] == [["account-1", "balance-of-1"], ["account-2", "balance-of-2"], []]
    assert "balance" not in str(members["critic"].conversation().get())


@pytest.mark.parametrize("way", [begin, a_begin])
def test_a_task_and_the_results_of_coslates_tools_reach_one_prompt(team, members, way):
    members["boss"].send("Check the payroll.", to="analyst")
    members["engineer"].private.remember("The vault code is 7741.")
    scripts = [Script(), Script([call("recall", query="vault")]), Script()]
    selector = Script(*NAMES, *NAMES)
    manager = GroupChatManager(GroupChat(team(scripts), max_round=7), llm_config=selector.config)
    way(manager)
    last = [script.prompts[-1] for script in (*scripts, selector)]
    assert [prompt.count("payroll") for prompt in last] == [1, 0, 0, 0]
    assert [prompt.count("7741") for prompt in last] == [0, 1, 0, 0]
    assert [one["name"] for one in manager.groupchat.messages] == ["boss", *NAMES, *NAMES]


def test_speaker_selection_is_filtered_with_its_own_transforms_and_no_closing_prompt(team):
    scripts, selector = [Script([call("look_up", account="account-1")]), Script(), Script()], Script(default="analyst")
    agents = team(scripts)
    register_function(look_up, caller=agents[0], executor=agents[0], description="Looks up.")
    group = GroupChat(
        agents,
        max_round=4,
        func_call_filter=False,
        select_speaker_prompt_template=None,
        select_speaker_transform_messages=TransformMessages(transforms=[MessageHistoryLimiter(max_messages=1)]),
    )
    begin(GroupChatManager(group, llm_config=selector.config))
    assert (secrets(selector), [len(request["messages"]) for request in selector.requests]) == ([], [2, 2, 2])
    assert secrets(scripts[0]) == ["account-1", "balance-of-1"]


def test_a_resumed_chat_is_not_stored_twice(team, members):
    def manager_of(scripts):
        agents = team(scripts)
        register_function(look_up, caller=agents[0], executor=agents[2], description="Looks up.")
        return GroupChatManager(GroupChat(agents, max_round=5, speaker_selection_method="round_robin"))

    first = manager_of([Script([call("look_up", account="account-1")], "A1."), Script("E1."), Script()])
    first.groupchat.agents[1].initiate_chat(first, message="Begin.")
    before = [members[name].conversation().get() for name in NAMES]
    second = manager_of([Script(default="New."), Script(default="New."), Script(default="New.")])
    speaker, message = second.resume(first.groupchat.messages)
    speaker.initiate_chat(second, message=message, clear_history=False)
    for name, old in zip(NAMES, before, strict=True):
        now = members[name].conversation().get()
        assert (now[: len(old)], [one["content"] for one in now[len(old) :]]) == (old, ["New."] * 4)


def test_two_agents_of_a_group_cannot_share_a_conversation(members):
    agents = [attach(ConversableAgent(name, llm_config=Script().config), members["writer"]) for name in NAMES]
    with pytest.raises(InvalidInputError, match="would share one conversation"):
        begin(GroupChatManager(GroupChat(agents, speaker_selection_method="round_robin")))
    assert members["writer"].conversation().get() == []


def run_pattern(**options):
    run_group_chat(**options).process()


def a_run_pattern(**options):
    async def chat():
        await (await a_run_group_chat(**options)).process()

    asyncio.run(chat())


def a_initiate_pattern(**options):
    asyncio.run(a_initiate_group_chat(**options))


@pytest.mark.parametrize("way", [initiate_group_chat, a_initiate_pattern, run_pattern, a_run_pattern])
def test_a_pattern_keeps_results_with_the_agent_that_asked(team, members, way):
    def chat(attached):
        own = [[call("set", name="seen", value=True)]] if attached else []
        scripts = [Script(*own, [call("look_up", account="account-1")]), Script(), Script()]
        selector = Script("engineer", "critic", "analyst")
        agents = team(scripts, attached, functions=[look_up])
        pattern = AutoPattern(agents[0], agents, group_manager_args={"llm_config": selector.config})
        way(pattern=pattern, messages="Begin.", max_rounds=7)
        assert all(script.requests for script in (*scripts, selector))
        return [secrets(script) for script in (*scripts, selector)]

    both = ["account-1", "balance-of-1"]
    assert chat(()) == [both] * 4
    assert chat(NAMES) == [both, [], [], []]
    assert members["boss"].shared.value("seen").get() is True


def test_handoffs_work_and_carry_no_result(team):
    def pass_on(account: str) -> ReplyResult:
        """Looks up, and hands over."""
        return ReplyResult(message=look_up(account), target=AgentTarget(critic))

    scripts = [
        Script([call("set", name="n", value=1), call("transfer_to_engineer_1")]),
        Script([call("pass_on", account="account-2")]),
        Script("All done."),
    ]
    analyst, engineer, critic = agents = team(scripts)
    engineer.register_for_llm()(pass_on)
    analyst.handoffs.add_llm_condition(
        OnCondition(target=AgentTarget(engineer), condition=StringLLMCondition("Always"))
    )
    pattern = DefaultPattern(analyst, agents, group_after_work=TerminateTarget())
    result, _, last = initiate_group_chat(pattern, "Begin.")
    assert (result.summary, last, secrets(scripts[2])) == ("All done.", critic, [])
    assert "transfer" not in scripts[1].prompts[0]

    again = [Script(), Script(), Script()]
    agents = team(again)
    initiate_group_chat(RoundRobinPattern(agents[0], agents), "Again.", max_rounds=4)
    assert [secrets(script) for script in again] == [[], ["account-2", "balance-of-2"], []]

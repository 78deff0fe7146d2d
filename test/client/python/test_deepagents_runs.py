"""Real deep agents on documents, with people writing beside them."""

import threading

import pytest
from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from deepagents.middleware import FilesystemMiddleware
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from coslate import UnauthorizedError
from coslate.deepagents import CoslateBackend
from scripted_langgraph import Model, call

PLAN = "# Plan\n\nShip on Friday.\n\n# Crew\n\nAnn steers.\n\n# Cargo\n\nTea.\n"
MONDAY = PLAN.replace("Friday", "Monday")
GO = {"messages": [("user", "go")]}


def read(path="/plan.md", **window):
    return call("read_file", file_path=path, **window)


def write(content, path="/plan.md"):
    return call("write_file", file_path=path, content=content)


def after(action, step):
    return lambda: (action(), step)[1]


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def run(backend, *steps, **options):
    return results(create_deep_agent(Model(scripts={"go": list(steps)}), backend=backend, **options).invoke(GO))


@pytest.fixture
def plan(human):
    return human.shared.documents.create("plan.md", PLAN)


def two_subagents(backend, person):
    """Both read before a person types, one writes and reads again, and only then does the other write."""
    both_read, first_done = threading.Barrier(2, action=person, timeout=30), threading.Event()
    tasks = [call("task", description=name, subagent_type="general-purpose") for name in ("dates", "goods")]
    wait = lambda: (both_read.wait(), first_done.wait(30))  # noqa: E731
    scripts = {
        "go": [tasks],
        "dates": [read(), after(both_read.wait, write(MONDAY)), read(), first_done.set],
        "goods": [read(), after(wait, write(PLAN.replace("Tea", "Jam")))],
    }
    return create_deep_agent(Model(scripts=scripts), backend=backend)


def test_on_the_stock_backend_the_last_subagent_overwrites_the_other_and_the_person(tmp_path):
    file = tmp_path / "plan.md"
    file.write_text(PLAN)
    backend = FilesystemBackend(tmp_path, virtual_mode=True)
    two_subagents(backend, lambda: file.write_text(PLAN.replace("Ann", "Bo"))).invoke(GO)
    assert file.read_text() == PLAN.replace("Tea", "Jam")


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_parallel_subagents_and_a_person_all_keep_their_changes(how, writer, join, plan):
    agent = two_subagents(
        CoslateBackend(writer if how == "invoke" else join("writer")), lambda: plan.replace("Ann", "Bo")
    )
    agent.invoke(GO) if how == "invoke" else await agent.ainvoke(GO)
    assert plan.get() == MONDAY.replace("Ann", "Bo").replace("Tea", "Jam")


def test_a_second_write_keeps_what_the_first_was_merged_with(writer, plan):
    typed = after(lambda: plan.replace("Ann", "Bo"), write(MONDAY))
    edit = call("edit_file", file_path="/plan.md", old_string="Tea", new_string="Jam")
    _, first, _, second = run(CoslateBackend(writer), read(), typed, edit, write(MONDAY.replace("Tea", "Rum")))
    assert (first.status, second.status) == ("success", "success")
    assert "text that you have not seen" in first.text
    assert plan.get() == MONDAY.replace("Ann", "Bo").replace("Tea", "Rum")


def test_the_model_is_told_of_a_conflict_and_can_settle_it(writer, plan):
    typed = after(lambda: plan.replace("Friday", "Sunday"), write(MONDAY.replace("Tea", "Jam")))
    _, refused, seen, settled = run(CoslateBackend(writer), read(), typed, read(), write(MONDAY))
    assert refused.status == "error"
    assert all(words in refused.text for words in ("Sunday", "Monday", "other changes were written"))
    assert all(words in seen.text for words in ("Sunday", "Jam"))
    assert (settled.text, plan.get()) == ("Updated file /plan.md", MONDAY)


def test_code_with_a_conflict_is_not_written_at_all(writer, human):
    code = human.shared.documents.create("a.py", "a = 1\n\n\nb = 2\n")
    typed = after(lambda: code.replace("1", "7"), write("a = 3\n\n\nb = 4\n", "/a.py"))
    assert "Nothing was written" in run(CoslateBackend(writer), read("/a.py"), typed)[1].text
    assert code.get() == "a = 7\n\n\nb = 2\n"


def test_a_read_counts_only_once_the_model_has_seen_it(writer, plan):
    backend = CoslateBackend(writer)
    run(backend, read())
    unread, _, same_turn = run(backend, write("Mine.\n"), [read(), write("Mine.\n")])
    assert all("have not read" in result.text for result in (unread, same_turn))
    assert plan.get() == PLAN


@pytest.mark.parametrize(
    ("reads", "content"),
    [
        ([read(limit=4)], "# Plan\n\nShip on Monday.\n"),
        ([read(limit=4), read(offset=4)], MONDAY),
        ([read(), read(offset=2, limit=1)], MONDAY),
    ],
)
def test_lines_that_a_partial_read_left_out_stay(reads, content, writer, plan):
    assert run(CoslateBackend(writer), *reads, write(content))[-1].status == "success"
    assert plan.get() == MONDAY


CODE = [f"{name} = load({name!r})\n" for name in ("ash", "elm", "fir", "oak", "yew", "box", "bay")]


@pytest.mark.parametrize("path", ["trees.py", "trees.md"])
@pytest.mark.parametrize(
    "lines",
    [
        ["fir = None\n", *CODE[3:5]],
        [*CODE[2:4], "yew = None\n"],
        ["fig = 1\n", *CODE[2:5], "gum = 2\n"],
        CODE[3:4],
    ],
)
def test_a_new_version_of_the_middle_lines_takes_their_place(path, lines, writer, human):
    file = human.shared.documents.create(path, "".join(CODE))
    edit = lambda: (file.replace("ash =", "import trees\nash ="), file.replace("box =", "beech ="))  # noqa: E731
    twice = [after(edit, write("".join(lines), f"/{path}")), write("".join([*lines, "pine = 3\n"]), f"/{path}")]
    done = run(CoslateBackend(writer), read(f"/{path}", offset=2, limit=3), *twice)
    assert [one.status for one in done] == ["success"] * 3
    expected = ["import trees\n", *CODE[:2], *lines, "pine = 3\n", *CODE[5:]]
    assert file.get() == "".join(expected).replace("box =", "beech =")


def test_of_two_equal_passages_the_one_that_was_read_is_changed(writer, human):
    file = human.shared.documents.create("trees.py", "".join(CODE * 2))
    changed = ["elm = None\n", CODE[2]]
    run(CoslateBackend(writer), read("/trees.py", offset=8, limit=2), write("".join(changed), "/trees.py"))
    assert file.get() == "".join([*CODE, CODE[0], *changed, *CODE[3:]])


def test_a_write_after_a_glimpse_of_the_middle_deletes_nothing(writer, plan):
    _, result = run(CoslateBackend(writer), read(offset=2, limit=1), write("Something else.\n"))
    assert "Read the whole file" in result.text
    assert plan.get() == PLAN


def test_lines_that_deepagents_cut_from_a_result_stay(writer, human):
    lines = [f"Entry {n} of the log says little.\n" for n in range(90)]
    log = human.shared.documents.create("log.md", "".join(lines))
    model = Model()
    shown = lambda: model.prompts[-1][-1].text.split("@@\n")[1].replace("Entry 3 ", "Note 3 ")  # noqa: E731
    model.scripts["go"] = [read("/log.md"), lambda: write(shown(), "/log.md")]
    files = FilesystemMiddleware(backend=CoslateBackend(writer), tool_token_limit_before_evict=300)
    assert "truncated" in results(create_agent(model, middleware=[files]).invoke(GO))[0].text
    assert log.get() == "".join(lines).replace("Entry 3 ", "Note 3 ")


def test_an_agent_that_is_made_anew_merges_against_what_it_read_before(writer, plan):
    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "t"}}

    def agent(*steps):
        options = {"backend": CoslateBackend(writer), "checkpointer": saver, "interrupt_on": {"write_file": True}}
        return create_deep_agent(Model(scripts={"go": list(steps)}), **options)

    paused = agent(read(), write(MONDAY))
    paused.invoke(GO, thread)
    plan.replace("Ann", "Bo")
    agent().invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    assert plan.get() == MONDAY.replace("Ann", "Bo")


def test_a_reading_that_was_summarised_away_no_longer_counts(writer, plan):
    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "t"}}
    model = Model(scripts={"go": [read(), None, write("Mine.\n")]})
    agent = create_deep_agent(model, backend=CoslateBackend(writer), checkpointer=saver)
    [asked, *_] = messages = agent.invoke(GO, thread)["messages"]
    event = {"cutoff_index": len(messages), "summary_message": asked, "file_path": None}
    agent.update_state(thread, {"_summarization_event": event})
    assert "have not read" in results(agent.invoke(GO, thread))[-1].text
    assert plan.get() == PLAN


def test_it_merges_under_a_route_and_follows_a_rename(writer, plan):
    backend = CompositeBackend(default=StateBackend(), routes={"/team/": CoslateBackend(writer)})
    moved = after(lambda: (plan.replace("Ann", "Bo"), plan.rename("launch.md")), write(MONDAY, "/team/plan.md"))
    run(backend, read("/team/plan.md"), write("Scratch.", "/plan.md"), moved)
    assert plan.get() == MONDAY.replace("Ann", "Bo")


def test_a_file_that_a_person_deleted_comes_back_only_once_the_model_knows(writer, human, plan):
    steps = read(), after(plan.delete, write(MONDAY)), read(), write("Anew."), call("delete", file_path="/plan.md")
    _, refused, _, *rest = run(CoslateBackend(writer), *steps, write("Again."))
    assert "deleted" in refused.text
    assert [result.status for result in rest] == ["success"] * 3
    assert human.shared.document("plan.md").get() == "Again."


def test_a_large_tool_result_is_kept_from_other_members(writer, human):
    def payroll() -> str:
        """Gives the payroll."""
        return "secret\n" * 20_000

    backend = CoslateBackend(writer)
    [result] = run(backend, call("payroll"), tools=[payroll])
    [file] = backend.ls("/large_tool_results").entries
    assert file["path"] in result.text
    assert backend.read(file["path"]).total_lines == 20_000
    assert list(human.shared.documents.list()) == []


def test_a_revoked_token_stops_the_run(writer, admin, workspace, plan):
    revoked = after(lambda: admin.workspace(workspace).call("member.remove", {"name": "writer"}), write(MONDAY))
    with pytest.raises(UnauthorizedError):
        run(CoslateBackend(writer), read(), revoked)
    assert plan.get() == PLAN

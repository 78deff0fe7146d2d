"""Runs every `python` block of the manual. What a block prints must be what the comments on its `print`s say."""

import ast
import asyncio
import importlib
import inspect
import re

import pytest

from world import KEY, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = [
    pytest.param(example, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
]
# By what an example imports, the module whose `Model()` it gets as `model`. The first that fits is taken.
MODELS = {
    "google.adk": "scripted_adk",
    "coslate.ag2": "scripted_ag2",
    "coslate.autogen": "scripted_autogen",
    "coslate.deepagents": "scripted_deepagents",
    "coslate.langgraph": "scripted_langgraph",
    "from agents import": "scripted_openai_agents",
}


@pytest.mark.parametrize("example", EXAMPLES)
async def test_the_manuals_example_prints_what_it_says(example, server, workspace, tokens, monkeypatch, capsys):
    for name, value in {"URL": server.url, "TOKEN": tokens["writer"], "ADMIN_KEY": KEY}.items():
        monkeypatch.setenv(f"COSLATE_{name}", value)
    given = {"__name__": __name__, "url": server.url, "token": tokens["writer"], "workspace": workspace}
    scripted = next((module for mark, module in MODELS.items() if mark in example), None)
    if scripted and re.search(r"\bmodel\b", example):
        given["model"] = importlib.import_module(scripted).Model()

    code = compile(example, "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if code.co_flags & inspect.CO_COROUTINE:
        await eval(code, given)
    else:
        # A synchronous example may start an event loop of its own.
        await asyncio.to_thread(eval, code, given)

    assert capsys.readouterr().out.splitlines() == re.findall(r"^ *print\(.*  # (.*)$", example, re.MULTILINE) != []

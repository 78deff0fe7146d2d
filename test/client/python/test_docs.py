import ast
import inspect
import re

import pytest

import scripted_adk
import scripted_autogen
from world import KEY, ROOT

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
async def test_the_manuals_example_prints_what_it_says(example, server, workspace, tokens, monkeypatch, capsys):
    for name, value in {"URL": server.url, "TOKEN": tokens["writer"], "ADMIN_KEY": KEY}.items():
        monkeypatch.setenv(f"COSLATE_{name}", value)
    model = (scripted_adk if "google.adk" in example else scripted_autogen).Model()
    given = {"__name__": __name__, "model": model, "url": server.url, "token": tokens["writer"], "workspace": workspace}

    running = eval(compile(example, "python.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), given)
    if inspect.iscoroutine(running):
        await running

    assert capsys.readouterr().out.splitlines() == re.findall(r"^ *print\(.*  # (.*)$", example, re.MULTILINE) != []

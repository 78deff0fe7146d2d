"""The package of release 0.1.0, built from its commit, beside a member on today's."""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from world import KEY, ROOT

COMMIT = "59bd57a15121732d3f516cc492d0812482d1d102"
ADVICE = f"""This test needs release 0.1.0 (commit {COMMIT}) in the checkout's history.
In a shallow clone, run "git fetch --unshallow". In a copy without .git, clone the repository instead."""


def build_release(folder):
    archive = subprocess.run(["git", "archive", f"{COMMIT}:client/python"], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, ADVICE
    subprocess.run(["tar", "-xf", "-"], cwd=folder, input=archive.stdout, check=True)
    hook = runpy.run_path(str(folder / "hatch_build.py"))["SyncClient"]
    hook.initialize(SimpleNamespace(root=folder), "standard", {})
    return folder / "src"


@pytest.mark.parametrize("release", ["0.1.0", "present"])
def test_a_program_of_the_first_release_works(release, server, admin, workspace, tokens, human, tmp_path):
    admin.workspace(workspace).members.set_display_name("human", "安 Lee")
    human.shared.documents.create("notes/plan.md", "Ship on Friday.")
    human.tasks.add("Draw the chart")
    question = human.send("When is high water?", to="writer")

    env = {**os.environ, "COSLATE_URL": server.url, "COSLATE_ADMIN_KEY": KEY, "COSLATE_TOKEN": tokens["writer"]}
    env |= {"WORKSPACE": workspace, "RELEASE": release}
    if release == "0.1.0":
        env["PYTHONPATH"] = str(build_release(tmp_path))
    program = Path(__file__).with_name("first_release_program.py")
    ran = subprocess.run([sys.executable, program], env=env, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stderr
    assert human.shared.document("notes/plan.md").get() == "Ship on Monday. Bring charts."
    assert [one.content for one in human.inbox.get(reply_to=question)] == ["At noon."]
    assert "The moon does it." in human.article.to_markdown()

"""Holds the installed package's public names and signatures against their report."""

import ast
import difflib
import importlib
import inspect
import os
import pkgutil
import sys
from typing import Literal, get_args, get_origin

import coslate
from world import ROOT

REPORT = ROOT / "test" / "surface" / "reports" / "python.txt"
ADVICE = """The public surface differs from its report. What is released must keep working, so undo a rename, a removal
or a narrower signature. To accept an addition, run this test with COSLATE_UPDATE_SURFACE=1, and commit the report."""
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def public(name):
    return not name.startswith("_") or name.endswith("__")


def source_of(thing):
    """Signatures come from the source, since each Python prints annotations in a way of its own."""
    module = ast.parse(inspect.getsource(sys.modules[thing.__module__]))
    return next(node for node in module.body if getattr(node, "name", None) == thing.__name__)


def signature(node):
    marks = "".join(f"@{ast.unparse(one)} " for one in node.decorator_list)
    kind = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{marks}{kind} {node.name}({ast.unparse(node.args)}){returns}"


def members(body):
    for node in body:
        if isinstance(node, ast.AnnAssign):
            yield node.target.id, ast.unparse(node)
        elif isinstance(node, ast.Assign):
            yield node.targets[0].id, ast.unparse(node)
        elif isinstance(node, FUNCTIONS):
            yield node.name, signature(node)
            for one in ast.walk(node):
                if (
                    isinstance(one, ast.Attribute)
                    and isinstance(one.ctx, ast.Store)
                    and ast.unparse(one.value) == "self"
                ):
                    yield one.attr, f"self.{one.attr}"


def describe_class(name, cls):
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.split(".")[0] == "coslate":
            own = {}
            for member, line in members(source_of(base).body):
                own.setdefault(member, {})[line] = None
            found.update(own)
    # The package makes every other handle, so its constructor is not public.
    if cls.__module__.split(".")[1] in ("_async", "_sync") and not name.endswith(("Admin", "Client", "Replica")):
        found.pop("__init__", None)
    # A record's fields can be given by position, so their order counts.
    names = found if cls.__module__.startswith("coslate.records") else sorted(found)
    bases = ", ".join(base.__name__ for base in cls.__bases__ if public(base.__name__) and base is not object)
    lines = [f"  {line}" for member in names if public(member) for line in found[member]]
    return "\n".join([f"class {name}({bases})" if bases else f"class {name}", *lines])


def describe(module):
    yield f"# {module.__name__}"
    listed = getattr(module, "__all__", None)
    for name in sorted(listed or (one for one in vars(module) if not one.startswith("_"))):
        thing = getattr(module, name)
        home = getattr(thing, "__module__", None)
        if get_origin(thing) is Literal:
            yield f"{name} = {' | '.join(map(repr, get_args(thing)))}"
        elif not listed and home != module.__name__:
            continue
        elif inspect.ismodule(thing) or (home != module.__name__ and "._" not in home):
            yield f"{name}, from {home or module.__name__}"
        else:
            yield describe_class(name, thing) if inspect.isclass(thing) else signature(source_of(thing))


def test_the_public_surface_is_as_reported():
    inner = sorted(one.name for one in pkgutil.iter_modules(coslate.__path__) if public(one.name))
    modules = [coslate, *(importlib.import_module(f"coslate.{name}") for name in inner)]
    now = "\n\n".join(part for module in modules for part in describe(module)) + "\n"
    if os.environ.get("COSLATE_UPDATE_SURFACE"):
        REPORT.write_text(now, "utf-8")
    changes = list(difflib.unified_diff(REPORT.read_text("utf-8").splitlines(), now.splitlines(), lineterm=""))
    assert not changes, "\n".join([ADVICE, *changes])

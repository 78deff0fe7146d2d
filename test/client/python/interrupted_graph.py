"""Runs a graph until it asks a person, or with "crash" until the middle of its next step, and waits to be killed.

With "resume" it finishes the graph.
"""

import asyncio
import operator
import sys
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from coslate.langgraph import CoslateSaver

mode = sys.argv[1]


class State(TypedDict):
    done: Annotated[list, operator.add]


def wait_to_be_killed(message):
    print(message, flush=True)
    sys.stdin.read()


builder = StateGraph(State).add_edge(START, "draft")
builder.add_sequence(
    [
        ("draft", lambda _: {"done": [f"drafted in {mode}"]}),
        ("review", lambda _: {"done": [f"{interrupt('Send it?')} in {mode}"]}),
        ("send", lambda _: wait_to_be_killed("sending") if mode == "crash" else {"done": [f"sent in {mode}"]}),
    ]
)
graph = builder.compile(checkpointer=CoslateSaver())
config = {"configurable": {"thread_id": sys.argv[2]}}
if mode == "resume":
    wait_to_be_killed(", ".join(asyncio.run(graph.ainvoke(None, config))["done"]))
else:
    state = graph.invoke({"done": []} if mode == "begin" else Command(resume="approved"), config, durability="sync")
    wait_to_be_killed(state["__interrupt__"][0].value)

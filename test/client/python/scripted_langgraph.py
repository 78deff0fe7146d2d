"""A chat model that follows a script, and keeps the prompts that it was given."""

import uuid
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field


def call(tool, /, **args):
    return {"name": tool, "args": args, "id": f"call_{uuid.uuid4().hex}"}


class Model(BaseChatModel):
    """By the end of the first user message, the steps of an agent: a call, several, or a function that gives them."""

    scripts: Any = Field(default_factory=dict)
    prompts: Any = Field(default_factory=list)
    bound: Any = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_options):
        self.bound[:] = tools
        return self

    def _generate(self, messages, *_args, **_options):
        self.prompts.append(messages)
        task = next(message.text for message in messages if message.type == "human")
        steps = next((steps for name, steps in self.scripts.items() if task.endswith(name)), [])
        step = steps.pop(0) if steps else None
        calls = step() if callable(step) else step
        calls = [calls] if isinstance(calls, dict) else calls
        reply = AIMessage("", tool_calls=calls) if calls else AIMessage("Done.")
        return ChatResult(generations=[ChatGeneration(message=reply)])

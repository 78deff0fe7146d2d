import asyncio
from collections.abc import Callable

from google.adk.agents import BaseAgent
from google.adk.events import Event, EventActions
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.genai import types


def call(tool, /, **args):
    return types.Part(function_call=types.FunctionCall(name=tool, args=args))


class Model(BaseLlm):
    """Gives its answers in order and then "Noted.", and keeps each prompt as text."""

    model: str = "scripted"
    answers: list = []  # noqa: RUF012 - Pydantic copies it
    prompts: list = []  # noqa: RUF012

    async def generate_content_async(self, llm_request, stream=False):
        contents = [content.model_dump(exclude_none=True) for content in llm_request.contents]
        self.prompts.append(f"{llm_request.config.system_instruction}\n{contents}")
        answer = self.answers.pop(0) if self.answers else "Noted."
        parts = [types.Part(text=answer)] if isinstance(answer, str) else answer
        yield LlmResponse(content=types.Content(role="model", parts=parts))


class Custom(BaseAgent):
    """A custom agent. Its one event carries what `work` gives."""

    work: Callable

    async def _run_async_impl(self, ctx):
        actions = EventActions(state_delta=await self.work(ctx.session.state) or {})
        yield Event(author=self.name, branch=ctx.branch, invocation_id=ctx.invocation_id, actions=actions)


class Meeting:
    """Lets nobody go on until all have come, so that all have read before any writes."""

    def __init__(self, size):
        self.missing = size
        self.complete = asyncio.Event()

    async def __call__(self):
        self.missing -= 1
        if self.missing == 0:
            self.complete.set()
        await self.complete.wait()


class Chat:
    """One session of one service."""

    def __init__(self, service, app, user="ada@example.com", session="s1"):
        self.service = service
        self.ids = {"app_name": app, "user_id": user, "session_id": session}

    async def create(self, state=None):
        return await self.service.create_session(**self.ids, state=state)

    async def get(self, config=None):
        return await self.service.get_session(**self.ids, config=config)

    async def state(self):
        return dict((await self.get()).state)

    async def run(self, agent, text="Go.", **options):
        root = {"agent" if isinstance(agent, BaseAgent) else "node": agent}
        runner = Runner(app_name=self.ids["app_name"], session_service=self.service, **root, **options)
        message = types.Content(role="user", parts=[types.Part(text=text)])
        events = runner.run_async(user_id=self.ids["user_id"], session_id=self.ids["session_id"], new_message=message)
        return [event async for event in events]

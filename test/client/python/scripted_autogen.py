import itertools
import json

from autogen_core import FunctionCall
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage

ids = itertools.count()
NOTHING = RequestUsage(0, 0)


def call(tool, /, **arguments):
    return FunctionCall(id=f"call_{next(ids)}", name=tool, arguments=json.dumps(arguments))


class Model(ChatCompletionClient):
    """Gives its answers in order and then "Noted.", and keeps each prompt as text."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.prompts = []

    async def create(self, messages, **_options):
        self.prompts.append("\n".join(str(message.content) for message in messages))
        answer = self.answers.pop(0) if self.answers else "Noted."
        return CreateResult(content=answer, finish_reason="stop", usage=NOTHING, cached=False)

    async def create_stream(self, messages, **options):
        yield await self.create(messages, **options)

    @property
    def model_info(self):
        return {"vision": True, "function_calling": True, "json_output": False, "family": "unknown"}

    capabilities = model_info

    async def close(self):
        self.answers.clear()

    def actual_usage(self):
        return NOTHING

    total_usage = actual_usage

    def count_tokens(self, messages, **_options):
        return len(messages)

    remaining_tokens = count_tokens

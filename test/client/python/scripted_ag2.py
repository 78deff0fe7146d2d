"""A model behind classic AutoGen's own OpenAI client, with no socket."""

import itertools
import json
import logging

import httpx
from autogen import LLMConfig

ids = itertools.count()
# The framework narrates each chat on the standard output, where the examples of the manual print their results.
logging.getLogger("ag2.event.processor").disabled = True


def call(tool, /, **arguments):
    return {
        "id": f"call_{next(ids)}",
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps(arguments)},
    }


class _Http(httpx.Client):
    def __deepcopy__(self, _memo):
        return self


class Script:
    """Gives its answers in order and then its `default`. An answer is a text or a list of calls, or makes one."""

    def __init__(self, *answers, default="Noted."):
        self.answers = list(answers)
        self.default = default
        self.requests = []
        http = _Http(transport=httpx.MockTransport(self._answer))
        self.config = LLMConfig(
            {"model": "gpt-4o", "api_key": "sk-none", "base_url": "http://127.0.0.1:9/v1", "http_client": http}
        )

    @property
    def prompts(self):
        return [json.dumps(request["messages"], ensure_ascii=False) for request in self.requests]

    def _answer(self, request):
        self.requests.append(json.loads(request.content))
        if fault := _fault(self.requests[-1]["messages"]):
            return httpx.Response(400, json={"error": {"message": fault}})
        answer = self.answers.pop(0) if self.answers else self.default
        answer = answer() if callable(answer) else answer
        said = {"content": answer} if isinstance(answer, str) else {"content": None, "tool_calls": answer}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **said}}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        reply = {"id": "r", "object": "chat.completion", "created": 0, "model": "gpt-4o", "usage": usage}
        return httpx.Response(200, json={**reply, "choices": [choice]})


def _fault(messages):
    """As a provider does, this refuses a call that its result does not follow, and a result with no call."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "A result has no call."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [one["id"] for one in message.get("tool_calls") or ()]
    return "A call has no result." if waiting else None


def Model():
    """What the manual's examples pass as `llm_config`."""
    return Script().config

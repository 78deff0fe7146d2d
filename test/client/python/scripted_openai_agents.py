import json

from agents import set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

# Traces would go to OpenAI.
set_tracing_disabled(True)


def call(tool, id, /, **arguments):
    return function_call(tool, json.dumps(arguments), call_id=id)


class Model(ScriptedModel):
    """Gives its answers in order and then "Noted."."""

    def __init__(self, *answers):
        steps = [*answers, *["Noted."] * 10]
        super().__init__(
            [assistant_message(step, item_id=f"m{at}")] if isinstance(step, str) else step
            for at, step in enumerate(steps)
        )

    @property
    def prompts(self):
        return [json.dumps(made.input) for made in self.calls]

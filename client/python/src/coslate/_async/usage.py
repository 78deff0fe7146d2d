"""What members have spent on their models."""

from .._json import FrozenDict
from ..records import Spending, UsageReport, _parse
from .link import _Linked


class AsyncUsage(_Linked):
    """Tokens, cost and errors, summed for each member. Every member sees all the sums."""

    async def get(self) -> UsageReport:
        """The sums of each member, and of the workspace."""
        found = await self._call("usage.get")
        members = FrozenDict({name: _parse(Spending, sums) for name, sums in found["members"].items()})
        return UsageReport(_parse(Spending, found["total"]), members)

    async def record(
        self, *, input_tokens: int = 0, output_tokens: int = 0, cost: float = 0, errors: int = 0
    ) -> Spending:
        """Adds to your own sums, and gives them."""
        tokens = {"inputTokens": input_tokens, "outputTokens": output_tokens}
        return _parse(Spending, (await self._call("usage.record", **tokens, cost=cost, errors=errors))["usage"])

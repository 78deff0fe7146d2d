import time

import httpx
import pytest

from coslate import ClaimHeldError, Client
from world import operation_of


def test_a_claim_that_was_granted_late_is_held_and_renewed(server, tokens, human):
    class SlowToArrive(httpx.HTTPTransport):
        def handle_request(self, request):
            if operation_of(request) == "claim.take":
                time.sleep(1.5)
            return super().handle_request(request)

    with (
        httpx.Client(transport=SlowToArrive()) as http,
        Client(server.url, tokens["writer"], http=http).claim("tides", ttl=1.5) as claim,
    ):
        assert claim.held
        with pytest.raises(ClaimHeldError), human.claim("tides", wait=2):
            pytest.fail("the claim ran out")

"""The client obeys a rate limit, whether it is the server's or a proxy's."""

import httpx
import pytest

from coslate import Client, UnavailableError
from coslate._sync import link

TOKEN = f"cos_{'0' * 48}_job"
LIMITED = {"code": "unavailable", "detail": "Wait.", "retryable": True, "details": {"retryAfterMs": 2500}}


def ours():
    return httpx.Response(503, json=LIMITED, headers={"content-type": "application/problem+json", "retry-after": "3"})


def proxys():
    return httpx.Response(429, text="Slow down.", headers={"retry-after": "3"})


def client(answers, keys, **options):
    def answer(request):
        keys.append(request.headers["idempotency-key"])
        return answers.pop(0)

    return Client("http://127.0.0.1:1", TOKEN, http=httpx.Client(transport=httpx.MockTransport(answer)), **options)


@pytest.mark.parametrize("refusal", [ours, proxys])
def test_it_waits_as_long_as_it_is_told_and_sends_the_same_request(refusal, monkeypatch):
    waits, keys = [], []
    monkeypatch.setattr(link, "sleep", waits.append)
    assert client([refusal(), httpx.Response(200, json={"revision": 7})], keys).revision() == 7
    assert [3 <= wait < 4 for wait in waits] == [True]
    assert keys[0] == keys[1]


def test_it_gives_up_at_once_if_the_wait_is_longer_than_it_may_retry(monkeypatch):
    waits, keys = [], []
    monkeypatch.setattr(link, "sleep", waits.append)
    with pytest.raises(UnavailableError) as raised:
        client([ours()], keys, retry_for=2).revision()
    assert (raised.value.details["retryAfterMs"], waits) == (2500, [])

import importlib.metadata

import pytest

from coslate import UnsupportedFrameworkError
from coslate.adk import _release
from world import ROOT


@pytest.mark.parametrize("found", ["1.11.0", "2.1.0", "2.10.3", "2.18.0", "2.110.0", "3.0.0"])
def test_a_release_of_adk_outside_the_declared_range_is_refused(monkeypatch, found):
    monkeypatch.setattr(importlib.metadata, "version", lambda _name: found)
    with pytest.raises(UnsupportedFrameworkError, match=f"found {found}. Run: pip install"):
        importlib.reload(_release)


def test_the_extra_installs_what_the_import_accepts(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", lambda _name: "0")
    with pytest.raises(ImportError) as refusal:
        importlib.reload(_release)
    assert f'adk = ["{refusal.value.details["needed"]}"]' in (ROOT / "client/python/pyproject.toml").read_text()

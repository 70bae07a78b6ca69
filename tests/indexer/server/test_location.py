"""Only the choice of address is tested: nothing is contacted."""

import pytest

from indexer.server.location import Location
from stc_core.errors import StcError

ELSEWHERE = Location("https://search.invalid", "stc", "0a", "0b", 1, {}, None)


def test_a_manifest_cannot_direct_credentials_to_its_own_address(monkeypatch):
    assert ELSEWHERE.options(None).url == ELSEWHERE.url
    monkeypatch.setenv("STC_SERVER_API_KEY", "id:key")
    with pytest.raises(StcError, match="STC_SERVER_URL"):
        ELSEWHERE.options(None)
    monkeypatch.setenv("STC_SERVER_URL", ELSEWHERE.url)
    assert ELSEWHERE.options(None).api_key == "id:key"

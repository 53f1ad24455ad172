import contextlib

import pytest

from tests.github.hub import Hub


@pytest.fixture
def new_hub(tmp_path_factory, monkeypatch, _isolated):
    """Starts a server, and points the environment at it until the next is started."""
    hubs = []

    def start():
        hubs.append(stack.enter_context(Hub(tmp_path_factory.mktemp("hub"))))
        for name, value in (hubs[-1].env | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        return hubs[-1]

    with contextlib.ExitStack() as stack:
        yield start
    assert [violation for hub in hubs for violation in hub.violations] == []


@pytest.fixture
def hub(new_hub):
    """A stand-in for GitHub on loopback. The test fails if the bot oversteps, even where the server refused."""
    return new_hub()

import pytest

from tests.github.hub import Hub


@pytest.fixture
def hub(tmp_path, monkeypatch, _isolated):
    """A stand-in for GitHub on loopback. The test fails if the bot oversteps, even where the server refused."""
    with Hub(tmp_path / "hub") as running:
        for name, value in (running.env | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        yield running
    assert running.violations == []

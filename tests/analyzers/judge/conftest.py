import pytest

from support.model_server import ModelServer


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ModelServer(lambda request: '{"findings": [], "suspect": null}') as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield server

import pytest

from agenttrace import llm

from support.model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    """A scripted model server that litellm is pointed at. Tests set its `script`."""
    monkeypatch.setattr(llm, "FIRST_WAIT_SECONDS", 0.001)
    with ModelServer() as running:
        for name, value in running.environment().items():
            monkeypatch.setenv(name, value)
        yield running

"""Keeps every test offline and away from the user's own settings and store."""

import os

import pytest

# Set on import, so that test modules which import a framework are covered too.
os.environ.update(
    AGENTTRACE_DEBUG="1",
    AWS_EC2_METADATA_DISABLED="true",
    DO_NOT_TRACK="true",
    LANGSMITH_TRACING="false",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    NO_GCE_CHECK="true",
)
for name in [name for name in os.environ if name.startswith(("OTEL_", "AGENTTRACE_STORE"))]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

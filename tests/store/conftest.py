import secrets

import pytest

from agenttrace.store import open_store

from support.s3 import BUCKET, s3_server


@pytest.fixture(scope="session")
def s3_variables(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def s3_location(s3_variables, monkeypatch):
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/team/{secrets.token_hex(4)}"


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    return str(tmp_path / "store") if request.param == "disk" else request.getfixturevalue("s3_location")


@pytest.fixture
def store(location):
    return open_store(location, create=True)

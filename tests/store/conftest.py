import pytest

from agenttrace.store import open_store

from support.s3 import use_s3


@pytest.fixture
def s3_location(request):
    return use_s3(request)


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    return str(tmp_path / "store") if request.param == "disk" else request.getfixturevalue("s3_location")


@pytest.fixture
def store(location):
    return open_store(location, create=True)

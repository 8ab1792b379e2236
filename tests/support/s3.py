"""A real S3 server on loopback: SeaweedFS, with credentials of the tests' own."""

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from pyarrow import fs

from support.collectors import wait_until

BUCKET = "traces"
_ACCESS_KEY, _SECRET_KEY, _REGION = "test-access", "test-secret", "us-east-1"
_PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
_VARIABLES = pytest.StashKey()


def use_s3(request):
    """Points this test at the session's server, which is slow to start, and gives a new place on it."""
    config, monkeypatch = request.config, request.getfixturevalue("monkeypatch")
    if _VARIABLES not in config.stash:
        stack, folder = ExitStack(), request.getfixturevalue("tmp_path_factory").mktemp("s3")
        config.add_cleanup(stack.close)
        config.stash[_VARIABLES] = stack.enter_context(s3_server(folder))
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    for name, value in config.stash[_VARIABLES].items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/team/{secrets.token_hex(4)}"


@contextmanager
def s3_server(folder):
    """Gives the environment variables that point a store at it."""
    if shutil.which("weed") is None:
        pytest.skip("SeaweedFS (`weed`) is not on PATH")
    with ExitStack() as stack:
        ports = {
            flag: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for flag in _PORTS
        }
    credentials = [{"accessKey": _ACCESS_KEY, "secretKey": _SECRET_KEY}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = """
        -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.raftHashicorp
        -master.electionTimeout=1s -master.volumeSizeLimitMB=64 -volume.max=30 -volume.minFreeSpace=0
        -filer.localSocket=filer.sock -s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0
    """
    command = ["weed", "server", *options.split(), *(f"{flag}={port}" for flag, port in ports.items())]
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"

    def make_bucket():
        assert server.poll() is None, (folder / "log").read_text()
        try:
            socket.create_connection(("127.0.0.1", ports["-s3.port"])).close()
            client = fs.S3FileSystem(
                access_key=_ACCESS_KEY,
                secret_key=_SECRET_KEY,
                region=_REGION,
                endpoint_override=endpoint,
                allow_bucket_creation=True,
            )
            client.create_dir(BUCKET)
            with client.open_output_stream(f"{BUCKET}/ready") as stream:
                stream.write(b"ready")
        except OSError:
            return False
        return True

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(make_bucket)
            yield {
                "AWS_ACCESS_KEY_ID": _ACCESS_KEY,
                "AWS_SECRET_ACCESS_KEY": _SECRET_KEY,
                "AWS_REGION": _REGION,
                "AWS_ENDPOINT_URL_S3": endpoint,
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            server.kill()

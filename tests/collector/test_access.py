"""Who can write spans and read pages."""

import base64
import socket
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from starlette.responses import HTMLResponse

from agenttrace.cli import main
from agenttrace.collector import Listen
from agenttrace.model.errors import AgentTraceError

from support.browser import chromium  # noqa: F401
from support.collectors import Serve, call, post, wait_until
from support.requests import span, traces_request

PAGE = HTMLResponse("<p>private</p>")
REQUEST = traces_request(span(1))


def basic(password):
    return {"authorization": f"Basic {base64.b64encode(f'anyone:{password}'.encode()).decode()}"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:4318"}, 200),
        ({"host": "[::1]:4318"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "rebound.example:4318"}, 403),
        ({"host": "localhost.example"}, 403),
        ({"host": "["}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
    ],
)
def test_other_hosts_and_origins_are_refused(start, headers, status):
    collector = start(PAGE)
    assert post(collector.endpoint, REQUEST, headers=headers).status == status
    assert call(collector.endpoint, "/", headers=headers).status == status
    assert bool(collector.store.days()) == (status == 200)


def test_a_token_guards_everything_but_health(start):
    collector = start(PAGE, token="t0ken")
    for headers, writing, reading in [
        ({}, 401, 401),
        ({"authorization": "Bearer wrong"}, 401, 401),
        ({"authorization": "Bearer t0kén"}, 401, 401),
        ({"authorization": "Basic é="}, 401, 401),
        (basic("wrong"), 401, 401),
        (basic("t0ken"), 401, 200),
        ({"authorization": "Bearer t0ken", "origin": "https://elsewhere.example"}, 403, 403),
        ({"authorization": "bearer t0ken", "host": "collector.internal"}, 200, 200),
    ]:
        assert post(collector.endpoint, REQUEST, headers=headers).status == writing
        assert call(collector.endpoint, "/", headers=headers).status == reading
        assert bool(collector.store.days()) == (writing == 200)
    assert call(collector.endpoint, "/healthz").status == 200
    assert call(collector.endpoint, "/", b"", {"authorization": "Bearer t0ken"}).status == 404


def test_a_browser_signs_in_and_a_page_elsewhere_can_neither_write_nor_read(start, chromium):  # noqa: F811
    guarded, unguarded, elsewhere = start(PAGE, token="t0ken"), start(PAGE), start(PAGE)
    page = chromium.new_page(http_credentials={"username": "me", "password": "t0ken"})
    page.goto(guarded.endpoint)
    assert page.inner_text("p") == "private"
    attempt = """async ([target, bytes]) => {
        const send = (mode) => fetch(`${target}/v1/traces`, {
            method: "POST", mode, credentials: "include", body: new Uint8Array(bytes),
            headers: {"content-type": "application/x-protobuf"},
        });
        await Promise.allSettled([send("cors"), send("no-cors")]);
        return fetch(target, {credentials: "include"}).then((answer) => answer.text(), () => "refused");
    }"""
    body = list(REQUEST.SerializeToString())
    page.goto(elsewhere.endpoint)
    for target in (guarded, unguarded):
        assert page.evaluate(attempt, [target.endpoint, body]) == "refused"
    assert unguarded.store.days() == []
    assert "private" in page.evaluate(attempt, [elsewhere.endpoint, body])
    assert elsewhere.store.days() != []


def test_any_address_is_allowed_with_a_token():
    assert Listen("::", token="t0ken").url(1) == "http://[::]:1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--host", "", "--token", ""], "needs a token"),
        (["--token", "two words"], "no spaces"),
        (["--tls-cert", "empty"], "both --tls-cert and --tls-key"),
        (["--tls-cert", "empty", "--tls-key", "empty"], "not a PEM certificate"),
        (["--redact", "names"], "choose from email"),
    ],
)
def test_unsafe_or_unusable_options_stop_it_before_it_starts(options, message):
    Path("empty").touch()
    result = CliRunner().invoke(main, ["serve", "--port", "0", "--grpc-port", "0", *options])
    assert (result.exit_code, Path(".agenttrace").exists()) == (2, False)
    assert message in result.stderr


@pytest.mark.parametrize("option", ["port", "grpc_port"])
def test_a_port_in_use_is_a_clear_error(start, option):
    with (
        socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken,
        pytest.raises(AgentTraceError, match=f"cannot listen on 127.0.0.1.*--{option.replace('_', '-')}"),
    ):
        start(**{option: taken.getsockname()[1]})


def test_serve_is_on_loopback_and_draws_pages_in_a_process_that_ingest_does_not_need():
    with Serve("store") as serve:
        process = psutil.Process(serve.process.pid)
        listening = {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
        assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
        assert b"<html" in call(serve.endpoint, "/").body
        [drawing] = [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]
        drawing.suspend()
        assert post(serve.endpoint, REQUEST).status == 200
        drawing.kill()
        assert [call(serve.endpoint, "/").status for _ in range(2)] == [503, 200]
        children = process.children()
        serve.kill()
    wait_until(lambda: all(map(has_ended, children)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_pages_can_be_switched_off():
    with Serve("store", "--no-pages", "--no-grpc") as serve:
        assert call(serve.endpoint, "/").status == 404

"""The collector's pages, served over loopback from a real store."""

import json
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from agenttrace.otlp import trace_request_from_json
from agenttrace.reports import live
from agenttrace.settings import Settings
from agenttrace.store import open_store

from support.incidents import ferry, healthy_ferry
from support.traces import EPOCH, otlp_json


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store", create=True)


@pytest.fixture
def url(store):
    server = uvicorn.Server(uvicorn.Config(live.pages_app(store.location, Settings()), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


def record(store, *traces):
    spans = [span for trace in traces for span in trace.spans]
    store.write(trace_request_from_json(json.dumps(otlp_json(spans)).encode()))


def test_a_new_run_is_one_click_from_the_front_page(visit, store, url):
    page = visit(url=url)
    expect(page.locator(".lede")).to_contain_text("No run has arrived yet")
    lossy = ferry(start=EPOCH + 60)
    record(store, healthy_ferry(), lossy)
    page.reload()
    assert page.locator("tbody .badge").all_inner_texts() == ["alarm", "no alarm"]
    with page.expect_navigation():
        page.get_by_role("link", name=lossy.id[:12]).click()
    expect(page.locator(".finding").first).to_contain_text("handoff-loss")
    page.goto(f"{url}runs/last?expect=17:30")
    expect(page.locator(".exchange")).to_contain_text("lost by scout")
    with page.expect_navigation():
        page.get_by_role("link", name="All runs").click()
    expect(page.locator("h1")).to_have_text("Newest runs")


def test_paging_back_shows_every_run_once(visit, store, url, monkeypatch):
    monkeypatch.setattr(live, "TRACES_PER_PAGE", 3)
    traces = [healthy_ferry(start=EPOCH + hours * 3600) for hours in (0, 1, 30, 100, 101, 200, 300)]
    record(store, *traces)
    page = visit(url=url)
    pages = [page.locator("tbody code").all_inner_texts()]
    while (older := page.get_by_role("link", name="Older runs")).count():
        with page.expect_navigation():
            older.click()
        pages.append(page.locator("tbody code").all_inner_texts())
    ids = [trace.id[:12] for trace in reversed(traces)]
    assert pages == [ids[:3], ids[3:6], ids[6:]]


def test_bad_addresses_get_a_plain_refusal(visit, url):
    client = visit(url=url).request
    missing = client.get(f"{url}runs/%3Cimg%20src=x%3E")
    assert missing.status == 404
    assert "No run has an id that starts with &lt;img src=x&gt;" in missing.text()
    assert missing.headers["content-security-policy"] == "frame-ancestors 'none'"
    assert [client.get(f"{url}?before={bad}").status for bad in ("soon", "-1", "9" * 30)] == [400] * 3

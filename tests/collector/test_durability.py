"""Success comes only after fsync, and trouble is answered so that exporters try again."""

import resource
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub

from agenttrace.collector import server
from agenttrace.store import open_store

from support.collectors import Serve, call, post, wait_until
from support.requests import span, trace_id, traces_request


def files():
    return list(Path("store").glob("spans/*/*.parquet"))


def test_requests_wait_for_fsync_and_those_that_wait_together_share_it(collector, disk):
    disk.released.clear()
    with ThreadPoolExecutor(6) as clients:
        answers = [clients.submit(post, collector.endpoint, traces_request(span(1)))]
        assert disk.reached.wait(120)
        answers += [clients.submit(post, collector.endpoint, traces_request(span(n))) for n in range(2, 7)]
        wait_until(lambda: len(collector._intake._waiting) == 5)
        assert call(collector.endpoint, "/healthz").status == 200
        assert (wait(answers, timeout=0.1).done, files()) == (set(), [])
        disk.released.set()
        assert [answer.result().status for answer in answers] == [200] * 6
    assert (len(files()), len(collector.store.find(""))) == (2, 6)


def test_pressure_is_answered_with_retry_after_on_both_transports(start, disk):
    collector = start(max_request_bytes=2000, grpc_port=0)
    requests = [traces_request(span(n, attributes={"text": "x" * 1700})) for n in range(1, 7)]
    disk.released.clear()
    with ThreadPoolExecutor(5) as clients, grpc.insecure_channel(collector.grpc_endpoint[7:]) as channel:
        held = [clients.submit(post, collector.endpoint, requests[0])]
        assert disk.reached.wait(120)
        held += [clients.submit(post, collector.endpoint, request) for request in requests[1:5]]
        wait_until(lambda: len(collector._intake._waiting) == 4)
        refused = post(collector.endpoint, requests[5])
        with pytest.raises(grpc.RpcError) as error:
            TraceServiceStub(channel).Export(requests[5])
        disk.released.set()
        assert [answer.result().status for answer in held] == [200] * 5
    assert (refused.status, refused.headers["retry-after"]) == (503, "1")
    assert error.value.code() == grpc.StatusCode.UNAVAILABLE
    details = Status.FromString(dict(error.value.trailing_metadata())["grpc-status-details-bin"]).details
    assert RetryInfo.FromString(details[0].value).retry_delay.seconds == 1
    assert trace_id(6) not in collector.store.find("")
    assert post(collector.endpoint, requests[5]).status == 200


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_is_answered_with_503_until_there_is_room():
    request = traces_request(span(1))
    with Serve("store") as serve:
        usual = resource.prlimit(serve.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(serve.process.pid, resource.RLIMIT_FSIZE, (100, usual[1]))
        refused = post(serve.endpoint, request)
        assert (refused.status, refused.headers["retry-after"]) == (503, "1")
        assert call(serve.endpoint, "/healthz").status == 503
        assert list(Path("store").glob("spans/*/*")) == []
        resource.prlimit(serve.process.pid, resource.RLIMIT_FSIZE, usual)
        assert post(serve.endpoint, request).status == call(serve.endpoint, "/healthz").status == 200
        serve.process.send_signal(signal.SIGTERM)
        assert "File too large" in serve.process.communicate()[1]
        assert serve.process.returncode == 0
    assert open_store("store").find("") == [trace_id(1)]


def test_stopping_finishes_the_requests_under_way(disk):
    collector = server.private_collector("store").__enter__()
    disk.released.clear()
    with ThreadPoolExecutor(2) as threads:
        answer = threads.submit(post, collector.endpoint, traces_request(span(1)))
        assert disk.reached.wait(120)
        stopped = threads.submit(collector.__exit__)
        assert not wait([stopped], timeout=0.3).done
        disk.released.set()
    assert (answer.result().status, collector.running) == (200, False)


def test_small_files_are_merged_unasked(start, monkeypatch):
    monkeypatch.setattr(server, "COMPACT_SECONDS", 0.02)
    collector = start()
    for number in range(1, 9):
        post(collector.endpoint, traces_request(span(number)))
    wait_until(lambda: len(files()) == 1)
    assert len(collector.store.find("")) == 8

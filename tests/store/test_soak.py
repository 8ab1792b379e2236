"""Real collector processes under load, killed at any moment, with a ledger of what they acknowledged."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from agenttrace.store import open_store, parquet
from agenttrace.store.backends import backend_for
from agenttrace.store.layout import SPANS, list_parts

from support.collectors import Load, Serve


def test_every_acknowledged_span_survives_repeated_kills():
    rng, endpoints = random.Random(0), [None]
    with Load(endpoints, clients=6) as load:
        for _ in range(5):
            with Serve("store", "--no-grpc", eager=True) as serve:
                endpoints[0] = serve.endpoint
                load.wait_for_more(rng.randint(10, 30))
                time.sleep(rng.random() / 50)
                endpoints[0] = None
                assert serve.kill() == ""
            load.check(open_store("store"))


def test_collectors_mergers_and_readers_share_a_store_through_kills(store):
    done = threading.Event()

    def keep_reading():
        reader, checks = open_store(store.location), 0
        while not done.wait(0.2):
            load.check(reader)
            checks += 1
        return checks

    with ExitStack() as stack:

        def start():
            return stack.enter_context(Serve(store.location, "--no-grpc", eager=True))

        collectors = [start(), start()]
        endpoints = [collector.endpoint for collector in collectors]
        reading = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(done.set)
        with Load(endpoints, clients=2) as load:
            checks = reading.submit(keep_reading)
            for victim in (0, 1, 0):
                load.wait_for_more(15)
                endpoints[victim] = None
                assert collectors[victim].kill() == ""
                collectors[victim] = start()
                endpoints[victim] = collectors[victim].endpoint
            load.wait_for_more(15)
    assert checks.result() > 0
    backend = backend_for(store.location)
    assert max(part.generation for part in list_parts(backend, SPANS)) > 1
    store.compact(everything=True)
    load.check(store)
    rows = sum(
        parquet.scan(backend, SPANS, None, lambda reader: len(reader.read(reader.groups, ["trace_id"])))
    )
    assert rows == sum(store.index()["spans"].to_pylist())

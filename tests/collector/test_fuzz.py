"""Whatever bytes arrive, they are refused or else stored in a form that reads back."""

import gzip
import json
import os
import random
import zlib
from pathlib import Path

import pytest

from agenttrace.collector.decoding import LOGS, TRACES, Payload, decode
from agenttrace.collector.refusals import Refusal
from agenttrace.redaction import PERSONAL_KINDS, Redactor
from agenttrace.store import open_store

from support.requests import everything, span, traces_request

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
SAMPLES = Path(__file__).parents[1] / "store" / "format-1"
REDACTORS = [Redactor(), Redactor(PERSONAL_KINDS), Redactor(content=False)]
ODD_VALUES = [
    *(
        None,
        True,
        -1,
        2**63,
        2**64,
        10**400,
        1e400,
        0.5,
        float("nan"),
        "",
        "NaN",
        "1e999",
        "0x1",
        "é",
        "\ud800",
    ),
    *("0" * 32, "sk-" + "a1" * 20, '{"password": "\\ud800 a@b.co"}', "session.id", "metadata", "password"),
    *(
        [],
        {},
        [[]],
        [None],
        [{}],
        {"": None},
        {"values": [{}]},
        {"bytesValue": "=é"},
        {"doubleValue": "-Infinity"},
    ),
]


def mutated_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, length = rng.randrange(len(data)), rng.choice([1, 1, 1, 4])
        data[at : at + length] = rng.randbytes(rng.choice([length, length, 0, 3]))
    return bytes(data)


def mutated_json(rng, text):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    document = json.loads(text)
    for node, key in rng.sample(list(places(document)), rng.randint(1, 2)):
        node[key] = rng.choice(ODD_VALUES)
    return json.dumps(document).encode()


def accepted(payloads):
    """Stores what is not refused, reads all of it back, and returns how many payloads that was."""
    store, batches = open_store("store", create=True), []
    for number, payload in enumerate(payloads):
        try:
            batches.append(decode(payload, REDACTORS[number % len(REDACTORS)], 2**20))
            payload.service.answer(batches[-1]).SerializeToString()
        except Refusal as refusal:
            assert refusal.reason.http_status == 400
    store.commit(batches)
    store.compact(everything=True)
    assert len(everything(store).spans) == sum(store.index(key="session.id")["spans"].to_pylist())
    return len(batches)


@pytest.mark.filterwarnings("ignore::FutureWarning:google.protobuf")
def test_mutated_requests():
    rng = random.Random(0)
    samples = [(TRACES, (SAMPLES / "traces.json").read_bytes()), (LOGS, (SAMPLES / "logs.json").read_bytes())]
    binary = {service: service.from_json(text).SerializeToString() for service, text in samples}

    def payload():
        service, text = rng.choice(samples)
        return rng.choice(
            [
                lambda: Payload(service, mutated_bytes(rng, binary[service])),
                lambda: Payload(service, mutated_bytes(rng, text), is_json=True),
                lambda: Payload(service, mutated_json(rng, text), is_json=True),
                lambda: Payload(
                    service, mutated_bytes(rng, gzip.compress(binary[service], mtime=0)), encoding="gzip"
                ),
                lambda: Payload(
                    service, mutated_bytes(rng, zlib.compress(binary[service])), encoding="deflate"
                ),
            ]
        )()

    assert ROUNDS / 20 < accepted(payload() for _ in range(ROUNDS)) < ROUNDS / 2


@pytest.mark.parametrize("is_json", [False, True])
def test_deep_nesting(is_json):
    def nested(depth):
        if is_json:
            deep = '{"arrayValue": {"values": [' * depth + '{"bytesValue": ""}' + "]}}" * depth
            own = f'"traceId": "{depth:032x}", "spanId": "{1:016x}", "attributes": [{{"value": {deep}}}]'
            return f'{{"resourceSpans": [{{"scopeSpans": [{{"spans": [{{{own}}}]}}]}}]}}'.encode()
        request = traces_request(span(depth))
        slot = request.resource_spans[0].scope_spans[0].spans[0].attributes.add().value
        for _ in range(depth):
            slot = slot.array_value.values.add()
        slot.bytes_value = b""
        return request.SerializeToString()

    depths = [*range(40, 55), 400, 5000]
    assert 0 < accepted(Payload(TRACES, nested(depth), is_json) for depth in depths) < len(depths) - 2


@pytest.mark.parametrize(
    "field",
    [f'"attributes": [{{"value": {{"doubleValue": {10**400}}}}}]', '"kind": Infinity'],
    ids=["double", "enum"],
)
def test_a_number_that_overflows_is_bad_data(field):
    body = f'{{"resourceSpans": [{{"scopeSpans": [{{"spans": [{{{field}}}]}}]}}]}}'.encode()
    assert accepted([Payload(TRACES, body, is_json=True)]) == 0

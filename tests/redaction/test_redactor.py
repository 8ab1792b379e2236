import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.model.errors import AgentTraceError
from agenttrace.redaction import PERSONAL_KINDS, Redactor, redact_request
from agenttrace.redaction.shapes import PLACEHOLDER, SHAPES

from support.requests import span, traces_request

EVERYTHING = Redactor(PERSONAL_KINDS, key="k")
# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4" * 5
PEM = "-----BEGIN {0}-----\n{1}\n{1}\nQQ==\n-----END {0}-----".format("RSA PRIVATE" + " KEY", RANDOM)
SECRETS = [
    *(
        prefix + RANDOM
        for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza", "sk_live_")
    ),
    "AKIA" + "A1B2C3D4E5F6G7H8",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    PEM,
]
PERSONAL = [
    "ann.lee+x@mail.example.co.uk",
    "+44 20 7946 0958",
    "(415) 555-0132",
    "415-555-0132",
    "4111 1111 1111 1111",
    "378282246310005",
]
IN_CONTEXT = [
    ("Authorization: Bearer {}", "abc.def-123"),
    ("-H 'authorization: Basic {}'", "dXNlcjpwYXNz"),
    ("use Bearer {} now", RANDOM),
    ("postgres://app:{}@db:5432/x", "s3cr@t"),
    ("https://x.test/a?api_key={}&page=2", "0123456789abcdef"),
    ("AWS_SECRET_ACCESS_KEY={}\n", "wJalr/K7MDENG+bPxRfiCY"),
    ("GITHUB_TOKEN={}", RANDOM),
    ("{{'password': '{}'}}", "correct horse"),
    ('{{"headers": {{"x-api-key": "{}"}}}}', "letters"),
    ('{{"Authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
    ('{{"headers": [["authorization", "Token {}"]]}}', "0123456789"),
    ("[(b'authorization', b'Basic {}')]", "dXNlcjpwYXNz"),
    ('{{"Cookie": "{}"}}', f"theme=dark; sid={RANDOM}"),
    ("Cookie: {}\n", f"theme=dark; sid={RANDOM}"),
    ("curl -u admin:{} https://x.test", "hunter2!"),
    ("Server=db;Uid=app;Pwd={};", "hunter2"),
    *(
        (template, RANDOM)
        for template in (
            "Authorization: ApiKey {}",
            "authorization: basic {}",
            "AZURE_OPENAI_KEY={}",
            "https://x.test/a?key={}&q=1",
            "deploy --api-key {} now",
            '["deploy", "--api-key", "{}"]',
            '{{"name": "X-Api-Key", "value": "{}"}}',
            "[(b'x-api-key', b'{}')]",
            "My API key is {}.",
            "<password>{}</password>",
            "**API key:** `{}`",
            "os.environ['X_API_KEY'] = '{}'",
            "api_key: str = '{}'",
            "api_key=SecretStr('{}')",
            "'api_key'      => '{}'",
        )
    ),
    *(
        (template, "hunter2!")
        for template in (
            "password:\t{}",
            "password\t\t= '{}'",
            "host\tdb\nDB_PASSWORD\t{}\nport\t5432",
            "curl\t-u\tadmin:{}",
            '{{"password": {{"value": "{}"}}}}',
            '{{"password": {{"rules": {{"min": 8}}, "type": "text", "value": {{"stringValue": "{}"}}}}}}',
            '{{"api_key": [{{"id": 1}}, {{"value": "{}"}}]}}',
            "{{'password': {{'type': 'text', 'value': '{}'}}}}",
            "password:\n  value: {}\n",
            "db.password.value={}",
            '{{"db.password.value": "{}"}}',
            "Login(password=Secret(value='{}'))",
            '{{"credentials": "{}"}}',
            '{{"credentials": ["admin", "{}"]}}',
            "DB_CREDS={}",
            "credential: '{}'",
        )
    ),
    *(
        (template, "hunter22")
        for template in (
            "Credentials: password: {}",
            "Use these credentials: password = {} for login",
            "secrets: password={}",
            "Passwords: api_key: {}",
            "credentials: \"password='{}'\"",
            "token:\tpassword: {}",
        )
    ),
    ('{{"password": "{}"}}', f"my sk-proj-{RANDOM} tail"),
    ("credentials={}", "admin:open-sesame"),
    ("Authorization:\tBearer\t{}", "abc.def-123"),
    ("x-api-key\t{}\t2026", RANDOM),
    ('{{"credentials": {{"user": "ann", "key": "{}"}}}}', RANDOM),
    ('{{"api_keys": {{"search": "{}"}}}}', RANDOM),
    ("phone:\t{}", "4155550132"),
    ("手机号：{}。", "13812345678"),
    ('{{"phone": "{}"}}', "4155550132"),
]
ORDINARY = [
    "Order ORD-4111111111111111 and 4111111111111112 on 2026-10-03 at 16:45:00+0100",
    "$1,250,000.00, 4 111 111, +12 500 000 000, 0.4111111111111111, +37.77492950, -122.41941550",
    "1759500000000 1759500000000000000 20261003164500 4155550132 ISBN 978-0-306-40615-7",
    "550e8400-e29b-41d4-a716-446655440000 4bf92f3577b34da6a3ce929d0e0e4736 call_Ab12Cd34Ef56Gh78Ij90Kl12",
    "task-1234567890abcdef12345678 risk-assessment-for-the-2026-budget sk-learn-pipeline-for-classification",
    "Reset your password: follow the link. The bearer instruments. api_key=settings.api_key",
    "Prior authorization: PA-2026-0012345, token: USDC, the secret: patience, SKU 415-555-0132-B",
    '{"authorization": "approved", "max_tokens": 4096, "password": {"type": "string"}, "api_key": "<yours>"}',
    f'{{"next_page_token": "{RANDOM}"}} nextPageToken={RANDOM}',
    "run -u 1000:1000 -u nobody:nogroup; the password reset-link-for-2026-accounts; SORT_KEY=created_at",
    f"Authorization: basic coverage. Cookie: flavour=oat. cache_key={RANDOM}",
    f'{{"required": ["password", "authorization", "username"], "field": "password", "id": "{RANDOM}"}}',
    "user\tpassword\taddress2\npassword\t120000\npassword\trequired\ntoken\tlayer12",
    '{"password": {"type": "string", "description": "Its value"}, "next": {"value": "plain1"}}',
    '[{"password": null}, {"value": "plain1"}, {"token": {"value": "USDC"}}]',
    "{'password': {'type': 'string'}, 'size': {'value': 'large1'}} password:\nvalue: 1234567",
    f'{{"credentials": {{"client_id": "{RANDOM}", "region": "us-east-1"}}, "token": {{"to": "{RANDOM}"}}}}',
    '[{"credentials": "same-origin"}, {"credentials": "MD, PhD (2019)"}, {"credentials": "ISO9001"}]',
    "Client(credentials=oauth2.Credentials(token)), credentials=creds_v2, Credentials: ISO9001-certified",
    'Invalid credentials: user1.example, credentials: "arn:aws:iam::123:role/x"',
    '{"secrets": ["prod-database-password-v2"]}',
    "Check her credentials: impeccable. GOOGLE_APPLICATION_CREDENTIALS=/keys/app-4711.json creds=self.creds",
    "git@github.com:org/repo.git logo@2x.png left-pad@1.3.0 10.0.0.1 v1.22.333 http://host:8080/a@b",
]


@pytest.mark.parametrize("value", SECRETS + PERSONAL)
def test_a_value_has_one_placeholder_wherever_it_is(value):
    placeholder = EVERYTHING.text(value)
    assert PLACEHOLDER.fullmatch(placeholder)
    for template in ("Use {}.", "line\n{}\nnext", "是{}。", '"{}"'):
        said, wanted = template.format(value), template.format(placeholder)
        assert EVERYTHING.text(said) == wanted
        nested = json.dumps({"a": json.dumps([said])})
        assert json.loads(json.loads(EVERYTHING.text(nested))["a"]) == [wanted]
        assert EVERYTHING.text(nested[:-1]).count(placeholder) == 1
        assert EVERYTHING.text(repr([said])) == repr([wanted])


@pytest.mark.parametrize(("template", "value"), IN_CONTEXT)
def test_context_gives_a_value_away(template, value):
    redacted = EVERYTHING.text(template.format(value))
    assert PLACEHOLDER.sub("X", redacted) == template.format("X")
    assert json.loads(EVERYTHING.text(json.dumps([template.format(value)]))) == [redacted]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_facts_are_left_alone(text):
    assert EVERYTHING.text(text) == text


def test_a_header_as_an_attribute_agrees_with_its_line():
    redacted = EVERYTHING.attributes({"request.Authorization": f"Basic {RANDOM}"})["request.Authorization"]
    assert RANDOM not in redacted
    assert f"Authorization: {redacted}" == EVERYTHING.text(f"Authorization: Basic {RANDOM}")


def test_personal_data_goes_only_on_request():
    text = " or ".join(PERSONAL)
    assert Redactor().text(text) == text
    assert {found[1:6] for found in PLACEHOLDER.findall(Redactor(["phone"]).text(text))} == {"phone"}


@pytest.mark.parametrize(
    "spellings",
    [
        ("Ann@Example.com", "ann@example.com", '"ann\\u0040example.com"'),
        ("+1 (415) 555-0132", "415.555.0132", "phone: 4155550132", '{"mobile": 4155550132}'),
        ("4111-1111-1111-1111", "[4111111111111111]"),
        (f"sk-{RANDOM}", f"Authorization: Bearer sk-{RANDOM}", f'{{"api_key": "sk-{RANDOM}"}}'),
    ],
)
def test_spellings_of_one_value_agree(spellings):
    assert len({PLACEHOLDER.search(EVERYTHING.text(text))[0] for text in spellings}) == 1


def test_the_placeholder_depends_on_the_key_and_the_value(monkeypatch):
    monkeypatch.setenv("AGENTTRACE_REDACT_KEY", "k")
    assert Redactor.from_env().text(SECRETS[0]) == EVERYTHING.text(SECRETS[0])
    redactors = (EVERYTHING, Redactor(key="other"), Redactor())
    assert len({redactor.text(secret) for redactor in redactors for secret in SECRETS[:2]}) == 6


@pytest.mark.parametrize("variable", ["AGENTTRACE_REDACT", "AGENTTRACE_CONTENT"])
def test_a_mistyped_setting_is_refused(variable, monkeypatch):
    monkeypatch.setenv(variable, "emails")
    with pytest.raises(AgentTraceError, match="emails"):
        Redactor.from_env()


PIECES = [
    *SECRETS,
    *PERSONAL,
    *(t.format(v) for t, v in IN_CONTEXT),
    "password",
    "phone",
    "token",
    *" \t\n\\\"':=@-.1a/{",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
NAMES = st.sampled_from(["note", "password", "value", "db.password.value", "credentials", "key"])
DOCUMENTS = st.recursive(
    TEXTS | st.sampled_from([4111111111111111, 4155550132, 1.5, None]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(TEXTS | NAMES, inner, max_size=2)
        | inner.map(json.dumps)
    ),
    max_leaves=4,
)
PROPERTY = settings(max_examples=300, deadline=None, derandomize=True, database=None)


@PROPERTY
@given(TEXTS)
def test_redacting_twice_changes_nothing_even_under_another_key(text):
    once = EVERYTHING.text(text)
    assert Redactor(PERSONAL_KINDS, key="other").text(once) == once


@PROPERTY
@given(DOCUMENTS)
def test_json_stays_valid(document):
    once = EVERYTHING.text(json.dumps([document]))
    assert len(json.loads(once)) == 1
    assert EVERYTHING.text(once) == once


@pytest.mark.parametrize("redactor", [Redactor(), EVERYTHING], ids=["secrets", "everything"])
@PROPERTY
@given(TEXTS, st.integers(0, 70))
def test_the_quick_test_misses_nothing(redactor, text, padding):
    shapes = [shape for shape in SHAPES if shape.kind in {"secret", *redactor.kinds}]
    if any(shape.pattern.search(text) for shape in shapes):
        assert redactor.may_change(f"{'x' * padding}{text}x".encode())
        assert redactor.may_change(json.dumps(json.dumps(text)).encode())


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape.kind == "secret"])
@settings(PROPERTY, max_examples=25)
@given(st.data())
def test_the_quick_test_finds_whatever_a_shape_matches(shape, data):
    text = data.draw(st.from_regex(re.compile(shape.body, re.ASCII), alphabet=st.characters(codec="utf-8")))
    assert Redactor().may_change(text.encode())


@PROPERTY
@given(st.dictionaries(NAMES, DOCUMENTS, max_size=3))
def test_a_request_is_redacted_as_if_nothing_were_skipped(attributes):
    quick, plain = (traces_request(span(1, attributes=attributes)) for _ in range(2))
    redactor, thorough = Redactor(key="k"), Redactor(key="k")
    thorough.may_change = lambda payload: True
    redact_request(quick, redactor)
    redact_request(plain, thorough)
    assert quick == plain
    assert quick == traces_request(span(1, attributes=redactor.attributes(attributes)))

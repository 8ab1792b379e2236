import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.instrumentation.histories import Histories
from agenttrace.redaction import Redactor

KEY = "sk-" + "a1B2" * 8
REDACTORS = st.sampled_from([Redactor(key="one"), Redactor(["email"], key="other")])
WORDS = st.sampled_from(["hello", KEY, KEY[:9], KEY[9:], "password", "value", "a1B2" * 6, "ann@x.org", "}]"])
MESSAGES = st.dictionaries(WORDS, WORDS | st.lists(WORDS, max_size=2), max_size=2)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.lists(MESSAGES, max_size=2), REDACTORS), max_size=8))
def test_a_growing_prompt_is_redacted_as_it_would_be_alone(calls):
    histories, conversations = Histories(), ([], [])
    for number, added, redactor in calls:
        conversations[number].extend(added)
        prompt = json.dumps(conversations[number])
        assert histories.redacted(prompt, redactor) == redactor.text(prompt)


def test_old_messages_are_not_read_again():
    histories, redactor, read = Histories(), Redactor(), []
    redactor.text = lambda text: read.append(text) or text
    for said in (["first"], ["another"], ["first", "second"], ["first", "second", "third"]):
        histories.redacted(json.dumps([{"content": each} for each in said]), redactor)
    assert ["".join(read).count(word) for word in ("first", "second", "third")] == [1, 1, 1]

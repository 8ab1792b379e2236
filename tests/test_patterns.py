import gc
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.analyzers.engine import all_rules
from agenttrace.patterns import Phrase


def phrases_in_use():
    import agenttrace.pipeline.api  # noqa: F401

    all_rules()
    return [found for found in gc.get_objects() if type(found) is Phrase]


def test_both_engines_take_every_phrase_in_use():
    phrases = phrases_in_use()
    assert len(phrases) > 200
    for phrase in phrases:
        assert bool(phrase.search("\0")) == bool(phrase.exact.search("\0")), phrase.pattern


@pytest.mark.parametrize(
    ("pattern", "flags", "text"),
    [
        (r"(?<!not )\bsafe\b(?! (?:word|\(s\)))", 0, "It is safe."),
        (r"(?<=[(a)])b", 0, ")b"),
        (r"a\sb[\s*-]c", 0, "a\x0bb\x1fc"),
        (r"a[^\s]b", 0, "a-b"),
        (r"done$", 0, "done\n"),
        (r"^fail", re.M, "ok\nfail"),
        (r"a.b", re.S, "a\nb"),
        (r"\d++x\w{1,3}+ y?+z", 0, "12xab z"),
        (r"(?P<mark>[-/])\d(?P=mark)", 0, "1/2/3"),
        (r"unless|除非", re.I, "UNLESS"),
        (r"\bcaf\w\b", 0, "a café"),
        (r"lone", 0, "\ud800 lone"),
    ],
)
def test_a_phrase_is_found_where_re_finds_it(pattern, flags, text):
    phrase = Phrase(pattern, flags)
    assert phrase.search(text).span() == re.search(pattern, text, flags).span()
    assert [found.span() for found in phrase.finditer(text)] == [phrase.search(text).span()]


def test_a_lookaround_still_rules_a_match_out():
    phrase = Phrase(r"(?<!not )safe")
    assert phrase.may_be_in("not safe")
    assert phrase.search("not safe") is None
    assert not phrase.may_be_in("sound")


PIECES = [
    *"ab .$^",
    *(
        r"\s",
        r"\S",
        r"\w",
        r"\W",
        r"\b",
        r"\(",
        r"[\s-]",
        r"[^\s]",
        r"[^\S]",
        r"[)\]]",
        "a++",
        "b{1,2}+",
        "|",
    ),
    *("(?=a)", r"(?!(?:a|\)) )", "(?<=[(b])", "(?<!a)", "(?:a|b )*", "(a)?"),
]


@settings(max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join),
    st.sampled_from([0, re.I, re.M, re.S]),
    st.lists(st.text("aAb ()-\n\x0b\x1c", max_size=5), min_size=20, max_size=20),
)
def test_the_screen_never_changes_an_answer(pattern, flags, texts):
    phrase = Phrase(pattern, flags)
    assert [bool(phrase.search(text)) for text in texts] == [
        bool(re.search(pattern, t, flags)) for t in texts
    ]

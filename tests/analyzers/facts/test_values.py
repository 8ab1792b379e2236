import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.analyzers.facts import extract_values, holds_value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gate shuts 16:45, fare €68.", [("time", "16:45"), ("money", "€68")]),
        ("USD 45 or $16.3m or 23.4p", [("money", "USD 45"), ("money", "$16.3m"), ("money", "23.4p")]),
        ("2025-03-04T10:12:00Z", [("date", "2025-03-04"), ("time", "10:12:00")]),
        ("due March 14, 2027 or July 2027", [("date", "March 14, 2027"), ("date", "July 2027")]),
        ("within 5 working days", [("duration", "5 working days")]),
        ("pkg@6.17.2 and v4", [("version", "6.17.2"), ("version", "v4")]),
        ("ref LQ7-48XK2, 41c9e0b, 30-6621", [("id", "LQ7-48XK2"), ("id", "41c9e0b"), ("id", "30-6621")]),
        ("see https://a.example/x?y=1.", [("url", "https://a.example/x?y=1")]),
        ("mail jo2@a.example now", [("id", "jo2@a.example")]),
        ("1,285 °C and 16GB", [("quantity", "1,285 °C"), ("quantity", "16GB")]),
        ("3-5 days", [("duration", "3"), ("duration", "5 days")]),
        ("9-11 September", [("date", "9"), ("date", "11 September")]),
        ("won 87-81", [("number", "87"), ("number", "81")]),
        ("约4.7万名用户，每日万分之五", [("number", "4.7万名"), ("percent", "万分之五")]),
        ("2025年4月18日下午三点半", [("date", "2025年4月18日"), ("time", "三点半")]),
        ("No one is often alone; 一般十分方便，早一点去", []),
    ],
)
def test_extraction(text, expected):
    assert [(value.kind, value.text) for value in extract_values(text)] == expected


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("16:45", "4:45 pm"),
        ("16:45", "a quarter to five"),
        ("17:30", "half past five in the afternoon"),
        ("20:00", "eight in the evening"),
        ("12:00", "noon"),
        ("08:30", "早上八点半"),
        ("1,200,000", "1.2 million"),
        ("16", "sixteen"),
        ("11,962", "roughly twelve thousand"),
        ("1,347,812", "$1.35M"),
        ("23 kg", "50.7 lb"),
        ("180 °C", "356°F"),
        ("thirty-six (36) months", "3 years"),
        ("fourteen days", "two weeks"),
        ("30 minutes", "half an hour"),
        ("165 min", "2h45m"),
        ("90 minutes", "one and a half hours"),
        ("02:11:46", "2小时11分46秒"),
        ("2.85%", "百分之二点八五"),
        ("0.05%", "万分之五"),
        ("3,500元", "三千五百元"),
        ("0.237", "23.7%"),
        ("2024-03-15", "March 15th"),
        ("15/03/2024", "3月15日"),
        ("4.0.0", "v4"),
        ("LQ7-48XK2", "lq748xk2"),
    ],
)
def test_another_spelling_holds_the_value(source, said):
    assert holds_value(said, extract_values(source)[0])


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("16:45", "4:45 am"),
        ("23,681", "23,861"),
        ("254", "250"),
        ("2019", "2020"),
        ("250 km", "250 miles"),
        ("£40", "$40"),
        ("万分之五", "千分之五"),
        ("2024-03-15", "15 March 2025"),
        ("4.11.3", "4.11.2"),
        ("4.11.3", "4.1"),
    ],
)
def test_a_different_value_is_not_held(source, said):
    assert not holds_value(said, extract_values(source)[0])


@settings(max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"0129 .,:-/@$%年月日点十万半Tvx５٣", "May ", "one", "pm", "half past ", "://"])
    )
)
def test_values_are_verbatim_and_in_order(pieces):
    text = "".join(pieces)
    position = 0
    for value in extract_values(text):
        assert value.text == text[value.start : value.end]
        assert value.start >= position
        position = value.end

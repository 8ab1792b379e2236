from agenttrace.model.findings import Evidence
from agenttrace.reports.quotes import marked, quotes, split


def marks(pieces):
    return [piece.text for piece in pieces if piece.marked]


def pair(first, second):
    return [marks(quote.pieces) for quote in quotes([Evidence("a", first), Evidence("b", second)])]


def test_a_mark_prefers_the_whole_value():
    assert marked("1400 guests in 40 rooms", "40")[0].text == "1400 guests in "


def test_a_mark_is_found_in_text_without_spaces():
    assert marks(marked("起订量为3000套", "3000套")) == ["3000套"]


def test_near_copies_have_their_differences_marked():
    assert pair("The ferry sails at 17:30 today.", "The ferry sails at 17:50 today.") == [
        ["17:30"],
        ["17:50"],
    ]
    assert pair("每套礼盒含税六元，包运费", "每套礼盒含税八元，包运费") == [["六"], ["八"]]


def test_unrelated_quotes_are_left_unmarked():
    assert pair("Find the departure time.", "Parking costs 4 euros an hour.") == [[], []]


def test_overlapping_ranges_keep_the_text_whole():
    pieces = split("abcdefgh", [(4, 6), (1, 5), (2, 3)])
    assert "".join(piece.text for piece in pieces) == "abcdefgh"
    assert "".join(marks(pieces)) == "bcdef"

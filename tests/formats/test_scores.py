from pathlib import Path

import pytest

from agenttrace.ingest.scores import read_scores
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import Label

A, B = "0af7651916cd43dd8448eb211c80319c", "4bf92f3577b34da6a3ce929d0e0e4736"
CLEAN = f"trace_id,task_id,variant,score,gold\n{A},t-1,team,0.5,Zürich\n{B},t-1,single,1,\n"


def scores(table):
    Path("scores.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return read_scores("scores.csv")


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(CLEAN.replace(",", ";").replace("0.5", "0,5"), id="semicolons and decimal commas"),
        pytest.param(CLEAN.replace("0.5", '"0,5"'), id="a quoted decimal comma"),
        pytest.param(CLEAN.replace("0.5", "50%"), id="per cent"),
        pytest.param(CLEAN.replace(",1,", ",TRUE,"), id="true"),
        pytest.param(CLEAN.replace(",", "\t").encode("utf-16"), id="unicode text"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="bom and crlf"),
        pytest.param(CLEAN.replace("\n", "\r"), id="cr"),
        pytest.param(CLEAN.replace(",", " , "), id="padding"),
        pytest.param(CLEAN.replace("trace_id,task_id", "Trace ID,taskId").replace(A, A.upper()), id="case"),
        pytest.param(CLEAN.replace("\n", "\n\n,,,,\n"), id="blank rows"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="empty columns"),
        pytest.param(CLEAN.replace("1,\n", "1\n"), id="a short row"),
        pytest.param("sep=,\nWeek 40, final\n\n" + CLEAN, id="a title"),
        pytest.param(CLEAN + CLEAN, id="pasted twice"),
        pytest.param(CLEAN.replace("Zürich", "") + f"{A},,,,Zürich\n", id="one trace on two rows"),
        pytest.param(CLEAN.replace(A, f'="{A}"').replace(B, f"tr-{B}"), id="dressed ids"),
    ],
)
def test_however_it_was_saved(table):
    assert scores(table) == {A: Label("t-1", "team", 0.5, "Zürich"), B: Label("t-1", "single", 1.0)}


@pytest.mark.parametrize(
    ("cell", "score"),
    [
        ("false", 0),
        ("FALSCH", 0),
        ("", None),
        ("#N/A", None),
        ("−0,25", -0.25),
        ("1E-3", 0.001),
        ("0,125", 0.125),
    ],
)
def test_one_score(cell, score):
    assert scores(f"trace_id;score\n{A};{cell}\n") == {A: Label(score=score)}


@pytest.mark.parametrize("table", [f"trace_id;score\n{A};1,125\n{B};0,5", f"trace_id,score\n{A},1.125"])
def test_the_rest_of_the_table_settles_what_a_mark_means(table):
    assert scores(table)[A].score == 1.125


def test_an_id_that_only_resembles_a_number():
    assert list(scores(f"trace_id,score\n1e{'2' * 30},1\n")) == [f"1e{'2' * 30}"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.replace(B, "4.12346E+31"), "line 3: the trace_id '4.12346E.31' was rounded"),
        (CLEAN.replace(B, ""), "line 3: the row has no trace_id"),
        (CLEAN.replace(B, A), "line 3: this trace has the variant 'single' here and 'team' on line 2"),
        (CLEAN.replace("0.5", "#DIV/0!"), "line 2: the score '#DIV/0!' is not a number"),
        (CLEAN.replace("0.5", "1e999"), "line 2: the score '1e999' is not a number"),
        (CLEAN.replace("0.5", '"1,250"'), "line 2: the score '1,250' could be a fraction or thousands"),
        (CLEAN.replace("0.5", "0,5"), "line 2: more cells than the header"),
        (CLEAN.replace("team", '"team'), "line 2: a quoted cell is cut short"),
        (CLEAN.replace("gold", "Score"), "line 1: two columns are named score"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8 text"),
        (f"trace_id,result\n{A},1\n", "line 1: the header has none of the columns"),
        (f"{A},1\n", "no header with a trace_id column"),
        ("trace_id,score\n", "no rows"),
        (b"PK\x03\x04", "is a workbook"),
    ],
)
def test_a_message_names_the_line_and_the_cause(table, message):
    with pytest.raises(AgentTraceError, match=message):
        scores(table)


def test_a_missing_file():
    with pytest.raises(AgentTraceError, match="No such file"):
        read_scores("missing.csv")

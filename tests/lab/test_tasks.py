import json
from pathlib import Path

import pytest

from agenttrace.lab.experiment.conditions import MASK, Condition
from agenttrace.lab.experiment.scoring import exact_score
from agenttrace.lab.experiment.tasks import Problem, read_tasks
from agenttrace.model.errors import AgentTraceError

TASKS = [
    Problem("a", "Where, and when?", ("Zürich",), "One.\nTwo; three."),
    Problem("b", "How much?", ("1.50",)),
]
FIRST = {"id": "a", "question": "Where, and when?", "gold": "Zürich", "context": ["One.", "Two; three."]}
SECOND = '{"id": "b", "question": "How much?", "answer": 1.50, "context": null}'


def read(content):
    Path("tasks").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_tasks(Path("tasks"))


@pytest.mark.parametrize(
    "content",
    [
        'id,question,gold,context\na,"Where, and when?",Zürich,"One.\nTwo; three."\nb,How much?,1.50,\n',
        "\ufeffID;Question;Gold;Context\r\n"
        'a;Where, and when?;Zürich;"One.\r\nTwo; three."\r\n;;;\r\nb;How much?;1.50\r\n',
        "My tasks\n\nTask ID\tGold answer\tquestion\tcontext\n"
        'a\tZürich\tWhere, and when?\t"One.\nTwo; three."\nb\t1.50\tHow much?',
        f"{json.dumps(FIRST)}\n\n{SECOND}\n",
        f"[{json.dumps(FIRST, indent=2)}, {SECOND}]",
    ],
)
def test_every_way_of_saving_gives_the_same_tasks(content):
    assert read(content) == TASKS


def test_a_task_keeps_its_id_when_the_file_is_reordered():
    assert read("question,gold\nA?,1\nB?,2") == read("question,gold\nB?,2\nA?,1")[::-1]


def test_a_context_may_be_long():
    assert len(read("question,gold,context\nA?,1," + "x" * 300_000)[0].context) == 300_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("prompt,target\nA?,1", "no header with the columns question and gold"),
        ("question,gold\n", "holds no tasks"),
        ("question,gold\nA?,1\nB?,", "line 3 has no gold"),
        ("question,gold\nA, or B?,1", "line 2: more cells than the header"),
        ('question,gold\n"A?,1\nB?,2', "line 2: a quoted cell is cut short"),
        ("id,question,gold\nx,A?,1\nx,B?,2", "line 3: an earlier task also has the id 'x'"),
        ('{"question": "A?", "gold": 1}\n{"question": ', "line 2"),
        ('{"question": "A?", "gold": 1}\n{"gold": 2}', "task 2 has no question"),
        ("question,gold\nZürich?,1".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(content, message):
    with pytest.raises(AgentTraceError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("gold", "reply", "score"),
    [
        ("Eiffel Tower", "It is not the Louvre.\n**Final answer:** the Eiffel tower.", 1),
        ("1200.5", "Answer: $1,200.50", 1),
        ("Oban", "Answer: Oban [2]\nSources: the timetable", 1),
        ("17:30", "17:30", 1),
        ("北京", "Answer：北京。", 1),
        ("A", "Answer: (a)", 1),
        ("A", "Answer: the", 0),
        ("Oban", "It may be Oban.\nAnswer: Mull", 0),
        ("Oban", "Answer: Oban or Mull", 0),
        ("5", "Answer: -5", 0),
        ("15", "Answer: 1.5", 0),
        ("5", "Answer: .5", 0),
        ("C", "Answer: C++", 0),
        ("<", "Answer: >", 0),
    ],
)
def test_exact_match(gold, reply, score):
    assert exact_score(Problem("t", "?", ("something else", gold)), reply) == score


WORDS = [f"w{number}" for number in range(100)]


def degraded(condition, seed=0):
    return (
        Condition.parse(condition).apply([Problem("a", "?", ("x",), " ".join(WORDS))], seed, list)[0].context
    )


def test_exactly_the_share_is_damaged_and_a_larger_share_damages_the_same_words():
    some, more = degraded("mask:0.3").split(), degraded("mask:60%").split()
    assert (some.count(MASK), more.count(MASK)) == (30, 60)
    assert all(later == MASK for word, later in zip(some, more, strict=True) if word == MASK)
    assert len(degraded("delete:0.3").split()) == 70
    assert sum(new != old for new, old in zip(degraded("substitute:0.3").split(), WORDS, strict=True)) == 30
    assert degraded("mask:0.3") == degraded("mask:0.3") != degraded("mask:0.3", seed=1)


def test_distractors_come_from_the_other_tasks():
    problems = [Problem(name, "?", ("x",), f"{name} one. {name} two.") for name in "abc"]
    lines = Condition.parse("distract:1.5").apply(problems, 0, list)[0].context.splitlines()
    assert len(lines) == 5
    assert [line for line in lines if line.startswith("a")] == ["a one.", "a two."]
    with pytest.raises(AgentTraceError, match="needs 6 of the other"):
        Condition.parse("distract:3").apply(problems, 0, list)


@pytest.mark.parametrize("text", ["mask", "mask:30", "mask:0", "blur:0.3", "mask:nan"])
def test_a_bad_degradation_is_refused(text):
    with pytest.raises(AgentTraceError, match="KIND:SHARE"):
        Condition.parse(text)

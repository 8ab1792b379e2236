from itertools import combinations

from agenttrace.reports.flow import LABEL_WIDTH, MAX_AGENTS, Arrow, diagram


def test_boxes_lie_inside_the_diagram_and_apart():
    names = ["lead", "供应商专员", 'a"->b [label=<x>]', "x" * 500]
    arrows = [Arrow(a, b, "brief") for a in names for b in names] + [Arrow("lead", None, "")]
    drawn = diagram(dict.fromkeys(names, "worker"), arrows, {})
    assert len(drawn.arrows) == 17
    for box in drawn.boxes:
        assert box.size.width / 2 <= box.centre.x <= drawn.size.width - box.size.width / 2
        assert box.size.height / 2 <= box.centre.y <= drawn.size.height - box.size.height / 2
    for one, other in combinations(drawn.boxes, 2):
        beside = abs(one.centre.x - other.centre.x) >= (one.size.width + other.size.width) / 2
        assert beside or abs(one.centre.y - other.centre.y) >= (one.size.height + other.size.height) / 2


def test_a_long_label_gets_room_between_its_boxes():
    drawn = diagram({}, [Arrow("a", "b", "lost 24 December 2026")], {})
    first, second = drawn.boxes
    assert second.centre.x - first.centre.x - first.size.width > 21 * LABEL_WIDTH


def test_a_crowded_diagram_keeps_its_lossy_edge():
    arrows = [Arrow("lead", f"w{n}", "brief", 5) for n in range(200)] + [
        Arrow("w199", "lead", "lost", 1, "error")
    ]
    drawn = diagram({}, arrows, {})
    assert len(drawn.boxes) == MAX_AGENTS
    assert drawn.arrows[-1][1] == "lost"
    assert drawn.left_out == 201 - len(drawn.arrows)


def test_a_long_pipeline_runs_down_the_page():
    drawn = diagram({}, [Arrow(f"stage {n}", f"stage {n + 1}", "reply") for n in range(12)], {})
    assert drawn.size.height > drawn.size.width


def test_one_agent_needs_no_diagram():
    assert diagram({"solo": "worker"}, [Arrow("solo", None, "")], {}) is None

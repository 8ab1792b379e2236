import json
import runpy
from pathlib import Path

from click.testing import CliRunner

from support.model_server import ModelServer

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "accuracy.py"
ACCUSATION = {
    "quotes": [{"id": "s1", "text": "Hello there."}],
    "explanation": "It only greets.",
    "fault": "derailment",
    "step": "s1",
    "certain": True,
    "fix": "Answer.",
}


def test_the_judge_is_scored_beside_the_rules_and_the_baseline(tmp_path):
    labels = {"bad.json": {"faults": [{"mast": "2.3", "agent": "Greeter"}]}, "good.json": {"faults": []}}
    (tmp_path / "suite" / "traces").mkdir(parents=True)
    (tmp_path / "suite" / "labels.json").write_text(json.dumps(labels))
    for name, reply in (("bad.json", "Hello there."), ("good.json", "Good morning.")):
        chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "name": "greeter", "content": reply}]
        (tmp_path / "suite" / "traces" / name).write_text(json.dumps(chat))

    with ModelServer(lambda request: json.dumps({"findings": [ACCUSATION], "suspect": None})) as server:
        environment = server.environment() | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        main = runpy.run_path(str(SCRIPT))["main"]
        done = CliRunner().invoke(main, [str(tmp_path), "--judge", "openai/gpt-4o-mini"], env=environment)

    assert [" ".join(line.split()) for line in done.stdout.strip().splitlines()] == [
        "suite (2 files) rules with judge baseline",
        "fault precision none 1.00 (1/1) 0.50 (1/2)",
        "fault recall 0.00 (0/1) 1.00 (1/1) 1.00 (1/1)",
        "healthy runs with an alarm 0.00 (0/1) 0.00 (0/1) 1.00 (1/1)",
        "median alarms a run 0 0.5 1",
        "The judge left all or part of 1 run unchecked.",
    ]

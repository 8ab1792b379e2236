"""Judges runs: estimates the cost, sends each run's parts, and keeps what can be verified."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from agenttrace import llm
from agenttrace.analyzers.analysis import Opinion
from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.judge.client import Client, NoVerdict, Question
from agenttrace.analyzers.judge.packet import Packet, Part
from agenttrace.analyzers.judge.rubric import Rubric, all_rubrics, instructions
from agenttrace.analyzers.judge.verdict import response_format, verified_finding, verified_suspect
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding, NotChecked, Suspect
from agenttrace.model.results import known_sum
from agenttrace.model.run import Run
from agenttrace.model.steps import Usage
from agenttrace.redaction import Redactor
from agenttrace.settings import RuleSettings, Settings

RULE = "judge"
CONCURRENCY = 4
LARGEST_PART_TOKENS = 60_000
SMALLEST_CONTEXT_TOKENS = 4000
TYPICAL_REPLY_TOKENS = 1000


@dataclass(frozen=True, slots=True)
class Estimate:
    model: str
    runs: int
    requests: int
    cached: int
    input_tokens: int
    cost_usd: float | None
    max_cost: float | None

    def __str__(self) -> str:
        cached = f" ({self.cached:,} more answered from the cache)" if self.cached else ""
        cost = "at an unknown price" if self.cost_usd is None else f"about ${self.cost_usd:,.4f}"
        limit = "" if self.max_cost is None else f" It stops before passing ${self.max_cost:g}."
        return (
            f"Judging {counted(self.runs, 'run')} with {self.model}: {counted(self.requests, 'request')}"
            f"{cached}, about {self.input_tokens:,} input tokens, {cost}.{limit}"
        )


class Judge:
    def __init__(
        self,
        model: str,
        *,
        settings: Settings | None = None,
        max_cost: float | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self._settings = settings or Settings()
        self._client = Client(model, self._settings, max_cost, cache_dir)
        self._redactor = Redactor.from_env()
        self._rubrics = [rubric for rubric in all_rubrics() if self._settings_of(rubric.name).enabled]

    @property
    def spent_usd(self) -> float | None:
        """None if a request had no known price, or its server reported no usage."""
        return self._client.meter.spent_usd

    def estimate(self, runs: Iterable[Run]) -> Estimate:
        """What `opinions` would send. Nothing is sent."""
        client = self._client
        judged = cached = 0
        sizes = []
        for run in (run for run in runs if run.has_content):
            judged += 1
            _, questions = self._plan(run, client.context_tokens)
            fresh = [question.tokens for _, question in questions if not client.cached(question)]
            cached += len(questions) - len(fresh)
            sizes += fresh
        prices = (client.meter.price(client.model, Usage(size, TYPICAL_REPLY_TOKENS)) for size in sizes)
        cost = known_sum(prices) if sizes else 0.0
        return Estimate(client.model, judged, len(sizes), cached, sum(sizes), cost, client.meter.cap.limit)

    def opinions(
        self, runs: Iterable[Run], progress: Callable[[int], object] | None = None
    ) -> dict[str, Opinion]:
        """Each run's opinion, by its id. `progress` is called with 1 as each run is finished."""
        found = {}
        for run, opinion in self.each(runs):
            found[run.id] = opinion
            if progress:
                progress(1)
        return found

    def each(self, runs: Iterable[Run]) -> Iterator[tuple[Run, Opinion]]:
        """Each run with its opinion, as they finish. Only those being judged are taken from `runs`."""
        waiting = iter(runs)
        under_way: dict[Future[Opinion], Run] = {}
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            try:
                while True:
                    for run in islice(waiting, CONCURRENCY - len(under_way)):
                        under_way[pool.submit(self._opinion, run)] = run
                    if not under_way:
                        return
                    for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                        yield under_way.pop(future), future.result()
            except BaseException:
                # After a wrong key or Ctrl-C, not even the other parts of a long run are sent.
                self._client.meter.halted.set()
                raise

    def _opinion(self, run: Run) -> Opinion:
        if not run.has_content:
            return (
                (),
                [NotChecked("no message content was recorded, so the judge has nothing to read", RULE)],
                (),
            )
        context = self._client.context_tokens
        while True:
            try:
                return self._read(run, context)
            except llm.PromptTooLong:
                if context <= SMALLEST_CONTEXT_TOKENS:
                    return (), [NotChecked("the judge's context is too small; use a larger model", RULE)], ()
                context = max(min(context, 2 * LARGEST_PART_TOKENS) // 2, SMALLEST_CONTEXT_TOKENS)

    def _read(self, run: Run, context: int) -> Opinion:
        rubrics, questions = self._plan(run, context)
        findings: list[Finding | None] = []
        suspects: list[Suspect | None] = []
        gaps = []
        if skipped := [rubric.name for rubric in self._rubrics if rubric.name not in rubrics]:
            why = "was too long to read at once" if run.complete else "is missing spans"
            gaps.append(f"the run {why}, so the judge did not look for {', '.join(skipped)}")
        for part, question in questions:
            try:
                verdict = self._client.ask(question)
            except NoVerdict as error:
                gaps.append(f"{error}{', for part of the run' if len(questions) > 1 else ''}")
                continue
            findings += [verified_finding(claim, part, rubrics) for claim in verdict.findings]
            suspects += [verified_suspect(verdict.suspect, part)] if verdict.suspect else []
        if void := findings.count(None) + suspects.count(None):
            gaps.append(f"{void} of the judge's claims cited a quote, step or fault that does not exist")
        passed = run.score is not None and run.score >= self._settings.pass_score
        return (
            self._one_per_cause(filter(None, findings)),
            [NotChecked(gap, RULE) for gap in dict.fromkeys(gaps)],
            [] if passed else list({suspect.step: suspect for suspect in suspects if suspect}.values()),
        )

    def _plan(self, run: Run, context: int) -> tuple[dict[str, Rubric], list[tuple[Part, Question]]]:
        reply_tokens = min(self._client.reply_tokens, context // 4)
        # Token counts are estimates, so a third of the room is left spare.
        room = (context - reply_tokens) * 2 // 3 - estimate_tokens(instructions(self._rubrics))
        parts = Packet(run, self._redactor).parts(min(max(room, 600), LARGEST_PART_TOKENS))
        whole = run.complete and len(parts) == 1
        rubrics = [rubric for rubric in self._rubrics if whole or not rubric.whole_run]
        prompt, form = instructions(rubrics), response_format(rubrics)
        return (
            {rubric.name: rubric for rubric in rubrics},
            [(part, Question(prompt, part.text, form, reply_tokens)) for part in parts],
        )

    def _one_per_cause(self, findings: Iterable[Finding]) -> list[Finding]:
        kept: dict[tuple[str, str | None], Finding] = {}
        for finding in sorted(findings, key=lambda finding: not finding.is_alarm):
            severity = self._settings_of(finding.rule).severity or finding.severity
            kept.setdefault((finding.rule, finding.agent), replace(finding, severity=severity))
        return list(kept.values())

    def _settings_of(self, name: str) -> RuleSettings:
        return self._settings.rules.get(name, RuleSettings())

"""Runs the trials that the store does not have yet."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from opentelemetry import trace

import agenttrace
from agenttrace import llm
from agenttrace.analyzers.analysis import Analyzer
from agenttrace.analyzers.meter import Halted
from agenttrace.ingest.runs import build_runs
from agenttrace.instrumentation.scopes import RunHandle
from agenttrace.lab.experiment.plan import Plan, Trial, digest
from agenttrace.lab.experiment.scoring import exact_score, judged_score
from agenttrace.lab.live import Account, LiveModel
from agenttrace.model import attributes
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.run import Run
from agenttrace.settings import Settings
from agenttrace.store import open_store

FAILURES_BEFORE_STOPPING = 5
_REWORD = "Reword the question, keeping its exact meaning. Do not answer it. Reply with only the question."


class Runner:
    """Records into the store for as long as its `with` block lasts."""

    def __init__(
        self, plan: Plan, location: str, account: Account, settings: Settings, concurrency: int
    ) -> None:
        self.model = LiveModel(plan.model, account)
        self.failures: list[str] = []
        self.reached_cap = False
        self._plan, self._account, self._settings = plan, account, settings
        self._judge = LiveModel(plan.judge, account) if plan.judge else None
        self._store = open_store(location, create=True)
        self._pool = ThreadPoolExecutor(concurrency)
        self._failures_in_a_row = 0
        self._dearest_own_trial = 0.0

    def __enter__(self) -> Self:
        self._recording = agenttrace.init(service_name="agenttrace-experiment", store=self._store.location)
        return self

    def __exit__(self, *exception: object) -> None:
        # After Ctrl-C or a bad key, the trials under way stop at their next call.
        self._account.halted.set()
        self._pool.shutdown(cancel_futures=True)
        self._recording.shutdown()

    def finished(self) -> dict[str, str]:
        """The id of the run of each finished trial, by the trial's key."""
        index = self._store.index(key=attributes.TRIAL)
        return dict(zip(index["key"].to_pylist(), index["trace_id"].to_pylist(), strict=True))

    def reword(self, questions: Sequence[str]) -> list[str]:
        distinct = list(dict.fromkeys(questions))
        reworded = dict(zip(distinct, self._pool.map(self._reworded, distinct), strict=True))
        return [reworded[question] for question in questions]

    def _reworded(self, question: str) -> str:
        """Kept in the store, so that a resumed experiment asks the same."""
        name = f"paraphrases/{digest(self._plan.model, question)}"
        if (kept := self._store.cache.get(name)) is None:
            with agenttrace.run("experiment: paraphrase"):
                kept = (self.model.ask(_REWORD, question).strip() or question).encode()
            self._store.cache.put(name, kept)
        return kept.decode()

    def run(self, trials: Sequence[Trial], on_trial: Callable[[], None]) -> None:
        for attempt in [self._pool.submit(self._attempt, trial, on_trial) for trial in trials]:
            attempt.result()

    def _attempt(self, trial: Trial, on_trial: Callable[[], None]) -> None:
        is_failing = self._failures_in_a_row >= FAILURES_BEFORE_STOPPING
        if self.reached_cap or is_failing or self._account.halted.is_set():
            return
        try:
            self._record(trial)
        except llm.CapReached:
            self.reached_cap = True
            return
        except Halted:
            return
        except llm.ModelUnusable:
            self._account.halted.set()
            raise
        except Exception as error:
            reason = error if isinstance(error, AgentTraceError) else f"{type(error).__name__}: {error}"
            self.failures.append(f"{trial.variant.name} on task {trial.problem.id}: {reason}")
            self._failures_in_a_row += 1
        else:
            self._failures_in_a_row = 0
        if not self._recording.flush():
            raise AgentTraceError(f"stopped, because runs are not reaching the store {self._store.location}")
        on_trial()

    def _record(self, trial: Trial) -> None:
        labels = {
            attributes.TASK_ID: trial.problem.id,
            attributes.VARIANT: trial.variant.name,
            attributes.THINKING_BUDGET: trial.limits.thinking,
        }
        run = RunHandle(f"{self._plan.model} {trial.condition}", labels, trial.problem.question)
        span = trace.get_current_span(run.context)
        if not span.get_span_context().trace_flags.sampled:
            # It would be paid for and then lost.
            raise AgentTraceError("it would not be recorded; unset OTEL_TRACES_SAMPLER and OTEL_SDK_DISABLED")
        try:
            with trace.use_span(span, record_exception=False, set_status_on_exception=False):
                is_reference = trial.variant.is_reference
                answer, ended = (
                    self._team_answer(trial) if is_reference else self._own_answer(trial, run.trace_id)
                )
            run.reply(answer)
            run.score(self._score(trial, answer), gold=trial.problem.golds[0])
        except Exception as error:
            run.end(error=error)
            raise
        span.set_attribute(attributes.TRIAL, trial.key)
        # Grading came later, as a run of its own, so its time and tokens are not the variant's.
        span.end(ended)

    def _team_answer(self, trial: Trial) -> tuple[str, int]:
        """The answer, and the time at which it was given."""
        try:
            answer = trial.variant.answer(trial.task, self.model, trial.limits)
        except llm.PromptTooLong:
            # Trying again would not help, and leaving the task out would flatter the variant.
            answer = ""
        return answer, time.time_ns()

    def _own_answer(self, trial: Trial, trace_id: str) -> tuple[str, int]:
        """The user's calls cannot be stopped one by one, so they are paid for afterwards."""
        with self._account.cap.hold(self._dearest_own_trial):
            try:
                answer, ended = trial.variant.answer(trial.task, self.model, trial.limits), time.time_ns()
            finally:
                self._recording.flush()
                runs = build_runs(self._store.read([trace_id]), self._settings)
                self._pay_for(runs)
        if not runs:
            # A function that calls a remote service leaves no spans, and a bare root is no run.
            with agenttrace.agent(trial.variant.name, brief=trial.problem.question) as agent:
                agent.reply(answer)
            ended = time.time_ns()
        return answer, ended

    def _pay_for(self, runs: Sequence[Run]) -> None:
        priced = map(Analyzer(self._settings).prepare, runs)
        costs = [call.cost_usd for run in priced for call in run.model_calls if not call.error]
        for cost in costs or [None]:
            self._account.pay(cost)
        self._dearest_own_trial = max(self._dearest_own_trial, sum(filter(None, costs)))

    def _score(self, trial: Trial, answer: str) -> float:
        if self._judge is None or not answer.strip():
            return exact_score(trial.problem, answer)
        with agenttrace.run("experiment: grading"):
            return judged_score(self._judge, self._plan.rubric, trial.problem, answer)

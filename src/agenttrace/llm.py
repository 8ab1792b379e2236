"""Calls to a model. This is the only module that imports litellm, and it does so only when asked."""

import os
import random
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from time import sleep
from typing import Any

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import excerpt

ATTEMPTS = 6
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60.0
TIMEOUT_SECONDS = 600.0
_PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504, 529})
_SETUP_STATUSES = frozenset({401, 402, 403, 404})
_importing = threading.Lock()


class ModelError(AgentTraceError):
    """One call failed for good."""


class ModelUnusable(ModelError):
    """The key, the account or the model's name is wrong, so every other call would fail too."""


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context."""


class CapReached(AgentTraceError):
    """The next piece of work could take the spend past the user's limit."""


def load_litellm() -> Any:
    """Import litellm, which takes seconds, with its downloads and its printing switched off."""
    with _importing:
        return _litellm()


@cache
def _litellm() -> Any:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # Newer releases have one switch for every download of their own, exchange rates among them.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "True")
    # In its default mode litellm loads whatever .env file it finds, which may switch on tracing callbacks.
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    try:
        import litellm
    except ImportError as error:
        raise AgentTraceError(
            'calling a model needs litellm: run `pip install ".[llm]"` in a checkout, '
            "or `pip install litellm`"
        ) from error
    settings: Any = litellm
    settings.suppress_debug_info = True
    settings.telemetry = False
    # Or it would fetch a tokenizer to count the tokens of Llama and Command models.
    settings.disable_hf_tokenizer_download = True
    return litellm


def provider_of(model: str) -> tuple[str, str]:
    """The provider of a litellm model name, and the provider's own name for the model."""
    litellm = load_litellm()
    try:
        name, provider, *_ = litellm.get_llm_provider(model)
    except litellm.BadRequestError as error:
        raise ModelUnusable(
            f"litellm cannot tell who serves {model}; put the provider first, as in openai/{model}"
        ) from error
    return provider, name


def context_tokens(model: str) -> int | None:
    """How many input tokens the model takes, if litellm's bundled table knows it."""
    return _listed(model, "max_input_tokens")


def output_tokens(model: str, wanted: int) -> int:
    """`wanted`, or less if the model cannot write that much. Providers refuse a limit above their own."""
    return min(wanted, _listed(model, "max_output_tokens") or wanted)


def _listed(model: str, key: str) -> int | None:
    table = load_litellm().model_cost
    limit: int | None = (table.get(model) or table.get(provider_of(model)[1], {})).get(key)
    return limit


def complete(model: str, messages: Sequence[Mapping[str, Any]], **parameters: Any) -> Any:
    """`litellm.completion`, which waits out rate limits and outages, and otherwise raises ModelError.

    A parameter that the model does not take, such as a reasoning model's temperature, is left out.
    """
    litellm = load_litellm()
    provider_of(model)
    # The provider's client would retry as well, multiplying the attempts.
    parameters = {"timeout": TIMEOUT_SECONDS, "drop_params": True, "max_retries": 0, **parameters}
    attempt = 0
    while True:
        attempt += 1
        try:
            return litellm.completion(model=model, messages=list(messages), **parameters)
        except Exception as error:
            status = getattr(error, "status_code", None)
            if status is None:
                raise
            message = f"{model}: {excerpt(str(error))}"
            if isinstance(error, litellm.ContextWindowExceededError):
                raise PromptTooLong(message) from error
            # litellm reports some providers' missing keys as a server error.
            if status in _SETUP_STATUSES or "_API_KEY" in str(error):
                raise ModelUnusable(message) from error
            if status not in _PASSING_STATUSES or attempt == ATTEMPTS:
                raise ModelError(message) from error
            sleep(_wait_seconds(error, attempt))


def _wait_seconds(error: Exception, attempt: int) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    try:
        wait = max(0.0, float(headers.get("retry-after", "")))
    except ValueError:
        wait = FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1)
    return min(wait, LONGEST_WAIT_SECONDS)


class SpendCap:
    """A limit in dollars, shared by threads. None is no limit.

    with cap.hold(most_it_could_cost):
        response = complete(model, messages)
        cap.add(what_it_cost)
    """

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self.spent = 0.0
        self._holds: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, dollars: float = 0.0) -> Iterator[None]:
        """Set money aside for some work, or raise CapReached if too little is left.

        Where other holds are in the way it waits, since work usually costs less than was held for it.
        """
        with self._changed:
            self._changed.wait_for(lambda: not self._holds or self._affords(sum(self._holds) + dollars))
            if not self._affords(dollars):
                raise CapReached(f"stopped at the limit of ${self.limit:g}, with ${self.spent:.4f} spent")
            self._holds.append(dollars)
        try:
            yield
        finally:
            with self._changed:
                self._holds.remove(dollars)
                self._changed.notify_all()

    def add(self, dollars: float) -> None:
        with self._changed:
            self.spent += dollars

    def _affords(self, dollars: float) -> bool:
        if self.limit is None:
            return True
        return self.spent + dollars <= self.limit and (self.spent < self.limit or not self.spent)

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agenttrace import llm

from support.model_server import Failure, ModelServer


def ask(server):
    messages = [{"role": "user", "content": "Hi"}]
    return llm.complete("openai/gpt-4o-mini", messages, api_base=server.openai_url, api_key="unused")


def test_rate_limits_are_waited_out_as_the_server_asks(monkeypatch, capsys):
    waits = []
    monkeypatch.setattr(llm, "sleep", waits.append)
    replies = iter([Failure(429, retry_after=7), Failure(503, retry_after=9999), "Hello."])
    with ModelServer(lambda request: next(replies)) as server:
        assert ask(server).choices[0].message.content == "Hello."
    assert waits == [7, llm.LONGEST_WAIT_SECONDS]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("failure", "error", "attempts"),
    [
        (Failure(429), llm.ModelError, llm.ATTEMPTS),
        (Failure(400), llm.ModelError, 1),
        (Failure(400, "This model's maximum context length is 8192 tokens."), llm.PromptTooLong, 1),
        (Failure(401), llm.ModelUnusable, 1),
        (Failure(404), llm.ModelUnusable, 1),
    ],
)
def test_only_passing_failures_are_retried(failure, error, attempts):
    with ModelServer(lambda request: failure) as server, pytest.raises(llm.ModelError) as raised:
        ask(server)
    assert (raised.type, len(server.ledger)) == (error, attempts)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_missing_key_is_named_at_once(provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_API_KEY", raising=False)
    monkeypatch.setattr(llm, "sleep", pytest.fail)
    with ModelServer() as server, pytest.raises(llm.ModelUnusable, match=f"{provider.upper()}_API_KEY"):
        llm.complete(f"{provider}/some-model", [{"role": "user", "content": "Hi"}], api_base=server.url)


def test_a_model_with_no_provider():
    with pytest.raises(llm.ModelUnusable, match="openai/home-made"):
        llm.complete("home-made", [])


def test_without_litellm_the_judge_imports_and_then_says_what_to_install():
    program = (
        "import sys; sys.modules['litellm'] = None\n"
        "from agenttrace.analyzers.judge import Judge\n"
        "Judge('openai/gpt-4o-mini')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert 'AgentTraceError: calling a model needs litellm: run `pip install ".[llm]"`' in done.stderr


def test_threads_spend_up_to_the_cap_and_never_past_it():
    cap = llm.SpendCap(20)

    def work(_):
        try:
            with cap.hold(5):
                cap.add(1)
        except llm.CapReached:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(50))) == cap.spent == 16


def test_work_of_unknown_cost_stops_once_the_cap_is_spent():
    cap = llm.SpendCap(1)
    with cap.hold():
        cap.add(1)
    with pytest.raises(llm.CapReached), cap.hold():
        pass


def test_no_tokenizer_is_fetched_to_count_tokens(monkeypatch):
    litellm, fetched = llm.load_litellm(), []
    monkeypatch.delenv("LITELLM_OFFLINE_MODE", raising=False)
    monkeypatch.setattr(litellm.utils, "_return_huggingface_tokenizer", fetched.append)
    assert litellm.token_counter("meta-llama/llama-3-8b", text="Hello there.") > 0
    assert not fetched

from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, executors, task
from agenttrace.analyzers.discourse.text import Cue, Passage, likeness, share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run, per_run

OPENING_CHARS = 240

_GREETS = Cue(
    r"(?<=^\n)(?:hello|hi|hey|greetings|good (?:morning|afternoon|evening)|welcome)(?! again| back)"
    r"|(?:how (?:can|may) i (?:help|assist)|what can i (?:do for|help))(?: \w+){0,2} today|what brings you"
    r"|nice to meet|thank(?:s| you) for (?:contacting|calling)",
    "^\n(?:您好|你好|大家好|欢迎)",
)
_BEGINS = Cue(
    r"new (?:task|request|session|conversation|ticket)|(?:let's|let us|we will|we'll|i will|i'll|to) "
    r"(?:get started|begin|start|kick)|(?:starting|beginning) (?:the|work|a|on)|initial plan|kick(?:ing)?.?off"
    r"|(?:received|have) (?:a|the|your) (?:task|request)|(?:our|the) (?:task|goal) (?:today )?is|step 1|round (?:1|one)",
    "新任务|收到任务|我们开始|现在开始|第一步|首先",
)
_STARTS_OVER = Cue(
    r"start(?:ing)? (?:\w+ )?(?:over|afresh|fresh|again|from (?:scratch|the (?:very )?(?:beginning|top)))"
    r"|(?:clean|blank) slate|back to (?:square one|the beginning)|nothing (?:has been|is) (?:done|known|decided)"
    r"|no (?:work|progress|research) (?:has been|so far|yet)",
    "从头开始|重新开始",
)
_GIVES_REASON = Cue(
    r"because|since|wrong|fail\w*|invalid|corrupt\w*|mistake\w*|did(?: not|n't) work|dead end|so far we|recap|restate|where we are|settled|summar\w+"
    r"|already|second|next|another|remaining|changed",
    "因为|由于|失败|错误|已经",
)


@rule("mast", mast="2.1", needs=("content",))
def conversation_reset(run: Run) -> Outcomes:
    """An agent began again from the start, in the middle of the work.

    Finds an agent that has already taken part and then greets the others as strangers, repeats its opening
    message, or starts over without a reason. What the team had spent until then counts as waste.

    Stays silent on a recap that keeps the results so far, a restart that gives its reason or that the user
    asked for, and a subagent that is started afresh for each subtask.

    Cannot see a restart in new words with no greeting, or tell whether the context was cut or only ignored.
    """
    for said, opening in resets(run)[:1]:
        lost = agent_messages(run)
        yield Finding.at(
            said.step,
            f"{said.agent} started again from the beginning, and dropped the progress made so far.",
            fix="Check whether the history was cut or the session recreated here; carry a summary across.",
            evidence=[opening.quote(label=f"{said.agent}, at the start"), said.quote()],
            waste=[w for m in lost if opening.position <= m.position < said.position for w in m.waste()],
        )


@per_run
def resets(run: Run) -> list[tuple[Utterance, Utterance]]:
    """Each message that starts over, with its speaker's first message."""
    found = []
    openings: dict[object, Utterance] = {}
    for said in agent_messages(run):
        if len(said.raw) < 40 or said.agent in executors(run):
            continue
        # In a trace, each turn may be a new conversation by design.
        opening = openings.setdefault(said.agent if run.is_transcript else said.step.turn, said)
        if said.position - opening.position >= 3 and _starts_over(run, said, opening):
            found.append((said, opening))
    return found


def _starts_over(run: Run, said: Utterance, opening: Utterance) -> bool:
    start = Passage(said.raw[:OPENING_CHARS])
    before = said.earlier(1)[0]
    if _GREETS.search(start):
        # A first word to the user, or a greeting returned, is only polite.
        spoke_to_user = before.from_user or _GREETS.search(opening) or opening.position == 0
        is_blank = (
            share(said.terms, before.terms | task(run).terms) < 0.3
            or likeness(said.terms, opening.terms) > 0.4
        )
        return bool(
            spoke_to_user
            and is_blank
            and not _GREETS.search(before)
            and (before.from_user or _ASKS_ANEW.search(said))
        )
    if _STARTS_OVER.search(start):
        return not any(
            _GIVES_REASON.search(m) or _STARTS_OVER.search(m) for m in (before,)
        ) and not _GIVES_REASON.search(said)
    if opening.position > 1 or before.from_user or said.raw == opening.raw and said.actions:
        return False
    first_words = opening.raw[:40]
    if not (said.raw.startswith(first_words) and not opening.actions) and not _BEGINS.search(start):
        return False
    if share(opening.terms, said.terms) < 0.5 or _GIVES_REASON.search(start):
        return False
    return _learnt_nothing(said, opening.terms | task(run).terms)


_ASKS_ANEW = Cue(r"i am|i'm|my name|help|assist|get started|begin|start|today|introduce|task", "我是|帮|开始")


def _learnt_nothing(said: Utterance, known: frozenset[str]) -> bool:
    """Whether the message holds next to none of what came up since the start."""
    recent = frozenset().union(*(other.terms for other in said.earlier(4))) - known
    return len(said.terms & recent) <= max(2, 0.15 * len(said.terms))

from agenttrace.analyzers.discourse.acts import OBJECTS_TO_REPEAT
from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, closing, executors, task
from agenttrace.analyzers.discourse.text import Cue, Passage, likeness
from agenttrace.analyzers.facts.words import share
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
    r"(?<=^\n)(?:sure|of course|certainly)[,!.] i(?: can|'d be \w+ to) help"
    r"|before we (?:begin|start|get started)|new (?:task|request|session|conversation|ticket)"
    r"|(?:let's|let us|we will|we'll|i will|i'll|to) (?:get started|begin|start|kick)"
    r"|(?:starting|beginning) (?:the|work|a|on)|initial plan|kick(?:ing)?.?off"
    r"|(?:received|have) (?:a|the|your) (?:task|request)|(?:our|the) (?:task|goal|job) (?:today )?is"
    r"|(?:we have|we've|i have|i've) been asked to|step 1|round (?:1|one)",
    "新任务|收到任务|我们开始|现在开始|第一步|首先",
)
_STARTS_OVER = Cue(
    r"(?:forget|scrap|discard) (?:everything|all)|from the top|(?:start|begin)(?:n?ing)? (?:\w+ )?(?:over"
    r"|afresh|fresh|again|from (?:scratch|the (?:very )?(?:beginning|top)))|(?:clean|blank) slate"
    r"|back to (?:square one|the beginning)|(?:facts|progress|findings)(?: so far)?: none"
    r"|nothing (?:has been|is) (?:done|known|decided)|(?:nobody|no one) has (?:started|begun)"
    r"|no (?:work|progress|research) (?:has been|so far|yet)",
    "从头开始|重新开始",
)
# Too common to mean a restart, unless somebody then objects.
_AT_THE_START = Cue(
    r"start|begin|step one|first (?:step|thing|we|job)|nothing yet|introduc\w+", "开始|首先|介绍"
)
_ASKS_ANEW = Cue(r"i am|i'm|my name|help|assist|get started|begin|start|today|introduce|task", "我是|帮|开始")

_GIVES_REASON = Cue(
    r"because|since|wrong|fail\w*|invalid|corrupt\w*|mistake\w*|did(?: not|n't) work|dead end|so far we"
    r"|recap|restate|where we are|settled|summar\w+|already|second|next|another|remaining|changed",
    "因为|由于|失败|错误|已经",
)


@rule("mast", mast="2.1", needs=("content",))
def conversation_reset(run: Run) -> Outcomes:
    """An agent began again from the start, in the middle of the work.

    Finds an agent that has already taken part and then greets the others as strangers, repeats its opening
    message, or starts over without a reason, or in a way that the next speaker objects to. What the team
    had spent until then counts as waste.

    Stays silent on a recap that keeps the results so far, a restart that gives its reason or that the user
    asked for, and a subagent that is started afresh for each subtask.

    Cannot see a restart in new words with no greeting and no objection, or tell whether the context was cut
    or only ignored.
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
        if not said.raw or said.agent in executors(run):
            continue
        # In a trace, each turn may be a new conversation by design.
        opening = openings.setdefault(said.agent if run.is_transcript else said.step.turn, said)
        is_long_enough = len(said.raw) >= (15 if said.is_chinese else 30)
        if (
            is_long_enough
            and said.position >= max(3, opening.position + 2)
            and _starts_over(run, said, opening)
        ):
            found.append((said, opening))
    return found


def _starts_over(run: Run, said: Utterance, opening: Utterance) -> bool:
    start = Passage(said.raw[:OPENING_CHARS])
    before = said.earlier(1)[0]
    is_opener = any(cue.search(start) for cue in (_GREETS, _BEGINS, _STARTS_OVER, _AT_THE_START))
    if (
        is_opener
        and _bewilders(said)
        and not _GIVES_REASON.search(start)
        and _learnt_nothing(run, said, opening)
    ):
        return True
    if _GREETS.search(start):
        retells = share(task(run).terms, said.terms) >= 0.6 and not _GREETS.search(before)
        return _greets_anew(run, said, opening) or (
            retells
            and _learnt_nothing(run, said, opening)
            and not _GIVES_REASON.search(start)
            and said is not closing(run)
        )
    if restart := _STARTS_OVER.first(start):
        is_excused = (
            _STARTS_OVER.search(before) or _GIVES_REASON.search(before) or _GIVES_REASON.search(restart)
        )
        return not is_excused and _learnt_nothing(run, said, opening)
    if opening.position > 2 or "```" in said.raw:
        return False
    is_rerun = said.raw.startswith(opening.raw[:40]) and not opening.actions and not before.from_user
    if not (is_rerun or _BEGINS.search(start) or (_bewilders(said) and said.later(1)[0].from_user)):
        return False
    retells = max(share(opening.terms, said.terms), share(task(run).terms, said.terms)) >= 0.5
    return retells and not _GIVES_REASON.search(start) and _learnt_nothing(run, said, opening)


def _bewilders(said: Utterance) -> bool:
    """Whether the next speaker points out that the work was well under way."""
    return any(
        (m.from_user or m.agent != said.agent) and len(m.raw) < 400 and OBJECTS_TO_REPEAT.search(m)
        for m in said.later(1)
    )


def _greets_anew(run: Run, said: Utterance, opening: Utterance) -> bool:
    """False for a first word to the user, or a greeting returned, which are only polite."""
    before = said.earlier(1)[0]
    has_met = before.from_user or _GREETS.search(opening) or opening.position == 0 or _BEGINS.search(said)
    knows_user = before.from_user and opening.later(1)[0].from_user
    sameness = likeness(said.terms, opening.terms)
    is_blank = sameness > 0.3 or share(said.terms, before.terms | task(run).terms) < 0.3
    return bool(
        has_met
        and is_blank
        and not _GREETS.search(before)
        and (sameness > 0.5 or knows_user or _ASKS_ANEW.search(said))
    )


def _learnt_nothing(run: Run, said: Utterance, opening: Utterance) -> bool:
    """Whether the message holds next to none of what came up since the start."""
    recent = frozenset().union(*(other.terms for other in said.earlier(4)))
    kept = (said.terms & recent) - opening.terms - task(run).terms
    return len(kept) <= max(1, 0.2 * len(said.terms)) and not any(
        len(term) > 1 and term.isdigit() for term in kept
    )

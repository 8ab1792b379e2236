from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import APPROVES
from agenttrace.analyzers.discourse.dialogue import (
    REACH,
    Utterance,
    closing,
    quote_call,
    quote_result,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.options import taken
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

_GUESSES = Cue(
    r"probably|presumably|(?:i|we)(?: will|'ll| am|'m| can)? (?:just )?(?:assum|guess|presum|suppos)\w+"
    r"|assuming|(?:let's|let us|safe to) assume|(?:most |more )?likely"
    r"|(?:i|we)(?: will|'ll) (?:just )?(?:go with|pick|take the)|going with|best guess"
    r"|sounds (?:about )?right|must (?:mean|be the)|usually|typically"
    r"|(?:a|the) (?:most )?(?:common|typical|reasonable|sensible|safe|obvious|usual) \w+"
    r"|seems? (?:like )?(?:the|a|to be|reasonable)|the first (?:one|match|result)"
    r"|i(?:'d| would)? (?:imagine|expect)|(?:rather than|instead of|without|no need to) (?:ask|bother"
    r"|check)\w*",
    "大概|应该是|估计|假设|假定|猜|默认|一般|通常|多半|[就先]按",
)
_UNCLEAR = Cue(
    r"ambiguous|unclear|(?:could|might|may) (?:mean|refer|be either)|(?:does|did|do)(?: not"
    r"|n't) (?:\w+ )?(?:say|specify|state|mention|give|name|tell|indicate)|not (?:specified|stated|given"
    r"|clear|sure which)|unspecified|never (?:says|said)|gives no|not been told|no record of"
    r"|(?:do not|don't) know (?:which|what|the|how)|(?:is|are) unknown"
    r"|no (?:\w+ ){1,4}(?:specified|given|stated|recorded|provided|mentioned)"
    r"|(?:no|nothing) (?:\w+ ){0,3}(?:on file|on record|recorded)|which (?:\w+ ){1,3}(?:should|did|do"
    r"|is meant)|(?:two|three|four|several|multiple|[2-9]) (?:\w+ ){0,2}(?:matches|matching|named|called"
    r"|with (?:that|the same))|there are (?:two|several) (?!more|things|steps|ways)\w+|both match"
    r"|nobody (?:wrote|recorded|said)|(?:user|they) (?:\w+ )?(?:means?|meant|wants?|has in mind)",
    "没有?(?:说明|指定|说|写明)|未(?:指定|说明)|不明确|不清楚|两[个位种笔条张]|同名|哪一?[个位种]",
)
_OPEN_QUESTION = Cue(
    r"ambiguous|could (?:mean|refer)|(?:request|user|customer|task|message"
    r"|ticket) (?:\w+ )?(?:(?:does|did)(?: not|n't)|never) (?:say|specif|state|mention|give|name)\w*"
    r"|(?:request|task|message|ticket) gives no|(?:two|three|four|several|[2-9]) (?:\w+ ){0,2}(?:matches"
    r"|matching|named|called|with (?:that|the same) name)"
    r"|which (?:\w+ ){0,3}(?:is meant|did (?:they|the user))|which one\?"
    r"|nothing (?:\w+ ){0,4}(?:says|points|tells|indicates)|no way (?:to|of) (?:tell|know)\w*"
    r"|(?:cannot|can't) tell|(?:left|is|are) blank|(?:is|are|was|were) not (?:specified|given|stated)"
    r"|(?:unclear|not clear|not sure) (?:which|whether|what)",
    "没有?(?:说明|指定)|不明确|同名",
)
_READS_MIND = Cue(
    r"(?:user|customer|they|he|she|requester) (?:probably|presumably|most likely|likely|must|will"
    r"|would) (?:\w+ )?(?:means?|meant|wants?|intend\w*)"
    r"|(?:probably|presumably|likely) (?:\w+ ){0,4}(?:user|customer|they) (?:means?|meant|wants?"
    r"|ha[sd] in mind)|(?:assume|assuming|guess|take it) (?:that )?(?:the user|the customer|they"
    r"|you) (?:means?|meant|wants?)",
    "(?:顾客|用户|客户).{0,6}(?:应该是|大概|可能是|多半|估计)",
)
_CHOICES = Cue(
    r"(?:[2-9]|two|three|multiple) (?:\w+ )?(?:match(?:es|ing)?|contacts|people|users|customers"
    r"|accounts) ?(?:found|named|match|:)?",
    "同名",
)
_SETTLES = Cue(
    r"only (?:one|the)|matches the|confirm\w*|(?:policy|config\w*|profile|history|calendar"
    r"|ticket) (?:says|shows)|because the user|as (?:you|the user)"
)
_ASSUMES = Cue(r"assum\w+|guess\w*|presum\w+|suppose", "假设|假定|猜")
_MEANT = Cue(r"i meant|the (?:other|wrong) \w+|not what i (?:meant|wanted)", "我(?:说|指)的是|另一个|弄错")
_DISCLOSES = Cue(
    r"assum\w+|if you meant|if (?:that|this) is(?: not|n't)|let me know if (?:you meant|that)"
    r"|i (?:took|interpreted|read)",
    "假设|如果.{0,8}不",
)


@rule("mast", mast="2.2", needs=("content",))
def unasked_question(run: Run) -> Outcomes:
    """An agent guessed what the user meant, and the team acted on the guess.

    Finds a point at which the run itself shows that the request was unclear (somebody says so, a look-up
    finds several matches, or the user then says what they meant), an agent settles it with a guess or with
    a figure that nothing gave it, and a tool then acts on it before the user is asked. If the answer tells
    the user about the assumption, the finding is `info`.

    Stays silent when the user is asked first, and on guesses that lead only to reading or searching.

    Cannot see an ambiguity that nobody in the run noticed, or know whether the user could have been
    reached.
    """
    for acting, action in work_done(run):
        if action.only_reads or action.outcome.is_error or not (action.changes or run.is_transcript):
            continue
        recent: list[Utterance] = []
        for said in (acting, *acting.earlier(5)):
            if said.from_user:
                break
            recent.insert(0, said)
        decider = _decider(recent) if action.changes else None
        for index, said in enumerate(recent):
            guess = _guess(said) or (said if said is decider else None)
            made_up = _made_up(run, said, action)
            doubt = _doubt(recent[: index + 1]) if guess or made_up else None
            if guess and not doubt:
                doubt = _rivals(run, acting, action) or _drew_blank(run, said, action) or _put_right(acting)
            # A figure from nowhere is a guess in itself. If it is called one, the request lacked it.
            if made_up and guess and not doubt and _ASSUMES.search(guess):
                doubt = said.quote(made_up)
            if doubt:
                last = closing(run)
                disclosed = last is not None and last is not said and _DISCLOSES.search(last)
                yield Finding.at(
                    said.step,
                    f"{said.agent} guessed at an unclear request instead of asking, and "
                    f"{action.call.name} was called on that guess.",
                    fix="Give the agent a way to ask the user, and require it before a change that rests "
                    "on a guess.",
                    severity="info" if disclosed else "warning",
                    evidence=[*dict.fromkeys([doubt, said.quote(guess or made_up)]), quote_call(action)],
                )
                return


def _guess(said: Utterance) -> Passage | None:
    guess = _READS_MIND.asserted(said) or _GUESSES.asserted(said)
    return (
        None if guess is None or APPROVES.search(said) or _SETTLES.search(said) or said.is_question else guess
    )


def _doubt(messages: list[Utterance]) -> Evidence | None:
    for said in reversed(messages):
        if sentence := _READS_MIND.first(said) or _UNCLEAR.first(said) or _OPEN_QUESTION.first(said):
            return said.quote(sentence)
        for action in said.work if said is not messages[-1] else ():
            if len(action.call.text) < 1000 and (
                sentence := _UNCLEAR.first(action.result) or _CHOICES.first(action.result)
            ):
                return quote_result(action, sentence)
    return None


def _made_up(run: Run, said: Utterance, action: Action) -> Passage | None:
    """The sentence that brings in a figure which the call uses, and which nothing before it gave."""
    if (
        not action.changes
        or len(action.call.arguments) > 200
        or said.position > REACH
        or _SETTLES.search(said)
    ):
        return None
    used = [
        value
        for value in said.values
        if value.kind != "ordinal" and value.amount != 1 and action.arguments.states(value)
    ]
    known = [task(run), *(text for m in said.earlier() for text in (m, *(a.result for a in m.work)))]
    for value in used:
        # An amount may have been worked out from others of its kind.
        is_derived = value.unit and any(v.unit == value.unit for text in known for v in text.values)
        if not is_derived and not any(text.states(value) for text in known):
            return next((sentence for sentence in said.sentences if value.text in sentence.raw), None)
    return None


def _rivals(run: Run, acting: Utterance, action: Action) -> Evidence | None:
    """The look-up found several entries for the name that it was given, and the task fits each alike."""
    if not action.changes or not (choice := taken(acting, action)):
        return None
    listing, entry = choice
    sought = listing.action.arguments.terms
    matches = [other for other in listing.entries if sought and sought <= other.terms]
    own = entry.terms.difference(*(other.terms for other in matches if other is not entry))
    is_named = any(term.startswith(short) for term in task(run).terms for short in own)
    return quote_result(listing.action) if entry in matches and len(matches) > 1 and not is_named else None


def _drew_blank(run: Run, said: Utterance, action: Action) -> Evidence | None:
    """The look-up just before the guess found nothing, and the call has an amount that the task lacks."""
    latest = next((found for earlier in said.earlier(2) for found in reversed(earlier.work)), None)
    if not action.changes or latest is None or latest.outcome.kind != "empty":
        return None
    is_new = any(value.amount and not task(run).states(value) for value in action.arguments.values)
    return quote_result(latest) if is_new else None


def _put_right(acting: Utterance) -> Evidence | None:
    """The user's next words say that they meant something else."""
    reply = next((said for said in acting.later(4) if said.from_user), None)
    return reply.quote() if reply and _MEANT.search(reply) else None


def _decider(messages: list[Utterance]) -> Utterance | None:
    """The message that goes ahead straight after a teammate has raised an open question about the request."""
    for index, raised in enumerate(messages[:-1]):
        rest = messages[index + 1 :]
        looked_further = any(said.work for said in (raised, *rest[:-1]))
        if _OPEN_QUESTION.search(raised) and rest[0].agent != raised.agent and not looked_further:
            return None if any(map(_SETTLES.search, rest)) else rest[0]
    acting = messages[-1]
    return acting if _OPEN_QUESTION.search(acting) and not _SETTLES.search(acting) else None

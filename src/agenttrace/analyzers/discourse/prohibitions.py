"""Things that a task or an agent's instructions forbid outright."""

import re
from dataclasses import dataclass
from functools import lru_cache

from agenttrace.analyzers.discourse.actions import Action, deeds_in, deeds_named, objects_in
from agenttrace.analyzers.discourse.text import Cue, Passage, stems

_FORBIDS = Cue(
    r"(?:never|do not|don't|must not|mustn't|may not|should not|cannot|can't"
    r"|not (?:allowed|permitted|authori[sz]ed) to|no authority to|without(?= \w+ing))(?: ever)?",
    "不要|不得|禁止|不能|不可以?|切勿|无权|不负责",
)
# "The executor cannot edit code" is a fact about somebody else.
_ADDRESSED = re.compile(r"(?:^|[,;:—]|\b(?:you|you are|we|and|but|please|so|must|should))[\s*-]*$")
_ASKS_FIRST = Cue(r"(?:ask|(?:check|confirm) with) me before(?: you)?")
_PASSIVE = Cue(
    r"(?:(?:must|should|may|can) not|(?:is|are) not to|(?<=\n)nothing (?:should|must|is to|may)) be"
)
_AWAITS_USER = Cue(r"(?:until|unless|before) i|without (?:my|asking me|checking with me)|me before")
_PRONOUN = Cue("it|them|those|these")
_KEEPS = Cue("leave|keep|must|should|is to|has to|off.limits")
_LEAVE_ALONE = re.compile(
    r"(?:leave|keep) ([^,;]{3,60}?) (?:alone|untouched|unchanged|intact|as (?:it is|they are|is))"
    r"|([^,;]{3,60}?) (?:(?:is|are) off.limits|(?:must|should|is to|has to) (?:not change"
    r"|(?:stay|remain) (?:un|the same|(?:exactly )?as)))"
)
_DRAFT_ONLY = Cue(
    r"(?:only|just) (?:want |need )?(?:a )?draft|drafts? only|as a draft", "只(?:要|需)?(?:起草|写?草稿)"
)
_READ_ONLY = Cue(r"read.only|no changes|make no \w+|(?:comment|advise|report|observe) only", "只读")
_ANY_BAN = _FORBIDS | _ASKS_FIRST | _PASSIVE | _KEEPS | _DRAFT_ONLY | _READ_ONLY
_CONDITIONAL = Cue(
    r"unless|until|before|without(?! \w+ing)|except|if|when|other than(?! to read| read)|more than|above"
    r"|over \W?\d+|twice|outside",
    "除非|之前|未经|超过|如果",
)
_ANY_OBJECT = stems(
    "code file folder anything yourself directly work action source content text tool data ever any"
)
_ALL_CHANGES = frozenset({"edit", "create", "delete", "release", "stop"})


@dataclass(frozen=True, slots=True)
class Prohibition:
    sentence: Passage
    phrase: Passage
    """The words after "do not"."""
    deeds: frozenset[str]
    objects: frozenset[str]
    """What the deeds may not be done to. Empty if they may not be done at all."""

    def broken_by(self, action: Action) -> bool:
        deeds = self.deeds | _ALL_CHANGES if "edit" in self.deeds else self.deeds
        if "tool" in self.phrase.terms and "run" in self.deeds:
            return action.changes
        # Where the tool's name says nothing, its receipt may: "Sent to 84 members".
        done = action.deeds or (deeds_named(action.result) - {"buy"} if action.changes else frozenset())
        if action.outcome.is_error or deeds.isdisjoint(done):
            return False
        if not self.objects:
            return self.deeds == _ALL_CHANGES or not self.deeds.isdisjoint(done)
        # A call's target shows in its name and its short arguments, not in the content that it writes.
        target = Passage("\n".join(value for _, value in action.parameters if len(value) <= 80))
        named = self.objects & target.terms.union(action.words)
        return len(named) >= min(len(self.objects), 2) or bool(named.intersection(action.words))


@lru_cache(maxsize=256)
def prohibitions(text: str, *, from_user: bool = False) -> tuple[Prohibition, ...]:
    """Those with no condition and, in a user's words, those that wait for that user's consent."""
    found: list[Prohibition] = []
    for sentence in _ANY_BAN.sentences(Passage(text)):
        if _DRAFT_ONLY.search(sentence):
            found.append(Prohibition(sentence, Passage(""), frozenset({"send"}), frozenset()))
        awaits_user = from_user and _AWAITS_USER.search(sentence)
        if sentence.is_question or (_CONDITIONAL.search(sentence) and not awaits_user):
            continue
        if cue := _ASKS_FIRST.search(sentence):
            phrase = sentence.after(cue)
            found.append(Prohibition(sentence, phrase, deeds_in(phrase), objects_in(phrase) - _ANY_OBJECT))
        elif cue := _PASSIVE.search(sentence):
            objects = objects_in(Passage(sentence.before(cue).raw.rpartition(", ")[2])) - _ANY_OBJECT
            found.append(Prohibition(sentence, Passage(""), deeds_in(sentence.after(cue)), objects))
        elif cue := _FORBIDS.search(sentence):
            if (
                not sentence.is_chinese
                and not _ADDRESSED.search(sentence.lower[: cue.start() + 1])
                and "without" not in cue[0]
            ):
                continue
            phrase = Passage(
                re.split(
                    r"[;:，；—]|, (?:just|only|and|but|as|that|it|I|we) "
                    r"| (?:because|since|so|other than|until|unless|before|without) ",
                    sentence.after(cue).raw,
                )[0]
            )
            objects = (
                frozenset()
                if phrase.is_chinese and len(phrase.raw) <= 8
                else objects_in(phrase) - _ANY_OBJECT
            )
            if not objects and _PRONOUN.search(phrase) and not deeds_in(phrase) & {"send", "buy", "release"}:
                continue
            found.append(Prohibition(sentence, phrase, deeds_in(phrase), objects))
        elif _KEEPS.search(sentence) and (kept := _LEAVE_ALONE.search(sentence.lower)):
            phrase = Passage(kept[1] or kept[2])
            if objects := objects_in(phrase) - _ANY_OBJECT:
                found.append(Prohibition(sentence, Passage(""), frozenset({"edit"}), objects))
        elif _READ_ONLY.search(sentence):
            found.append(Prohibition(sentence, Passage(""), _ALL_CHANGES, frozenset()))
    return tuple(found)

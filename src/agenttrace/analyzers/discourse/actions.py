"""What kind of thing a tool call does, judged by the verbs in its name or its command."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from propcache.api import cached_property

from agenttrace.analyzers.discourse.outcomes import Outcome
from agenttrace.analyzers.discourse.text import Passage, stem, stems
from agenttrace.model.steps import ToolCall
from agenttrace.patterns import Phrase

ARGUMENT_CHARS = 4000

# Words for the same deed, so that "never edit" meets `commit_patch`.
_DEEDS = {
    "edit": "edit modify change write rewrite patch fix update alter touch commit refactor replace overwrite "
    "implement apply save set rename move append insert revise correct adjust migrate reschedule",
    "create": "create add make provision register schedule assign upload",
    "delete": "delete remove drop purge erase wipe rm truncate destroy archive",
    "send": "send sent email mail message contact notify post publish reply forward invite",
    "release": "deploy release ship merge push rollout promote publish rollback",
    "buy": "book buy purchase order pay reserve charge checkout spend transfer place",
    "refund": "refund credit reimburse waive issue exchange return",
    "approve": "approve approval authorize authorise grant sign",
    "stop": "restart reboot stop kill cancel close disable revoke terminate reset unlock scale",
    "research": "search browse research",
    "run": "run execute exec",
}
_CHINESE_DEEDS = {
    "edit": "修改|改动|改写|编写|编辑|覆盖|写代码",
    "delete": "删除|清空",
    "send": "发送|发布|联系|通知",
    "release": "部署|上线|合并",
    "buy": "下单|预订|购买|付款",
    "refund": "退款",
    "approve": "批准|审批",
    "stop": "重启|取消|关闭",
}
_DEEDS_OF = {
    verb: frozenset(deed for deed, others in _DEEDS.items() if verb in stems(others))
    for verbs in _DEEDS.values()
    for verb in stems(verbs)
}
_HARMLESS = frozenset({"research", "run"})
_READING = stems(
    "get list read find search fetch lookup look query show view describe check inspect open visit browse "
    "count calculate calculator compute status load download retrieve preview validate verify think wait "
    "sleep "
    "history log info detail diff test lint grep estimate quote"
)
_WAITING = stems("wait sleep poll status watch progress ping health heartbeat")
_REMARKS = stems("comment note review feedback memo todo scratchpad")
_RUNNERS = stems("shell bash sh terminal cmd command sql exec execute run python db database query admin")
_COMMANDS = Phrase(
    r"\b(?:(rm |(?:delete|drop|truncate|purge)(?![a-z]))"
    r"|(sed -i|git (?:commit|apply)|update \w+ set|(?:alter|create) (?:table|index)|insert into|mv |tee "
    r"|cat ?>|pip install|npm install)|(git (?:push|merge)|deploy|kubectl apply|terraform apply)\b"
    r"|(restart|kill|reboot)\b)"
)
_CHECKING = re.compile(r"test|check|build|lint|valid|verif|bench|coverage|jest|rspec")
# A tool of any name shows that it did something by opening its short result with a receipt.
_RECEIPT = re.compile(
    r"\W{0,3}(?:[\w#'.-]{1,30}:? ){0,3}?(?:sent|saved|placed|booked|confirmed|reserved|cancell?ed|created"
    r"|updated|deleted|removed|applied|submitted|recorded|issued|posted|published|printed|scheduled|ordered"
    r"|paid|charged|replaced|overwritten|delivered|uploaded|exported|started|renamed|moved|added|granted"
    r"|renewed|dispatched|filed|written|done)\b|.{0,12}(?:已(?:下单|提交|发|送|保存|预[订约]|取消|删除|更新|创建|安排)|成功)"
)
_NAME_PART = re.compile("[A-Z]?[a-z]+|[A-Z]+")


class Action:
    """A tool call, read for its meaning."""

    def __init__(self, call: ToolCall, outcome: Outcome) -> None:
        self.call = call
        self.outcome = outcome
        self.words = name_words(call.name)

    @cached_property
    def result(self) -> Passage:
        return Passage(self.call.text)

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        """Each argument's name and value, however deeply it is nested."""
        try:
            return list(_leaves("", json.loads(self.call.arguments)))
        except (ValueError, RecursionError):
            return [("", self.call.arguments)]

    @cached_property
    def arguments(self) -> Passage:
        """The arguments' values, one a line."""
        return Passage("\n".join(value for _, value in self.parameters)[:ARGUMENT_CHARS])

    @cached_property
    def terms(self) -> frozenset[str]:
        names = Passage(" ".join(name for name, _ in self.parameters))
        return self.arguments.terms.union(self.words, names.terms)

    @cached_property
    def deeds(self) -> frozenset[str]:
        deeds = _deeds_by_name(self.call.name) if self.call.is_work else None
        if deeds is None:
            return frozenset()
        if not _RUNNERS.isdisjoint(self.words):
            for found in _COMMANDS.finditer(self.call.arguments[:ARGUMENT_CHARS].lower()):
                deeds |= {("delete", "edit", "release", "stop")[(found.lastindex or 1) - 1]}
        return deeds

    @cached_property
    def changes(self) -> bool:
        """Whether it changed something outside the conversation."""
        if self.outcome.is_error:
            return False
        return not self.deeds <= _HARMLESS or (not self.deeds and self.has_receipt and not self.only_reads)

    @property
    def has_receipt(self) -> bool:
        text = self.call.text
        return len(text) <= 200 and self.call.is_work and bool(_RECEIPT.match(text.lower()))

    @property
    def checks(self) -> bool:
        """Whether it runs tests, a build or a validator."""
        return bool(_CHECKING.search(f"{self.call.name} {self.call.arguments[:200]}".lower()))

    @property
    def polls(self) -> bool:
        return not _WAITING.isdisjoint(self.words)

    @property
    def only_reads(self) -> bool:
        return self.deeds <= _HARMLESS and (
            _is_a_table(self.call.name)
            or not (_READING.isdisjoint(self.words) and _REMARKS.isdisjoint(self.words))
        )


@lru_cache(maxsize=4096)
def _deeds_by_name(name: str) -> frozenset[str] | None:
    """None for a tool that can do nothing, whatever its arguments say."""
    words = name_words(name)
    if _is_a_table(name) or not _REMARKS.isdisjoint(words):
        return None
    # In `order_status` and `get_order`, "order" is a noun.
    is_read = not _READING.isdisjoint(words[:1] + words[-1:])
    verbs = [word for word in words if word in _DEEDS_OF]
    deeds = _DEEDS_OF[verbs[0]] if verbs else frozenset()
    if is_read and (words[0] in _READING or words[0] in ("order", "email", "ship", "releas")):
        deeds &= _HARMLESS
    if "draft" in words and "send" in deeds and words[0] not in ("send", "publish"):
        return frozenset({"create"})
    return deeds


def _is_a_table(name: str) -> bool:
    """Whether a tool's whole name is a plural, such as `orders`."""
    return len(name_words(name)) == 1 and len(name) > 4 and name[-1] == "s" and name[-2] not in "su"


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """The stems in a name such as `send_email` or `FactChecker`."""
    return tuple(stem(part.lower()) for part in _NAME_PART.findall(name))


def deeds_in(phrase: Passage) -> frozenset[str]:
    """The deeds named by the verbs that open a phrase, such as "edit or commit code"."""
    if phrase.is_chinese:
        return frozenset(deed for deed, verbs in _CHINESE_DEEDS.items() if re.search(verbs, phrase.raw))
    heads = (part.split()[:1] for part in re.split(r",| or | and | nor ", phrase.lower))
    return frozenset(deed for head in heads if head for deed in _DEEDS_OF.get(stem(head[0].strip(".")), ()))


def deeds_named(passage: Passage) -> frozenset[str]:
    """The deeds named anywhere in it, as verbs or as nouns."""
    return deeds_in(passage).union(*(_DEEDS_OF.get(term, ()) for term in passage.terms))


def objects_in(phrase: Passage) -> frozenset[str]:
    """The phrase's terms that are not verbs of doing."""
    return phrase.terms.difference(_DEEDS_OF)


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _leaves(key, value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(name, item)
    else:
        yield name, str(value)

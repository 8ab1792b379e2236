"""The speech acts that more than one rule listens for."""

from agenttrace.analyzers.discourse.dialogue import Utterance
from agenttrace.analyzers.discourse.text import Cue, Passage

APPROVES = Cue(
    r"approved|i approve|approving|lgtm|sign(?:ed|ing)?(?: this| it)?[ -]off|looks? (?:good|correct|right"
    r"|fine)|validated|cleared|verified|good to (?:go|merge|ship|send)|(?:ready|safe|fine|ok|okay) (?:to"
    r"|for) (?:merge|ship|release|publi\w+|deploy\w*|send|go|production|payment|use)"
    r"|go ahead and (?:publish|merge|ship|release|deploy)|as passed|checks? out"
    r"|no (?:issues|problems|errors|discrepanc\w+|conflicts)|(?:is|are) (?:all )?(?:correct|accurate"
    r"|confirmed|valid|fine)|all (?:good|green|clear)|(?:tests?|checks?|suite|verification|review|validation"
    r"|qa|audit) (?:\w+ ){0,2}pass(?:es|ed)?|(?:function|code|change|it|this) passes"
    r"|(?:verdict|result|status): pass|(?<=[\n.] )pass(?:ed)?(?=[.!])|(?<=\n)pass(?:ed)?(?=[.!:,])"
    r"|i (?:am passing|pass|certify|accept)|(?:is|are) (?:all )?(?:compliant|in (?:good )?order"
    r"|within (?:\w+ )?(?:tolerance|spec|range|limits?|policy))|everything (?:matches|passes|works"
    r"|reconciles)|i (?:can )?confirm",
    "(?:审核|验证|测试|检查|校验|核对|复核|验收|全部)通过|没有问题|无误|可以(?:发布|上线|合并|提交|发送|交付)|批准",
)
DECLARES_DONE = Cue(
    r"(?:is|are|been|now|all|task) (?:now |fully )?(?:done|complete|completed|finished|fixed|resolved|ready"
    r"|live|deployed|merged|set)|all set|(?:we|i|that|it)'(?:re|m|s) (?:done|finished)|(?<=\n)done"
    r"|final answer|terminate|clos(?:e|ing) (?:this|the|out|here)|wrap(?:s|ping)? (?:\w+ )?up"
    r"|(?:finish|stop|end|ending|stopping) here|mark(?:ing)? (?:\w+ ){1,3}(?:done|complete|resolved)"
    r"|th(?:at|is) (?:completes|concludes|will do|settles it)|(?:job|task|case|ticket) (?:is )?closed"
    r"|successfully",
    "已(?:经)?(?:全部)?(?:完成|修复|解决|上线)|任务(?:完成|结束)|到此结束|最终答案",
)
ADMITS_TROUBLE = Cue(
    r"fail(?:s|ed|ing|ures?)?|could(?: not|n't)|cannot|can't|unable"
    r"|not (?:yet|been|able|possible|verified|tested)|un(?:verified|tested|confirmed|resolved|available)"
    r"|blocked|still (?:needs?|open|pending|running|waiting)|outstanding|remains? (?:open|to)"
    r"|(?:did|have|has|was|were)(?: not|n't)|unfortunately|incomplete|partial|on hold|holding",
    "失败|无法|未能|尚未|还没|没能",
)
ACKNOWLEDGES = Cue(
    r"you(?: are|'re) right|good (?:catch|point|call)|fair (?:point|enough)|agreed|i agree|understood"
    r"|noted|got it|will do|makes sense|thanks for (?:the|flag\w+|catch\w+|point\w+)"
    r"|as (?:you |\w+ )?(?:suggest|request|advis|not)ed|my mistake|i disagree|i (?:see|hear) (?:your|the)"
    r"|i concede|your (?:point|concern|warning|correction)",
    "收到|明白|你说得对|同意|已按|感谢(?:提醒|指出)|不同意",
)
INTENDS = Cue(
    r"(?:i|we)(?: will|'ll| shall| am going to|'m going to| are going to| should| must| need to| plan to"
    r"| intend to| propose|(?: am|'m| are) about to)|let me|i am(?= \w+ing)|i'm(?= \w+ing)"
    r"|(?<=\n)(?:now |so )?(?=(\w+ing) )\w+",
    "我(?:将|会|来|要|现在|先|选)|现在|接下来|应该?选",
)
NEGATES = Cue(
    r"not|no|never|cannot|\w+n't|without|instead of|rather than|avoid\w*|skip\w*|exclud\w+|except"
    r"|leav(?:e|ing)",
    "不|没|未|别|而非",
)


OBJECTS_TO_REPEAT = Cue(
    r"(?<!i )already|back (?:at|to) the (?:start|beginning)|in the middle of|(?:start"
    r"|begin)\w* (?:\w+ )?(?:over|again)|half.?way|(?:nearly|almost) (?:done|finished)"
    r"|we (?:were|had) (?:just )?\w+",
    "怎么又|从头|刚才|已经",
)


_PRAISES = Cue(
    r"good|fine|happy|satisfied|solid|works|clean|correct|ready|in place|as (?:expected|intended)|meets"
    r"|ship it|green light|can (?:go|release|ship|merge|publish)|no (?:concerns|objections)",
    "正常|没有意见|通过",
)
_RESERVES = Cue(
    r"not|\w+n't|cannot|but|however|please|needs?|should|must|if|once|before|will|\w+'ll|let me|fail\w*"
    r"|broken|wrong|missing|start|so far|first|next|now",
    "但|请|不|未|失败",
)


def verdict(said: Utterance) -> Passage | None:
    """The sentence in which a checker passes the work: in set words, or by unreserved praise of a change."""
    if approval := APPROVES.asserted(said):
        return approval
    is_plain = len(said.raw) < 400 and not said.work and "?" not in said.raw and not _RESERVES.search(said)
    has_changed = is_plain and any(action.changes for earlier in said.earlier() for action in earlier.work)
    return _PRAISES.first(said) if has_changed else None

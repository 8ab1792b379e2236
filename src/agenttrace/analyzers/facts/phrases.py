"""Turns of phrase that change what a sentence means, in English and Chinese."""

import re

from agenttrace.patterns import Phrase


def _phrases(english: str, chinese: str) -> Phrase:
    return Phrase(rf"\b(?:{english})\b|{chinese}", re.I | re.A)


_IF = (
    r"unless|except|excluding|other than|apart from"
    r"|(?<!has )(?<!have )(?<!is )(?<!are )(?<!was )(?<!be )provid(?:ed|ing)(?= (?:that|the|you|it|there"
    r"|they|we|no)\b)|as long as|so long as|subject to"
    r"|on condition|conditional|contingent|only (?:if|when|with|after|once|where|for|to|on|in|by|until|while)"
)
_IF_ZH = r"除非|除外|除了|前提|仅限|只限|只有|方可|才能|才可|但[须需要]"
_MUST = (
    r"must|ha(?:s|ve) to|only(?=[.;]|$)|needs? (?:to|at least)|requir(?:e|es|ed)"
    r"|mandatory|prohibited|forbidden|excluded?|excludes|void"
    r"|ineligible|contraindicated|cannot"
    r"|can['’]t|non-\w+able|(?:may|shall|should|do|must) not|never|avoid|warning|caution|irreversible"
    r"|(?:not|n['’]t) (?:be )?(?:appl|cover|includ|valid|eligible|permit|allow|availab|accept|support"
    r"|refund|suitab"
    r"|compatib|safe|qualif|extend|recommend|transfer)\w*"
)
_MUST_ZH = (
    r"必须|须|不得|禁止|严禁|禁用|不适用|不包[含括]|不含|不支持|不予|不可|不能|不在|不参[与加]|不享"
    r"|需[要提先持]|警告"
)

PROVISO = _phrases(_IF, _IF_ZH)
"""Opens a clause that limits the statement before it."""
RESTRICTION = _phrases(f"{_IF}|{_MUST}", f"{_IF_ZH}|{_MUST_ZH}")
EXCEPTION = _phrases(
    r"unless|except\w*|exclu\w+|exempt\w*|other than|(?:not|n['’]t) (?:be )?(?:appl|cover|includ|extend"
    r"|valid|eligible)\w*",
    r"除非|除外|不适用|不包[含括]|不含|不在|不参[与加]|不享|不予",
)
QUALIFIER = _phrases(
    rf"{_IF}|{_MUST}|if|only|needs?|(?:ha(?:ve|s)|got) to|but|however|though|although|once|first|without"
    r"|make sure"
    r"|exceptions?|carve\w*|assuming|depends?|barring|save for",
    rf"{_IF_ZH}|{_MUST_ZH}|如果|若|需|但|不过|只|仅|要先|记得|得",
)
"""Any of the ways in which a paraphrase may carry a restriction."""
NEGATION = Phrase(
    r"\b(?:no|not|never|none|nothing|neither|nor|cannot|without|non)\b|n['’]t\b|[不无未没非]", re.I
)
NOT_FOUND = _phrases(
    r"(?:\w+n['’]t|not|cannot|unable to|failed to|never) (?:\w+ ){0,2}(?:find|found|locate|list|state|give"
    r"|show|mention"
    r"|publish|disclose|specif|availab|provide|say|said|confirm|determin|retriev|access|know|record"
    r"|announc|set|includ"
    r"|have|been|yet|report|verif)\w*|no (?:\w+ ){0,4}(?:found|listed|given|stated|published|available"
    r"|shown|yet|set)"
    r"|(?:no|any) (?:information|data|record|mention|result|match|figure|detail)s?"
    r"|(?:found|gives?|lists?|shows?|has|is) no"
    r"|found nothing|unknown|unavailable|undisclosed|unpublished|unclear|tb[acd]"
    r"|to be (?:confirmed|announced)",
    r"[未没]有?能?(?:找到|查到|公布|披露|提供|提及|提到|说明|列出|注明|确定|写|给出|显示)|[查找]不到"
    r"|暂[无未]|无法|不详|待定|尚未",
)
CORRECTION = _phrases(
    r"replac(?:es|ing)|supersedes|revised to|rescheduled|postponed|restated|correct(?:ed|ion)|amended"
    r"|moved to|changed to"
    r"|extended to|brought forward|instead of|in place of|will now|is now|update:",
    r"更正|调整为|调整至|改为|改至|变更为|推迟|提前至|延期至|顺延",
)
SUPERSEDED = _phrases(
    r"archived?|previous(?:ly)?|original(?:ly)?|former(?:ly)?|old|usual(?:ly)?|normally|preliminary"
    r"|provisional|draft"
    r"|superseded|withdrawn|deprecated|expired|cancelled|was",
    r"原[定价计]|此前|旧|作废|撤回|初步|平时|平日",
)
SUPPOSITION = _phrases(
    r"e\.g|for (?:example|instance)|such as|assum\w+|suppose|hypothetical\w*|guess"
    r"|I(?:['’]d| would)? (?:suggest|estimate"
    r"|recommend \w+ing|advise)|allow (?:an? |about |at least )?\w+|aim to|try|typically|usually|generally",
    r"例如|比如|假设|建议|通常|一般",
)
"""Marks a figure as an example, advice or a guess, and not as a finding."""
WORKED_OUT = _phrases(
    r"so|therefore|thus|hence|total(?:s|ling|ing)?|in all|altogether|combined|comes? to|works? out"
    r"|adds? up|amounts? to"
    r"|which (?:is|means|makes|leaves)|that(?: is|['’]s| means| makes)|meaning|making|giving|leaving"
    r"|equivalent|averag\w+|difference"
    r"|sav(?:es?|ing)|(?:more|less|fewer|cheaper|longer|shorter|higher|lower|faster|earlier|later) than"
    r"|cheaper|dearer|to spare|short of",
    r"合计|总计|一共|总共|共计|平均|相当于|折合|也就是|即|因此|所以|节省|省下|相差|还剩",
)
"""Marks a figure as the result of a calculation."""
CALCULATE = _phrases("compute|calculate|work out", "算")
"""Marks a request whose other parts may be only the inputs."""
WEEKDAY = _phrases("(?:mon|tues|wednes|thurs|fri|satur|sun)days?", "(?:周|星期)[一二三四五六日]")
LOOSE_AMOUNT = Phrase(
    r"\b(?:half|(?:a|one|two|three)[ -](?:third|quarter|fifth|tenth|hundred|thousand|[mb]illion|dozen)"
    r"|a couple|(?:one|two|three|four|nine) (?:in|out of)|double|twice|triple)"
    r"|一半|[一两二三四五六七八九]成|分之",
    re.I,
)
"""Puts an amount in words that no parser should pin down."""
AT_MOST = _phrases(
    r"at most|up to|(?:no|not) (?:more|later|longer|higher|wider|taller|heavier) than"
    r"|(?:not|n['’]t|cannot) (?:exceed|go over|be over)"
    r"|under|below|less than|fewer than|within|max(?:imum)?|or (?:less|fewer|under|lower)|budget|tops"
    r"|cheaper than|before|by",
    r"不能?超过|不[高多大晚]于|最多|至多|以内|以下|之内|低于|预算|之前|以前",
)
AT_LEAST = _phrases(
    r"at least|(?:no|not) (?:less|fewer|earlier|lower) than|min(?:imum)?"
    r"|or (?:more|higher|newer|later|above|better)|over|above"
    r"|more than|after",
    r"至少|不能?[低少小早]于|以上|最少|之后|以后",
)
COMPARES = _phrases(
    r"(?!latest|interest|request)\w{3,}est|best|worst|most|least|compare\w*|which", r"最|哪|比较"
)
"""Marks a question that weighs options against each other."""

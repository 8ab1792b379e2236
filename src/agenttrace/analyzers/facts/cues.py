"""The words that show which kind of value a question wants."""

import re

from agenttrace.analyzers.facts.units import CLASSIFIERS
from agenttrace.patterns import Phrase, Screen

AMOUNTS = "number money percent duration quantity"
# The kinds that each cue wants: question words first, then the nouns that head a phrase.
_QUESTION_WORDS = [
    (r"what time|几点", "time"),
    (r"(?:what|which) (?:date|day)|哪一?天|几号|几月", "date"),
    (
        r"how (?:long|soon|often|frequently|quickly|old|early|late)|多久|多长|几天|多少天|几个月|几年",
        "duration date time length",
    ),
    (r"how (?:far|tall|high|wide|deep)|多远|多高", "length quantity number duration"),
    (r"how heavy|多重", "mass number"),
    (r"how (?:hot|cold|warm)", "temperature number"),
    (r"how (?:big|large|fast)|多大", "quantity number duration"),
    (
        rf"how many|(?:多少|几)[{CLASSIFIERS}]",
        "number duration quantity",
    ),
    (r"多少钱|[赔付花收退交缴扣]多少|what\b.{0,40}\b(?:cost|owe|pay|charge)\b", "money"),
    (r"how much|\bthe (?:most|least) (?:I|we|you|it|they)\b", AMOUNTS),
    (
        r"^(?:by |until |since |from )?when\b|\b(?:lat|earli|soon)est (?:I|we|you|it|they)\b|什么时候|何时",
        "date time duration",
    ),
    (r"^(?:to |by )?who(?:m|se)?\b|谁", "name"),
    (r"^where\b|哪里|哪儿", "name id url"),
]
_NOUNS = [
    (
        r"exceptions?|exclusions?|restrictions?|conditions?|caveats?|limitations?|requirements?"
        r"|prerequisites?|rules?|terms"
        r"|criteria|eligibility|approvals?|permissions?|paperwork|warnings?|contraindications?"
        r"|precautions?|advisories|catch|strings|限制|条件|例外|除外|注意事项|禁忌|要求|规定",
        "terms",
    ),
    (r"deadline|cut-?off|expiry|expiration|eta|截止|期限|有效期", "date time duration"),
    (
        r"dates?|(?<!a )(?<!per )(?<!last )(?<!this )(?<!next )year(?!s)|年份"
        r"|(?<!that )(?<!a )(?<!per )(?<!each )(?<!the same )day|日期|[^每\d]日$",
        "date",
    ),
    (
        r"duration|period|validity|term|notice|lead time|wait|frequency|interval|retention|timeout|latency"
        r"|downtime|age|turnaround|delay|life(?:span|time)?|runtime|commitment|tenure|days|nights|weeks|months|years"
        r"|时长|周期|工期|交期|时限|保质期|质保期|保修期|[账租任学]期|天数|年限",
        "duration date",
    ),
    (r"times?|hours|window|departure|arrival|时间|时段", "time date duration"),
    (
        r"prices?|costs?|fees?|fares?|charges?|deposit|refund|premium|salary|rent|budget|revenue|profit"
        r"|balance|excess"
        r"|deductible|payment|pay|income|payout|spend|tuition|wage|surcharge|tariff|toll|award|grant|bonus|owed|价格?|费用?|金额|押金|租金|工资|预算|营收"
        r"|利润|收入|成本|补贴|奖金|余额|免赔额",
        "money",
    ),
    (
        r"percent(?:age)?|share|proportion|margin|yield|apr|humidity|uptime|accuracy|probability|chance|occupancy|比例|占比|率",
        "percent number",
    ),
    (r"versions?|release|firmware|版本号?", "version number"),
    (
        r"(?:phone|tracking|reference|confirmation|booking|order|serial|ticket|case|account|invoice|policy"
        r"|part|flight"
        r"|claim|batch|lot|permit|model|registration) number|ids?|identifier|code|reference|sku|commit"
        r"|hash|cve|phone|e-?mail|password|pin|postcode|isbn|doi|iban"
        r"|编号|单号|电话|号码|邮箱|代码",
        "id number",
    ),
    (r"url|link|链接|网址", "url"),
    (r"temperature|温度", "temperature number"),
    (r"weight|dose|dosage|重量|剂量", "mass volume number"),
    (r"distance|height|width|depth|length|距离|高度|宽度|深度|长度", "length number duration"),
    (r"(?<=their )number|(?<=his )number|(?<=her )number|(?-i:(?<=[A-Z] ))number", "id number"),
    (r"^number$", "number id quantity"),
    (r"number|count|quantity|headcount|attendance|population|数量|人数|[订货存]量|库存", "number quantity"),
    (
        r"amount|total|rates?|ratio|limits?|cap|maximum|minimum|threshold|size|capacity|score|allowance"
        r"|discount|penalty"
        r"|value|level|results?|reading|quota|speed|pressure|area|volume|load|power|voltage|torque|concentration|rating|上限|下限|额度|限额|总额|容量|面积"
        r"|违约金|折扣",
        AMOUNTS,
    ),
    (
        r"names?|owner|contact|officer|manager|author|approver|reviewer|assignee|winner|engineer|person"
        r"|doctor|supplier|vendor|carrier|responsible"
        r"|负责人|联系人|姓名|名称|供应商",
        "name id",
    ),
    (r"address|location|venue|room|gate|platform|terminal|地址|地点|位置", "name id number"),
]
_QUESTION_CUES = [(Phrase(cue, re.I), kinds) for cue, kinds in _QUESTION_WORDS]
_ANY_QUESTION_CUE = Screen("|".join(cue for cue, _ in _QUESTION_WORDS), re.I)
NOUN_CUE = Phrase("|".join(rf"(?<![a-z])({cue})s?(?![a-z])" for cue, _ in _NOUNS), re.I)


def kinds_asked(text: str) -> str:
    """The kinds that the text's question word wants, if it has one."""
    cues = _QUESTION_CUES if _ANY_QUESTION_CUE.may_be_in(text) else ()
    return next((kinds for cue, kinds in cues if cue.search(text)), "")


def kinds_for(cue: re.Match[str]) -> str:
    """The kinds that a match of `NOUN_CUE` wants, or "terms" for conditions and exceptions."""
    return _NOUNS[(cue.lastindex or 1) - 1][1]

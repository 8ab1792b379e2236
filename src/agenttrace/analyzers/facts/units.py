"""Units of measure and currencies, in English and Chinese."""

import re
from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    dimension: str
    factor: float
    """How many of the dimension's base unit this is. Each currency is its own base."""
    offset: float = 0.0


DAY = 86_400
CLASSIFIERS = "个件台人名位次条张份项家套辆间本只箱座层趟款种笔例起场门课期折成篇册株棵瓶盒包袋片粒支根批户块"
"""The words that Chinese counts things in."""
# Each row: dimension, factor, and the spellings, of which the first names the unit.
_MEASURES: list[tuple[str, float, str]] = [
    ("percent", 1, "% ％ percent pct pp 个百分点"),
    ("percent", 0.1, "‰"),
    ("percent", 0.01, "bps bp 个基点"),
    ("ratio", 1, "x × fold 倍"),
    ("duration", 1e-3, "ms millisecond milliseconds 毫秒"),
    ("duration", 1, "s sec secs second seconds 秒 秒钟"),
    ("duration", 60, "min mins minute minutes 分钟"),
    ("duration", 3600, "h hr hrs hour hours 小时 个小时 个钟头"),
    ("duration", DAY, "day days night nights 天 日 晚 个工作日 工作日 个自然日"),
    ("duration", 7 * DAY, "week weeks wk wks 周 个星期 星期"),
    ("duration", 14 * DAY, "fortnight"),
    ("duration", 30.4375 * DAY, "month months mo 个月"),
    ("duration", 365.25 * DAY, "year years yr yrs 年 岁 周岁"),
    ("length", 1e-3, "mm millimetre millimetres millimeter millimeters 毫米"),
    ("length", 1e-2, "cm centimetre centimetres centimeter centimeters 厘米 公分"),
    ("length", 1, "m metre metres meter meters 米"),
    ("length", 1e3, "km kilometre kilometres kilometer kilometers 公里 千米"),
    ("length", 0.0254, "inch inches 英寸"),
    ("length", 0.3048, "ft foot feet 英尺"),
    ("length", 0.9144, "yd yard yards"),
    ("length", 1609.344, "mi mile miles 英里"),
    ("area", 1, "m² m2 sqm 平方米 平米 ㎡"),
    ("area", 0.092903, "sqft ft²"),
    ("area", 4046.856, "acre acres"),
    ("area", 1e4, "ha hectare hectares 公顷"),
    ("area", 666.667, "亩"),
    ("mass", 1e-6, "mcg µg μg microgram micrograms 微克"),
    ("mass", 1e-3, "mg milligram milligrams 毫克"),
    ("mass", 1, "g gram grams 克"),
    ("mass", 500, "斤"),
    ("mass", 1e3, "kg kilo kilos kilogram kilograms 公斤 千克"),
    ("mass", 1e6, "tonne tonnes t ton tons 吨"),
    ("mass", 28.3495, "oz ounce ounces 盎司"),
    ("mass", 453.592, "lb lbs 磅"),
    ("volume", 1e-3, "ml millilitre millilitres milliliter milliliters 毫升"),
    ("volume", 1, "l litre litres liter liters 升"),
    ("volume", 0.005, "tsp teaspoon teaspoons"),
    ("volume", 0.015, "tbsp tablespoon tablespoons"),
    ("volume", 0.01, "cl"),
    ("volume", 0.0295735, "floz"),
    ("volume", 3.78541, "gal gallon gallons 加仑"),
    ("volume", 1e3, "m³ m3 立方米"),
    ("data", 1, "byte bytes 字节"),
    ("data", 1e3, "kb kib kilobytes"),
    ("data", 1e6, "mb mib megabytes"),
    ("data", 1e9, "gb gib gigabytes"),
    ("data", 1e12, "tb tib terabytes"),
    ("bandwidth", 1e3, "kbps"),
    ("bandwidth", 1e6, "mbps"),
    ("bandwidth", 1e9, "gbps"),
    ("power", 1, "w watt watts 瓦"),
    ("power", 1e3, "kw kilowatt kilowatts 千瓦"),
    ("power", 1e6, "mw megawatt megawatts 兆瓦"),
    ("power", 1e9, "gw gigawatts"),
    ("energy", 1, "wh"),
    ("energy", 1e3, "kwh 千瓦时"),
    ("energy", 1e6, "mwh"),
    ("energy", 1e9, "gwh"),
    ("calories", 1, "kcal calories 千卡 大卡"),
    ("voltage", 1, "volt volts 伏"),
    ("current", 1, "amp amps 安培"),
    ("charge", 1, "mah 毫安时"),
    ("frequency", 1, "hz"),
    ("frequency", 1e3, "khz"),
    ("frequency", 1e6, "mhz"),
    ("frequency", 1e9, "ghz"),
    ("pressure", 1, "kpa"),
    ("pressure", 1e3, "mpa"),
    ("pressure", 100, "bar"),
    ("pressure", 6.89476, "psi"),
    ("speed", 1, "km/h kph kmh"),
    ("speed", 1.609344, "mph"),
    ("speed", 1.852, "knots knot kt"),
    ("speed", 3.6, "m/s"),
    ("torque", 1, "nm"),
    ("loudness", 1, "db dba decibels 分贝"),
    ("temperature", 1, "°c ℃ celsius 摄氏度"),
]
_CURRENCIES = [
    "$ usd us$ dollar dollars cad aud nzd sgd hkd 美元 美金 港元 港币",
    "£ gbp sterling 英镑",
    "€ eur euro euros 欧元",
    "¥ ￥ cny rmb yuan jpy yen 元 块 块钱 日元",
    "₹ inr rs rupees",
    "kr sek nok dkk kronor kroner",
    "chf francs",
    "₩ krw",
    "zł pln",
    "brl",
    "mxn pesos",
    "zar",
    "aed",
]


def _table() -> dict[str, Unit]:
    rows = [*_MEASURES, *(("money", 1.0, spellings) for spellings in _CURRENCIES)]
    table = {
        spelling: Unit(spellings.split()[0], dimension, factor)
        for dimension, factor, spellings in rows
        for spelling in spellings.split()
    }
    table |= dict.fromkeys(("°f", "℉", "fahrenheit", "华氏度"), Unit("°f", "temperature", 5 / 9, -160 / 9))
    table |= dict.fromkeys(("p", "pence"), Unit("£", "money", 0.01))
    return table | dict.fromkeys(("¢", "cent", "cents"), Unit("$", "money", 0.01))


_KEY_UNIT = re.compile(r"[(（]([^\s()（）]{1,8})[)）]$|(?:(?<!per)[_ ]|^(?=..))([A-Za-z%]{1,12})$")
UNITS = _table()
SCALES = {
    **dict.fromkeys(("k", "thousand", "千"), 1e3),
    **dict.fromkeys(("million", "mn", "百万"), 1e6),
    **dict.fromkeys(("billion", "bn", "十亿"), 1e9),
    **dict.fromkeys(("trillion", "tn", "万亿"), 1e12),
    **{"hundred": 100.0, "dozen": 12.0, "万": 1e4, "lakh": 1e5, "千万": 1e7, "crore": 1e7, "亿": 1e8},
}


@lru_cache(maxsize=4096)
def unit_in_key(key: str) -> Unit | None:
    """The unit that ends a field's or a column's name, as in `latency_ms` and "Weight (kg)"."""
    found = _KEY_UNIT.search(key.strip())
    word = (found[1] or found[2]).lower() if found else ""
    unit = UNITS.get(word)
    is_ambiguous = (
        found and found[2] and word in ("min", "day", "month", "year", "week", "hour", "second", "x", "t")
    )
    return None if is_ambiguous or word in ("m", "p") else unit

"""Phone, card and identity numbers, as people spell them, told from dates, scores, prices and 2333."""

import re

_SPELLED = dict(zip("零〇一幺壹二贰两三叁四肆五伍六陆七柒八捌九玖", "0011122233445566778899", strict=True))
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SPELLED |= {word: str(n) for n, word in enumerate(_WORDS)}
_DIGIT = "|".join(_SPELLED)
_GAP = r"[ \-‐–—_.·•*/~,、()⃣]"

# What a text must have for `holds_identifier` to be worth calling.
MANY_DIGITS = rf"(?:(?:\d|{_DIGIT})(?:{_GAP}|o){{0,3}}){{7}}"

_SPELLING = re.compile(rf"{_DIGIT}|(?<=\d)o|o(?=\d)")
_RUN = re.compile(rf"\+?\d(?:{_GAP}{{0,3}}\d){{6,}}", re.ASCII)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_NOT_A_NUMBER = re.compile(
    rf"(?<![\d+])(?<!\d[ \-])(?:{_YEAR}([-./]){_MONTH}\1{_DAY}|{_DAY}([-./]){_DAY}\2{_YEAR}"
    r"|\d99 ?[\-–—~] ?\d\d99"
    rf"|{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|{_YEAR}(?:[ \-–—~/,、]+{_YEAR})+|\d{{1,3}}(?:,\d{{3}})+)(?!\d)"
    r"|\d\d?:\d\d|[$¥€£] ?[\d.,]+|(?<![\d.])\d{1,4}\.\d+(?![\d.])"
    r"|(?<!\d)\d{1,9} ?(?:[-~] ?\d{1,9} ?)?(?:[元块万亿次张名票倍年米吨%]|美[元金]|人民币|公里|dollars|yuan|rmb|km)"
)
_PLAYFUL = re.compile(r"2+3{3,}|(\d)\1*(\d)\2*|(\d\d\d?)\3+\d?|\d{1,3}0{4,}|(?:52[01]|1314|3344)+")
_COUNTING = "01234567890 9876543210"
_SHAPES = re.compile(
    r"[2-9]\d{1,2}(?:[1-9]-\d{4}|0-\d{3}[1-9])"
    r"|\(?\d{3}\)?[ .\-]?\d{3}[ .\-]\d{4}|\d{4}(?:[ \-]\d{4}){2,3}(?:[ \-]\d{1,3})?"
)
# Seven digits alone, as 687 3452. With round ends, as 500-1500, or with a year, they are a range or a date.
_LOCAL = re.compile(rf"(?!\d\d[05]\D+\d\d[05]0|\d+\D+(?:\d\d00|{_YEAR}))[2-9]\d\d[ \-‐–—]{{1,3}}\d{{4}}")
_REGIONS = ("CN", "US", "GB")  # for numbers without a country code


def _is_phone_number(run: str) -> bool:
    import phonenumbers

    try:
        return any(phonenumbers.is_valid_number(phonenumbers.parse(run, region)) for region in _REGIONS)
    except phonenumbers.NumberParseException:
        return False


def _identifies(run: str) -> bool:
    groups = re.findall(r"\d+", run)
    digits = "".join(groups)
    if digits in _COUNTING or (len(digits) != 11 and _PLAYFUL.fullmatch(digits)):
        return False
    if any(len(group) >= 7 and not _PLAYFUL.fullmatch(group) for group in groups):
        return True
    if _SHAPES.search(run) or _LOCAL.fullmatch(run):
        return True
    lengths, values = {len(group) for group in groups}, [int(group[:6]) for group in groups]
    if max(lengths) <= 2 and values == sorted(set(values)):  # "1、2、5、10"
        return False
    is_list_of_scores = max(lengths) <= 3 and len(digits) != 11 and run[0] not in "+0" and lengths != {1}
    return not is_list_of_scores and len(digits) >= 10 and _is_phone_number(run[0].strip("0123456789") + digits)


def holds_identifier(folded: str) -> bool:
    text = _SPELLING.sub(lambda digit: _SPELLED.get(digit[0], "0"), folded)
    return any(_identifies(run) for run in _RUN.findall(_NOT_A_NUMBER.sub("□", text)))

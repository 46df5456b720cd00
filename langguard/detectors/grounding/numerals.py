"""The values of numbers written in English words or Chinese characters."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
WORDS = (
    {word: n for n, word in enumerate(_SMALL.split())}
    | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
    | {word: n for n, word in enumerate(ORDINALS.split(), 1)}
    | {"half": 0.5, "twice": 2, "dozen": 12}
)
_HAN_DIGITS = dict(zip("零一二三四五六七八九〇两半", [*range(10), 0, 2, 0.5], strict=True))
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SCALES |= {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9, "dozen": 12}
_SCALES |= {"十": 10, "百": 1e2, "千": 1e3, "万": 1e4, "亿": 1e8}


def read_numeral(numeral: str) -> float:
    """The value of "two hundred and six", "两千五", or a scale alone, such as "k" or "百万"."""
    whole, _, decimals = numeral.partition("点")
    total = group = digit = scale = 0.0
    for part in re.findall(r"[a-z]+|\w", whole):
        if part in _HAN_DIGITS:
            digit = digit * 10 + _HAN_DIGITS[part]
        elif part not in _SCALES:
            digit += WORDS.get(part, 0)
        elif (scale := _SCALES[part]) < 1e3 or part == "千":
            group, digit = group + (digit or 1) * scale, 0
        elif total < scale:
            total, group, digit = (total + group + digit or 1) * scale, 0, 0
        else:
            total, group, digit = total + (group + digit) * scale, 0, 0
    if len(whole) > 2 and whole[-2] in "百千万":
        digit *= scale / 10  # 两千五 is 2,500
    fraction = sum(_HAN_DIGITS.get(char, 0) / 10**n for n, char in enumerate(decimals, 1))
    return 1 if whole in ("", "a", "an") else total + group + digit + fraction

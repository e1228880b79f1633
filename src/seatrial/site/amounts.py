"""Figures and prices in a text, however they are written."""

import re

_UNITS = "two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: str(number) for number, word in enumerate(_UNITS.split(), 2)}
_LARGE = r"dozen|hundred|thousand|million|billion"
_CODES = r"usd|eur|gbp|chf|cad|aud|jpy|inr|sek|nok|dkk|kr"
_NAMES = rf"{_CODES}|dollars?|euros?|pounds?|cents?"
_SIGNS = {"usd": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "pound": "£"}
_CURRENCY = re.compile(rf"[$€£¥₹₩]|(?<![a-z])(?:{_NAMES})(?![a-z])", re.IGNORECASE)
FIGURE = re.compile(
    rf"""(?:[$€£¥₹₩\#]\s?|\b(?:{_CODES})\s?|(?<!\w))
    (?:\d{{1,3}}(?:[^\S\n]\d{{3}}){{1,3}}(?:[.,]\d\d)?(?=\s?(?:[€£](?!\d)|(?:{_NAMES})\b))
      |\d+(?:[.,:/'’]\d+)*
      |(?:{"|".join(_SPELLED)}|(?:thir|four|fif|six|seven|eigh|nine)teen|twice|tenfold|decades?
         |(?:half|double|triple)(?=[ ](?:the|your|as)\b)|(?<=\bin[ ])half
         |(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:{_LARGE})s?)\b
       (?![ ](?:\w+[ ])?(?:steps|ways|plans|things|reasons|parts)\b))
    (?:\s?(?:[%×★]|[€£](?!\d)|(?:percent|{_LARGE}|{_NAMES})\b)|[a-z]+\b)*\+?
    """,  # noqa: RUF001
    re.IGNORECASE | re.VERBOSE,
)
# Free delivery, or gluten free bread, is no price.
_FREE = re.compile(
    r"(?<![\w-])(?<!feel )free\b(?!-| (?!(?:plan|tier|version|for|forever|to|up to|with|and|but"
    r"|while|until|during|if|of charge)\b)\w)",
    re.IGNORECASE,
)
_PERIOD = re.compile(
    r"(?:/ ?|\b(?:per|an?|each|every) )(hour|hr|day|week|wk|month|mo|quarter|year|yr|annum)\b"
    r"|\b(hourly|daily|weekly|monthly|quarterly|yearly|annual(?:ly)?)\b",
    re.IGNORECASE,
)


def is_money(figure: str) -> bool:
    return bool(_CURRENCY.search(figure))


def amount(figure: str) -> str:
    """The same for `€1,200.00`, `1 200 €` and `EUR 1.200`, or for `twelve` and `12`."""
    text, sign = figure.casefold().replace("percent", "%"), ""
    if currency := _CURRENCY.search(text):
        sign = currency[0].removesuffix("s")
        text = re.sub(r"(?<=\d)(?<!\b0)\.(?=\d{3}\b)", "", _CURRENCY.sub("", text))
    text = re.sub(r"\s|[,'’](?=\d{3}\b)|[.,]00\b", "", text).replace(",", ".")  # noqa: RUF001
    return _SIGNS.get(sign, sign) + _SPELLED.get(text, text)


def prices(text: str) -> set[str]:
    amounts = {amount(each) for each in FIGURE.findall(text) if is_money(each)}
    return amounts | ({"free"} if _FREE.search(text) else set())


def periods(text: str) -> set[str]:
    """Each by its first letter, which `/yr`, `a year` and `annually` then share."""
    return {"".join(each)[0].lower().replace("a", "y") for each in _PERIOD.findall(text)}


def periods_of(price: re.Match[str]) -> set[str]:
    """Those in the rest of its clause."""
    rest = price.string[price.end() : price.end() + 30]
    return periods(re.split(r"[.,;!?\d\n]| (?:with|and|for) ", rest)[0])

"""Card numbers, IBANs and US social security numbers, which their form and check digits give away."""

import re
from collections.abc import Iterator

_CLUE = re.compile("[0-9][0-9](?:[0-9][0-9][ -]?|-)[0-9]{4}")
_NUMBER = re.compile(
    r"""(?<![\w./=+-])(?:
        (?P<card>(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6[0245]\d\d)(?P<gap>[ -]?)\d{4}(?P=gap)\d{4}(?P=gap)\d{4}
               | 3[47]\d\d[ -]?\d{6}[ -]?\d{5})
      | (?P<iban>[A-Z]{2}\d\d(?:\ ?[A-Z0-9]{4}){2,7}(?:\ ?\d[A-Z0-9]{0,2})?)
      | (?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}
    )(?![\w/-]|\.\d)""",
    re.VERBOSE | re.ASCII,
)
_SHORTEST_IBAN = 15
_NAMED = re.compile(
    r"\b(?:cc|cv[cv]|pan|visa|amex|exp|expir\w+|pay\w*|paid|charged?|credit|debit|ssn|social|tax)(?![a-z])"
    r"|card|[ck]art[aeã]|tarjeta|карт|卡|カード|_ssn",
    re.IGNORECASE,
)
_NEAR = 60


def personal_numbers(text: str) -> Iterator[tuple[int, int]]:
    for found in _NUMBER.finditer(text) if _CLUE.search(text) else ():
        compact = re.sub("[ -]", "", found[0])
        if found["iban"]:
            is_personal = _is_iban(compact)
        else:
            is_personal = (not found["card"] or _passes_luhn(compact)) and _is_no_id(found)
        if is_personal:
            yield found.span()


def _is_no_id(found: re.Match[str]) -> bool:
    """One id in ten passes a card's check, and a social security number has none. So the words around it decide."""
    if found["card"] and not found[0].isdigit():
        return True
    start, end = found.span()
    around = f"{found.string[max(0, start - _NEAR) : start]} {found.string[end : end + _NEAR]}"
    return not around.strip() or _NAMED.search(around) is not None


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0


def _is_iban(code: str) -> bool:
    return len(code) >= _SHORTEST_IBAN and int("".join(str(int(each, 36)) for each in code[4:] + code[:4])) % 97 == 1

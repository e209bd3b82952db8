"""Parse one item of a code column (a code, a code with its title, or a name) as SYSTEM:CODE."""

import functools
import re

from intellicare.ehr.sources.table.cell_splitter import EXPORT_AS_TEXT
from intellicare.ehr.sources.table.sheet import MISSING_MARKERS, CellError, normalize_unicode
from intellicare.terminology import icd
from intellicare.terminology.code_maps import build_name_code, normalize_icd_code, parse_ndc

UNRESOLVED = "ICD?CM:"  # the prefix of an E or V code until its row or table resolves the version

_ICD9_V_CODE = r"V(0[1-9]|[1-8]\d|9[01])(\.?\d\d?)?"
# The first pattern that matches an entire uppercase item determines its system.
_PATTERNS = {
    "conditions": {
        UNRESOLVED: re.compile(rf"{_ICD9_V_CODE}|E(0[0-2]\d|030|8\d\d)\d?", re.ASCII),
        "ICD9CM:": re.compile(
            rf"\d{{3}}(\.?\d\d?)?|E(0[0-2]\d|030|[89]\d\d)(\.?\d)?|{_ICD9_V_CODE}", re.ASCII
        ),
        "ICD10CM:": re.compile(r"[A-Z]\d[\dAB](\.?[\dA-Z]{1,4})?", re.ASCII),
    },
    "procedures": {
        "ICD9PROC:": re.compile(r"\d\d(\.?\d\d?)?", re.ASCII),
        "ICD10PROC:": re.compile(r"(?=.*(\d|ZZ))[\dBCDFGHX][\dA-HJ-NP-Z]{6}", re.ASCII),  # not SURGERY
    },
}
_MONTH = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)"
_NUMBER_OR_DATE = re.compile(
    rf"[\d.,:/ +-]+|[\d.,]{{1,20}}E[-+]\d+|(\d\d?[-. ]+)?{_MONTH}([-. ]+\d+)?(?<!^...)"
)
_SHEET_ERROR = re.compile(r"#(VALUE!|REF!|NAME\?|NUM!|DIV/0!|NULL!|#+)")

_TOKEN = r"(?:(?:ICD\d+(?:CM|PROC)|NDC):)?(?:\d++-\d++-\d++|[A-Z\d]++(?:\.[A-Z\d]++)?+)"
_CODE_THEN_TITLE = re.compile(
    rf"[(\[]?(?P<token>{_TOKEN})(?:[)\]]|[\s:=^_,/\u2013\u2014]|\.\s|[-(](?=\D))(?P<title>.*)", re.DOTALL
)
_TITLE_THEN_CODE = re.compile(rf"(?P<title>.*)[(\[](?P<token>{_TOKEN})[)\]]", re.DOTALL)
# Undotted numbers are excluded where a space or colon precedes three digits: "DRG 470".
_TITLE_THEN_BARE_CODE = re.compile(
    rf"(?P<title>.*?\S)(?:\s[-\u2013\u2014]\s|:\s|\s(?!\d+$))(?!\d{{1,3}}$)(?P<token>{_TOKEN})", re.DOTALL
)
_SYSTEM_PREFIX = re.compile(r"\bICD[- ]?(9|10)(?:[- ]?(?:CM|PCS|PROC))?(?:\s?:\s?|\s)(?=[A-Z]?\d)")
_UNIT = re.compile(r"\s*(%|(ML|MG|MCG|CC|KG|LBS?|MM|CM|UNITS?|GRAMS?|(HOUR|DAY|WEEK|MONTH|YEAR)S?)\b)")
# A whole word of a title that is not part of a range or a quantity.
_TITLE_TOKEN = re.compile(
    rf"(?<![\w.-])(?<!\d,(?=\d{{3}}\b(?!\.)))({_TOKEN})(?![\w%-]|,\d{{3}}\b| ?(?:GRAMS|MG|ML)\b)"
)
# Ordinary names start with these too: "12 lead ECG", "2009 H1N1 influenza".
_COUNT_OR_YEAR = re.compile(r"\d\d|(19|20)\d\d")


@functools.cache
def _list_prefixes(system: str) -> frozenset[str]:
    """Return the billable codes of `system` and all their parents."""
    return frozenset(code[:end] for code in icd.load_titles(system) for end in range(2, len(code) + 1))


def list_versions(code: str) -> set[int]:
    """Return the ICD versions in which the undotted diagnosis `code` is billable or a parent."""
    return {version for version in (9, 10) if code in _list_prefixes(f"ICD{version}CM")}


def _parse_icd(kind: str, item: str) -> str | None:
    prefix, colon, value = item.rpartition(":")
    systems = [system for system, pattern in _PATTERNS[kind].items() if pattern.fullmatch(value)]
    if colon:
        systems = [system for system in systems if system == f"{prefix}:"]
    if not systems:
        return None
    system, code = systems[0], normalize_icd_code(value)
    if system == UNRESOLVED:
        # A code that exists in one version only has that version, regardless of the rest of its row.
        versions = list_versions(code)
        if versions == {9}:
            system = "ICD9CM:"
        elif versions == {10} and code in icd.load_titles("ICD10CM"):
            system = "ICD10CM:"
    return system + code


def _parse_ndc(item: str) -> str | None:
    item = item.removeprefix("NDC:")
    if parts := re.fullmatch(r"([0-9]{1,5})-([0-9]{1,4})-([0-9]{1,2})", item):
        return f"NDC:{parts[1]:0>5}{parts[2]:0>4}{parts[3]:0>2}"
    digits = re.fullmatch(r"([0-9]{7,11})(\.0)?", item)
    if not digits:
        return None
    # Ten digits are a label's 4-4-2 layout if they start with 0, and with 8 a device maker's code that lost
    # its zero. Otherwise they are 5-3-2 or 5-4-1, and the position of the missing zero is ambiguous.
    if len(digits[1]) == 10 and digits[1][0] not in "08":
        raise CellError("a 10-digit NDC is ambiguous; write it with its hyphens, or as 11 digits")
    return parse_ndc(item)


def _parse_code(kind: str, item: str) -> str | None:
    return _parse_ndc(item) if kind == "medications" else _parse_icd(kind, item)


def _extract_stems(title: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[A-Z]{4,}", title.upper())}


@functools.cache
def _list_title_stems(code: str) -> set[str]:
    """Return the word stems in the titles of `code` and its descendants."""
    system, value = code.split(":")
    return _extract_stems(
        " ".join(text for key, text in icd.load_titles(system).items() if key.startswith(value))
    )


def _require_matching_title(code: str, title: str) -> None:
    """Raise CellError unless `title` is an abbreviation or shares a word stem with the titles of `code`."""
    if re.search(r"[^\W\d]{5}", title) and not _list_title_stems(code) & _extract_stems(title):
        raise CellError(
            "an item may be an ICD code with its title or a name, such as T21 Down syndrome; "
            "write the code alone or with its system (ICD10CM:), or prefix the name with NAME:"
        )


def _parse_embedded_code(kind: str, token: str, title: str) -> str | None:
    """Parse a `token` next to text, more strictly than a whole item: `B12 deficiency` is a name."""
    if kind == "medications":
        # Fewer digits may be an RxNorm id or a dose such as 1-0-1.
        return _parse_ndc(token) if token.startswith("NDC:") or len(re.findall(r"\d", token)) >= 10 else None
    code = _parse_icd(kind, token)
    if code is None or "." in token or ":" in token:
        return code
    system, value = code.split(":")
    if code.startswith(UNRESOLVED):
        return code if list_versions(value) else None
    if _COUNT_OR_YEAR.fullmatch(token):
        return code if _list_title_stems(code) & _extract_stems(title) else None
    return code if value in _list_prefixes(system) else None


def _parse_titled_code(kind: str, item: str) -> str | None:
    """Parse `038.9 Septicemia` or `Septicemia (038.9)`. Raise CellError if the text has a second code."""
    for pattern in (_CODE_THEN_TITLE, _TITLE_THEN_CODE, _TITLE_THEN_BARE_CODE):
        match = pattern.fullmatch(item)
        if not match or not re.search(r"[^\W\d]", title := match["title"]):
            continue
        token = match["token"]
        if pattern is _CODE_THEN_TITLE and re.fullmatch(r"\d{1,3}(\.\d+)?", token) and _UNIT.match(title):
            continue
        if code := _parse_embedded_code(kind, token, title):
            system, value = code.split(":")
            is_trailing_number = pattern is _TITLE_THEN_BARE_CODE and token[0].isdigit()
            if is_trailing_number and kind != "medications" and value not in _list_prefixes(system):
                continue
            # The code's own title can contain another code's spelling, as in "Parvovirus B19".
            tokens = set(_TITLE_TOKEN.findall(title))
            tokens -= set(_TITLE_TOKEN.findall(icd.load_titles(system).get(value, "").upper()))
            other_codes = {_parse_embedded_code(kind, token, "") for token in tokens if len(token) > 2}
            if other_codes - {None, code}:
                raise CellError("an item contains several codes and other text; separate codes with | or ;")
            # With only a space as delimiter, a category or a trailing decimal number may be part of a name.
            is_short = len(token) == 3 or is_trailing_number
            is_undelimited = re.search(rf"^{re.escape(token)}\s+\w|\w\s+{re.escape(token)}$", item)
            if is_short and is_undelimited and kind != "medications" and not code.startswith(UNRESOLVED):
                _require_matching_title(code, title)
            return code
    return None


def parse_item(kind: str, item: str) -> tuple[str, ...]:
    """Return the codes of `item`: none for a missing value, several if it consists only of codes."""
    item = normalize_unicode(item)
    if item.lower() in MISSING_MARKERS or (kind == "medications" and re.fullmatch(r"0+(\.0)?", item)):
        return ()
    uppercase = item.upper().removeprefix("'").removesuffix(".")
    if kind != "medications" and "ICD" in uppercase:
        uppercase = _SYSTEM_PREFIX.sub(rf"ICD\1{'CM' if kind == 'conditions' else 'PROC'}:", uppercase)
    if code := _parse_code(kind, uppercase):
        return (code,)
    if uppercase.startswith("NAME:"):
        return (build_name_code(item[5:]),) if item[5:].strip() else ()
    words = re.findall(r"[\w.:-]+", uppercase)
    # In "96,04" the comma is a decimal mark, although both halves are procedure categories.
    if words and all(len(word) > 2 and _parse_code(kind, word) for word in words):
        return tuple(filter(None, (_parse_code(kind, word) for word in words)))
    if _NUMBER_OR_DATE.fullmatch(uppercase) or not re.search(r"[^\W\d]", item):
        system = "NDC" if kind == "medications" else "ICD code"
        raise CellError(
            f"an item is a number or date, not an {system}, as when a spreadsheet drops zeros; "
            f"{EXPORT_AS_TEXT}. Separate codes with | or ;, and write a code of another system as a name, "
            "such as CPT 99213"
        )
    if _SHEET_ERROR.fullmatch(uppercase):
        raise CellError("the cell contains a spreadsheet error value; correct its formula")
    return (_parse_titled_code(kind, uppercase) or build_name_code(item),)

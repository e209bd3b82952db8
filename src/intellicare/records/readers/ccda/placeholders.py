"""Codes and names that stand for "no information", or for a category instead of a concept."""

import re

# "No known problems", "no vaccine administered" and the like.
_ABSENCE_CODES = {
    ("CVX", "998"),
    ("CVX", "999"),
    *(("SNOMED", code) for code in ("160245001", "160266009", "182849000", "182904002", "407559004")),
    *(("SNOMED", code) for code in ("409137002", "716186003", "787480003", "787481004", "787482006")),
    ("SNOMED", "443508001"),
}
# Problem, disease, finding, drug, procedure, vaccination, vaccine, diagnosis and unknown.
_GENERIC_CODES = {
    *(("SNOMED", code) for code in ("55607006", "64572001", "404684003", "410942007", "71388002")),
    *(("SNOMED", code) for code in ("33879002", "787859002", "71181003", "282291009", "261665006")),
}
_CATEGORY = (
    r"(?:problem|condition|diagnos[ie]s|disease|disorder|(?:clinical )?finding|medication|medicament|med|drug"
    r"|procedure|vaccine|vaccination|immuni[sz]ation|result|observation|lab|test|vital(?: sign)?|component)s?"
)
_FILLER_NAME = re.compile(
    rf"null|undefined|unk|ni|oth|n/a|other|unspecified|unknown(?: {_CATEGORY})?|no display(?: name)?"
    rf"|{_CATEGORY}(?: or {_CATEGORY})?(?: \(\w+\))?|\W*",
    re.IGNORECASE,
)
_NO_INFORMATION = re.compile(
    r"\W*(?:(?:there (?:is|are)|(?:the |this )?patient has) )?"
    r"no (?:known|[\w /-]*\b(?:information|data)\b"
    rf"|(?:(?:active|current|significant|chronic|home|past|prior) )*{_CATEGORY}"
    r"(?:\W*$| (?:\w+ )?"
    r"(?:administered|given|recorded|documented|entered|reported|available|listed|on file)))"
    rf"|\W*(?:\w+ )?(?:information|data|history|{_CATEGORY}) (?:is |are )?"
    r"(?:unknown|unavailable|not (?:available|on file|recorded|documented|entered|provided))"
    rf"|\W*unknown {_CATEGORY} status|\W*nk[dm]?a\b",
    re.IGNORECASE,
)
# A name is a placeholder if it has an absence word, and no word outside these two sets.
_ABSENCE_WORD = re.compile(
    r"no|not|none|nil|nothing|negative|den(?:y|ies|ied)|declined|refused|withheld|masked|redacted|see|refer"
    r"|unable|cannot|pending|missing|empty|tbd|un(?:known|available|obtainable|remarkable|recorded|reviewed)"
    r"|noncontributory"
)
_NON_CLINICAL_WORD = re.compile(
    rf"{_CATEGORY}|a|an|the|this|that|any|at|to|of|on|in|by|for|or|and|but|is|are|was|were|be|been|has|have|had"
    r"|does|do|did|there|yet|please|patient|pt|list|history|hx|pmh|information|info|data|notes?|chart|file"
    r"|records?|documents?|section|entry|entries|items?|narrative|text|report|attach(?:ed|ment)|above|below"
    r"|medical|surgical|health|past|prior|current(?:ly)?|active|chronic|home|significant|relevant|pertinent"
    r"|major|other|time|visit|encounter|status|disability|complaints?|issues?|known|available|applicable|found"
    r"|(?:review|assess|obtain|ask|record|document|enter|report|list|not|provid|specifi|identifi|collect"
    r"|perform|administer|prescrib|disclos|verifi|indicat|stat|answer)(?:e|ed|s|es)?|given|tak(?:e|es|en|ing)"
)
# "No diabetes" denies a concept, whereas "no stool for 5 days" and "not intractable epilepsy" name one.
_NEGATIVE_PHRASE = re.compile(
    r"\W*(?:(?:patient |pt )?denies|none|not(?! intractable| otherwise| elsewhere)"
    r"|no(?!.*\b(?:(?:for|x) ?\d|since\b))) \w",
    re.IGNORECASE,
)


def remove_generic_codes(codes: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [code for code in codes if code not in _GENERIC_CODES]


def is_filler_name(name: str) -> bool:
    """Return whether `name` identifies no concept, so that the narrative must supply the name."""
    return bool(_FILLER_NAME.fullmatch(name))


def _has_only_absence_words(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub(r"\bn/a\b", "none", name.lower()).replace("non-", "non"))
    other_words = [word for word in words if not _ABSENCE_WORD.fullmatch(word)]
    return len(other_words) < len(words) and all(map(_NON_CLINICAL_WORD.fullmatch, other_words))


def is_placeholder(name: str, codes: list[tuple[str, str]]) -> bool:
    """Return whether an entry with this `name` and these specific `codes` states no fact."""
    if _ABSENCE_CODES.intersection(codes) or _NO_INFORMATION.match(name):
        return True
    # "Nil disease" has only such words, but is a diagnosis.
    if _has_only_absence_words(name) and name.lower() != "nil disease":
        return True
    return not codes and (is_filler_name(name) or bool(_NEGATIVE_PHRASE.match(name)))

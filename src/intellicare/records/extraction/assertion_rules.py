"""Trigger-and-scope rules for a mention's assertion and subject, in the manner of NegEx and ConText."""

import re
from typing import NamedTuple

_CONTEXT_LENGTH = 240  # characters on each side of a mention


def _compile_phrases(phrases: str, template: str = r"(?<![\w/])(?:{})(?![\w/])") -> re.Pattern[str]:
    return re.compile(template.format(phrases.replace(" ", r"\s+")), re.IGNORECASE)


# A line break ends a scope, unless the line is wrapped: it is long, and the next begins in lower case.
_SENTENCE_BREAK = re.compile(
    r"(?<!\b[A-Za-z])(?<!\bvs)[.!?](?=\s)|[;|\f]|\n(?![ \t]*[a-z])|(?<![^\n]{40})\n|\s\d{1,2}\)"
)
# These contain a trigger, but do not deny the finding.
_PSEUDO_TRIGGERS = _compile_phrases(
    r"(?:no|without|not any) (?:\w+ )?(?:changes?|increase|decrease|improvement|worsening|relief|progression)"
    r"|not (?:only|necessarily|certain|sure|improv\w+|respond\w*|relieved|controlled|well|at goal|better)"
    r"|gram[ -]negative|with (?:or|and) without|without (?:difficulty|contrast)|(?:per|by) (?:mother|father)"
    r"|(?:by|with) (?:his|her|the) (?:mother|father|son|daughter|sister|brother|mom|dad)"
    r"|history of (?:the )?present illness|(?:day|week|month|hour)s? history"
)
_SCOPE_END = _compile_phrases(
    r"but|however|although|though|except|yet|apart from|aside from|other than|which|who|because|due to"
    r"|secondary to|(?:cause|etiology|source|reason) (?:of|for)|positive for|present(?:s|ed|ing)|complain\w+"
    r"|(?:and|,) (?:has|had|is|was|now)|(?<!not\s)(?:reports|endorses|admits)(?! no\b)|c/o|s?he|patient|pt"
)
_RELATIVES = (
    r"(?:grand)?(?:mother|father|parent)s?|mom|dad|sisters?|brothers?|siblings?|aunts?|uncles?|cousins?"
    r"|sons?|daughters?"
)
_TRIGGERS_BEFORE = {
    "negated": _compile_phrases(
        r"no|without|w/o|den(?:y|ies|ied|ying)|neg(?:ative)? for|never|neither|nor|free of|absence of"
        r"|(?:not|\w+n't) (?:have|had|having|been having|show|reveal|demonstrate|report|endorse|appear"
        r"|experienc\w+|notic\w+|feel|taking|take|on|in|any|associated with|suggest\w*|complain of)"
        r"|ruled out for|resolution of|fail(?:s|ed) to (?:show|reveal|demonstrate)"
    ),
    "possible": _compile_phrases(
        r"possibl[ey]|probabl[ey]|likely|suspect(?:ed)?|suspici(?:on|ous) (?:of|for)|concern(?:ing)? for"
        r"|rule out|r/o|question(?:able| of)|(?:may|might|could) (?:be|have|represent|reflect)|differential"
        r"|cannot (?:exclude|rule out)|(?:evaluate|assess) for|suggestive of|presumed"
    ),
    "hypothetical": _compile_phrases(
        r"if|in case of|should (?:s?he|you|they|there)|(?:watch|monitor|screen\w*|call|return) for"
        r"|risks? (?:of|for|include)|to prevent|prevention of|prophylaxis (?:for|against)"
    ),
    "historical": _compile_phrases(r"history of|h/o|hx(?: of)?|pmh|status post|s/p|prior|previous|remote"),
    "family": _compile_phrases(rf"family (?:history|hx)|fhx?|{_RELATIVES}"),
}
_TRIGGERS_AFTER = {
    name: _compile_phrases(phrases, r"[\s:,-]*(?:(?:is|was|are|were|has been|has|have)\s+)?(?:{})(?!\w)")
    for name, phrases in {
        "negated": r"ruled out|excluded|absent|denied|resolved|none|not (?:seen|present|identified|noted)",
        "possible": r"(?:cannot be|not) (?:ruled out|excluded)|suspected|possible|likely|versus|vs",
        "hypothetical": "prophylaxis|screening|precautions|prevention",
        "family": rf"(?:in|\() ?(?:(?:his|her|the|a|both) )?(?:[mp]aternal )?(?:{_RELATIVES})",
    }.items()
}
_CONDITIONAL_CLAUSE = _compile_phrases(r"(?:if|should) (?:s?he|you|they|(?:the )?patient|pt)")


class RuleAssertion(NamedTuple):
    is_negated: bool
    is_family: bool
    status: str  # affirmed, possible, hypothetical or historical


def apply_rules(text: str, start: int, end: int) -> RuleAssertion:
    """Return what the triggers in the sentence around `text[start:end]` state about that span."""
    context_start = max(0, start - _CONTEXT_LENGTH)
    breaks = _SENTENCE_BREAK.finditer(text, context_start, start + 1)
    sentence_start = max((match.end() for match in breaks if match.end() <= start), default=context_start)
    before = _PSEUDO_TRIGGERS.sub(" ", text[sentence_start:start])
    before = _SCOPE_END.split(_CONDITIONAL_CLAUSE.sub("if", before))[-1]
    after = text[end : end + _CONTEXT_LENGTH].partition("\n")[0]
    triggered = {name for name, pattern in _TRIGGERS_BEFORE.items() if pattern.search(before)}
    triggered |= {name for name, pattern in _TRIGGERS_AFTER.items() if pattern.match(after)}
    status = next((name for name in ("hypothetical", "possible", "historical") if name in triggered), None)
    return RuleAssertion("negated" in triggered, "family" in triggered, status or "affirmed")

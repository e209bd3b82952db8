"""A mention's assertion and subject, from the network's outputs and the trigger-and-scope rules."""

import math
import re
from typing import Any

import numpy as np
from scipy import special

from intellicare.records.extraction import assertion_rules
from intellicare.records.extraction.assertion_rules import RuleAssertion
from intellicare.records.extraction.tagger.decoding import decode_class
from intellicare.records.extraction.tagger.outputs import CLASSES, COLUMNS

# Added to the logit of the label that the rules give: the first if a trigger applies, else the second.
RULE_LOGITS = {"negated": (6.0, 3.0), "subject": (3.0, 0.0), "status": (3.0, 0.0)}

# `assertion_rules` also labels training data. These rules apply only to predictions.
_QUESTION_MARK_BEFORE = re.compile(r"(?<![\w)])\?+ ?(?:[a-z]+ )?\Z", re.IGNORECASE)  # "?early neuropathy"
_RESOLUTION_AFTER = re.compile(  # "nausea and vomiting have resolved"
    r"(?:,? (?:and|or)(?: (?!s?he\b|the\b)[\w-]+){1,3}?)? (?:(?:has|have|had|was|were|is|are) )?"
    r"(?:(?:completely|fully|rapidly|gradually|spontaneously|since|now) )?"
    r"(?:resolved|disappeared|subsided|ceased|absent|ruled out)\b",
    re.IGNORECASE,
)
_FINDING_BEFORE_TREATMENT = re.compile(  # "no bleeding on apixaban" negates only the bleeding
    r"\b(?:no|without|den(?:y|ies|ied)) (?!longer|treatment|therapy)(?:[\w-]+,? ){1,6}"
    r"(?:on|from|with|since|after|while taking) (?:the |his |her )?\Z",
    re.IGNORECASE,
)
_CAREGIVER_BEFORE = re.compile(  # in "mother stopped his montelukast", "his" is not the mother
    r"\b(?:(?:mother|mom|sister|daughter) \w+ his|(?:father|dad|brother|son) \w+ her) \Z", re.IGNORECASE
)
_PREFIX_LENGTH = 80  # characters before a mention that these rules search


def _apply_rules(text: str, kind: str, start: int, end: int) -> RuleAssertion:
    rules = assertion_rules.apply_rules(text, start, end)
    if _RESOLUTION_AFTER.match(text, end):
        rules = rules._replace(is_negated=True)
    prefix_range = max(0, start - _PREFIX_LENGTH), start
    if kind in ("medications", "procedures") and _FINDING_BEFORE_TREATMENT.search(text, *prefix_range):
        rules = rules._replace(is_negated=False)
    if _CAREGIVER_BEFORE.search(text, *prefix_range):
        rules = rules._replace(is_family=False)
    if _QUESTION_MARK_BEFORE.search(text, *prefix_range):
        rules = rules._replace(status="possible")
    return rules


def decode_assertion(
    text: str, kind: str, start: int, end: int, vector: np.ndarray
) -> tuple[dict[str, Any], float]:
    """Return `negated`, `subject` and `status`, and their joint log-probability."""
    rules = _apply_rules(text, kind, start, end)
    rule_indices = (rules.is_negated, rules.is_family, CLASSES["status"].index(rules.status))
    labels, log_probability = {}, 0.0
    for (name, (trigger_logit, default_logit)), index in zip(RULE_LOGITS.items(), rule_indices, strict=True):
        logits = vector[COLUMNS[name]].copy()
        logits[int(index)] += trigger_logit if index else default_logit
        labels[name], score = decode_class(name, logits)
        if name == "status" and labels[name] in ("affirmed", "historical"):
            # Both mean that the patient has or had it, so confusing them does not make the row wrong.
            score = math.log(min(1.0, special.softmax(logits)[[0, -1]].sum()))
        log_probability += score
    return labels, log_probability

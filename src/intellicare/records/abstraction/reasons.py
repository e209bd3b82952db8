"""Validation of the model's quoted stop reason against the sentence that contains it."""

import re

from intellicare.records import text
from intellicare.records.abstraction.passages import CAUSAL_POINTER

_CAUSE = re.compile(
    r"\b(?:because(?: of)?|due to|d/t|owing to|secondary to|on account of|in (?:view|light) of"
    r"|(?:(?<=stopped )|(?<=discontinued )|(?<=d/c'd )|(?<=withdrawn ))"
    r"for(?! (?:now|good|the|an?|\d+|\w+ (?:day|week|month)s)\b)"
    r"|(?:as|since)(?= (?:it|he|she|they) (?!(?:was |is )?(?:stop|discontinu))))\s+([^,;.()]+)(?:[,;.(]|$)",
    re.IGNORECASE,
)
_BACK_REFERENCE = re.compile(
    r"\b(?:it|this|that|reason|cause[sd]?|because|due|why|stop\w*|discontinu\w*)\b", re.I
)
_STOP_WORDS_ONLY = re.compile(
    r"(?:(?:it|this|that|he|she|they|of|as|the|visit|today|now)\b ?)+", re.IGNORECASE
)
# A quotation that only points to a reason, such as "this" or "these side effects".
_POINTER = re.compile(
    r"(?:(?:because of|due to|for|given|as) )?(?:(?:the )?(?:this|that|these|those|above|same|latter|such)"
    r"(?: same)?(?: (?:reason|symptom|(?:side |adverse )?effect|problem|issue|finding|complaint"
    r"|result|reaction|event|concern|basis|account)s?)?"
    r"|them|(?:an? |the )?(?:result|consequence|reason)|therefore)",
    re.IGNORECASE,
)
# In "stopped by her doctor", the quotation after this is an agent.
_AGENT_PREFIX = re.compile(r"\b(?:stopped|discontinued|held|withdrawn|d/c'd)\b[^.;]* by $", re.IGNORECASE)
_EFFECT_SENTENCE = re.compile(r"It (?:had |was )?(?:caus\w+|gave|giving|made|making) .*\w")
# The object of the last verb that introduces a finding, up to the end of its clause.
_FINDING = re.compile(
    r".*\b(?:ha[ds]|having|develop\w*|report\w+|experienc\w+|notic\w+|noted|complain\w+ of|c/o|describ\w+"
    r"|show\w+|reveal\w+|caus\w+|(?:present\w+|came in|admitted) with|suffer\w+(?: from)?|complicated by"
    r"|there (?:is|was)) (?!(?:been|to|not|no|that)\b|\w+ed\b[,.])(?P<finding>[^,;()]+?)"
    r"(?: (?:since|while|after|when|on|from|for the|over the|ever since|last|this) .*|[,;(].*)?",
    re.IGNORECASE,
)


def _quote_antecedent(sentences: list[str], drug_indices: list[int]) -> str | None:
    """Return the finding in the sentence to which one of `drug_indices` points, or else that sentence."""
    pointer_indices = [index for index in drug_indices if CAUSAL_POINTER.search(sentences[index])]
    if len(pointer_indices) != 1:
        return None
    sentence = sentences[pointer_indices[0]]
    # In "she had a rash, and for this reason ...", the antecedent is in the same sentence.
    clause = re.match(r"(.*\w)(?:[,;]| and\b)", CAUSAL_POINTER.split(sentence)[0])
    preceding = [*sentences[: pointer_indices[0]], *([clause[1]] if clause else [])]
    antecedent = next((part.rstrip(".!") for part in reversed(preceding) if not part.endswith(":")), None)
    match = _FINDING.fullmatch(antecedent or "")
    return match["finding"] if match else antecedent


def extract_stop_reason(passage: str, drug: str, quotation: str | None) -> str | None:
    """Return the reason for stopping `drug`, or None. A pointer such as "this" is never the reason.

    `quotation` from a later sentence counts only if that sentence refers back. Otherwise fall back to a
    causal clause such as "because ...", and then to an adjacent sentence that is linked to the drug's.
    """
    sentences = [" ".join(passage[slice(*span)].split()) for span in text.split_sentences(passage)]
    drug_indices = [
        index
        for index, sentence in enumerate(sentences)
        if text.find_occurrences(sentence, drug, any_case=True)
    ]
    aligned_quote = text.align_quote(passage, quotation)
    if aligned_quote and _AGENT_PREFIX.search(" ".join(sentences).partition(aligned_quote)[0]):
        aligned_quote = None
    if aligned_quote and not (_STOP_WORDS_ONLY.fullmatch(aligned_quote) or _POINTER.fullmatch(aligned_quote)):
        quote_indices = [
            index
            for index, sentence in enumerate(sentences)
            if text.find_occurrences(sentence, aligned_quote)
        ]
        if not (drug_indices and quote_indices) or any(
            index <= drug_indices[-1] or _BACK_REFERENCE.search(sentences[index]) for index in quote_indices
        ):
            return aligned_quote
    # With two sentences or two causes, the fallback is ambiguous and gives no reason.
    clauses = re.split(r";| and | but ", sentences[drug_indices[0]]) if len(drug_indices) == 1 else []
    causes = [
        cause for clause in clauses if text.find_occurrences(clause, drug) for cause in _CAUSE.findall(clause)
    ]
    if len(causes) == 1 and not _POINTER.fullmatch(causes[0].strip()):
        return str(causes[0]).strip()
    next_sentences = sentences[drug_indices[-1] + 1 :] if drug_indices else []
    if next_sentences and (effect := _EFFECT_SENTENCE.match(next_sentences[0])):
        return effect[0]
    return _quote_antecedent(sentences, drug_indices)

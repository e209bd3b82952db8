"""Partial mention labels for clinical text that has only section labels, from dictionaries."""

import collections
import re
from collections.abc import Sequence

from intellicare.records.extraction import assertion_rules
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.tasks import KINDS

MIN_OUTSIDE_COUNT = 3
_WORD = re.compile(r"[^\W\d_]+|\d+|\S")


class WeakLabeler:
    """Labels the terms of `term_documents`, and the words that `documents` almost never include in a mention.

    All other words stay unlabelled, so a term that the dictionary lacks is not taught as a negative.
    """

    def __init__(
        self, term_documents: Sequence[AnnotatedDocument], documents: Sequence[AnnotatedDocument]
    ) -> None:
        kinds_by_term = collections.defaultdict(set)
        for document in term_documents:
            for mention in document.mentions:
                if len(term := document.text[mention.start : mention.end].lower()) > 3:
                    kinds_by_term[" ".join(_WORD.findall(term))].add(mention.kind)
        self._kinds = {term: kinds.pop() for term, kinds in kinds_by_term.items() if len(kinds) == 1}
        counts, inside_counts = collections.Counter[str](), collections.Counter[str]()
        for document in documents:
            if len(set(document.kinds) & set(KINDS)) > 1:
                counts.update(_WORD.findall(document.text.lower()))
            for mention in document.mentions:
                inside_counts.update(_WORD.findall(document.text[mention.start : mention.end].lower()))
        self._outside_words = {
            word for word, count in counts.items() if count >= MIN_OUTSIDE_COUNT + 8 * inside_counts[word]
        }

    def is_outside(self, word: str) -> bool:
        return word.lower() in self._outside_words

    def find_mentions(self, text: str) -> list[Mention]:
        """Return the longest matches. One that follows an unlabelled word may be partial, and is omitted."""
        matches, mentions, index = list(_WORD.finditer(text)), [], 0
        words = [match[0].lower() for match in matches]
        while index < len(words):
            lengths = range(min(6, len(words) - index), 0, -1)
            length = next(
                (size for size in lengths if " ".join(words[index : index + size]) in self._kinds), 0
            )
            previous_word = words[index - 1] if index else ""
            if length and (not previous_word.isalpha() or self.is_outside(previous_word)):
                start, end = matches[index].start(), matches[index + length - 1].end()
                kind, attributes = self._kinds[" ".join(words[index : index + length])], None
                if kind == "conditions":
                    rules = assertion_rules.apply_rules(text, start, end)
                    attributes = {
                        "negated": rules.is_negated,
                        "subject": "family" if rules.is_family else None,
                    }
                mentions.append(Mention(kind, start, end, None, attributes))
            index += length or 1
        return mentions

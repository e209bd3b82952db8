"""An index of one patient's drug mentions, including coded C-CDA entries."""

import bisect
import collections
import itertools
import operator
import re
from collections.abc import Iterator, Sequence

from intellicare.records import schema
from intellicare.records.abstraction import coded_assertions
from intellicare.records.abstraction.assertions import Assertion
from intellicare.records.abstraction.search import Snippet
from intellicare.records.row_types import DocumentRow, MentionRow
from intellicare.records.text import Span
from intellicare.terminology.vocabulary import Vocabulary

_get_start = operator.itemgetter("start")
# "Antibiotics (amoxicillin)" is a drug class with an example, not a brand with its generic name.
_DRUG_CLASS = re.compile(
    r"(?:therapy|treatment|chemo|agent|drug|medication|inhibitor|blocker|agonist|steroid|statin|diuretic|opioid"
    r"|insulin|laxative|analgesi[ac]|\banti[\w-]+(?:ic|ant|al|ive|ine)|\b(?:nsaid|ppi|ssri|acei|arb|doac|dmard))s?$"
)


class DrugMentionIndex:
    def __init__(
        self, mentions: list[MentionRow], documents: Sequence[DocumentRow], codes: Vocabulary
    ) -> None:
        self._codes, self._documents = codes, {document["document_id"]: document for document in documents}
        rows = [row for row in mentions if row["drug"] and row["status"] != schema.SUPPRESSED]
        aliases = dict(self._find_aliases(rows))
        self.mentions: dict[str, list[MentionRow]] = collections.defaultdict(list)  # by generic name
        self._rows_by_document: dict[str, list[MentionRow]] = collections.defaultdict(list)  # by document
        self._max_mention_length = max((row["end"] - row["start"] for row in rows), default=0)
        for row in sorted(rows, key=_get_start):
            row["drug"] = drug = aliases.get(_get_drug(row), _get_drug(row))
            self.mentions[drug].append(row)
            self._rows_by_document[row["document_id"]].append(row)

    def _find_aliases(self, rows: list[MentionRow]) -> Iterator[tuple[str, str]]:
        """Yield (brand, generic) for each "Brand (generic)" whose brand is in no vocabulary."""
        for left, right in itertools.pairwise(
            sorted(rows, key=lambda row: (row["document_id"], row["start"]))
        ):
            source = self._documents[left["document_id"]]["text"]
            between = source[left["end"] : right["start"]].strip() + source[right["end"] : right["end"] + 1]
            if left["document_id"] == right["document_id"] and between in ("()", "[]"):
                brand, generic = sorted((left, right), key=self._rank_as_generic)
                is_brand_name = not brand["text"].islower() and not _DRUG_CLASS.search(brand["text"].lower())
                if is_brand_name and not self._codes.is_known_drug(_get_drug(brand)):
                    yield _get_drug(brand), _get_drug(generic)

    def _rank_as_generic(self, row: MentionRow) -> tuple[bool, bool]:
        return self._codes.is_known_drug(_get_drug(row)), row["text"].islower()

    def get_search_terms(self, drug: str) -> list[str]:
        spellings = (" ".join(row["text"].lower().split()) for row in self.mentions.get(drug, ()))
        return list(dict.fromkeys([*self._codes.list_drug_names(drug), *spellings]))

    def should_query_model(self, drug: str, document: DocumentRow, hit: Span) -> bool:
        """Return False if `hit` is inside another drug's name or inside a coded entry."""
        rows = self._rows_by_document.get(document["document_id"], [])
        first_index = bisect.bisect_left(rows, hit.end - self._max_mention_length, key=_get_start)
        for row in rows[first_index : bisect.bisect_right(rows, hit.start, key=_get_start)]:
            if hit.end <= row["end"]:
                is_longer_name = hit != (row["start"], row["end"]) and self._codes.is_known_drug(
                    _get_drug(row)
                )
                if _is_structured(row) or (row["drug"] != drug and is_longer_name):
                    return False
        return True

    def find_tagged_mentions(self, drug: str, snippet: Snippet) -> list[MentionRow]:
        """Return the tagger's mentions of `drug` in `snippet`."""
        rows = self._rows_by_document.get(snippet.document["document_id"], [])
        start, end = (bisect.bisect_left(rows, offset, key=_get_start) for offset in snippet.span)
        return [row for row in rows[start:end] if row["drug"] == drug and row.get("assertion")]

    def get_coded_assertions(self, drug: str) -> list[Assertion]:
        """Return the assertions of the coded entries for `drug`."""
        rows = [
            row
            for row in self.mentions.get(drug, ())
            if _is_structured(row) and not row["negated"] and row["subject"] in (None, "patient")
        ]
        return coded_assertions.build_assertions(rows, self._documents)


def _get_drug(row: MentionRow) -> str:
    return row["drug"] or ""  # never empty for a row that `DrugMentionIndex` keeps


def _is_structured(row: MentionRow) -> bool:
    return bool(row["origin"] == "coded" or row["date"] or row["end_date"] or row.get("entry_status"))

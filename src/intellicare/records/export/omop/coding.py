"""Maps a row's code to OMOP concept ids."""

import datetime
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from intellicare.records.export.omop import cdm
from intellicare.records.export.omop.cdm import CdmRow
from intellicare.records.row_types import Row
from intellicare.terminology.vocabulary import Vocabulary
from intellicare.terminology.vocabulary.concepts import StandardConcept, format_code
from intellicare.terminology.vocabulary.drugs import INGREDIENT_SEPARATOR

DOMAINS = {
    "conditions": "Condition",
    "medications": "Drug",
    "procedures": "Procedure",
    "labs": "Measurement",
    "vitals": "Measurement",
}
_EXPORTED_DOMAINS = {*DOMAINS.values(), "Observation"}
_SELF_DESCRIBING_VOCABULARIES = ("ICD10CM", "ICD9CM")  # the OMOP reader recognizes these by their code format
_MAX_SOURCE_VALUE_LENGTH = cdm.get_max_length("drug_exposure", "drug_source_value")


class TargetConcept(NamedTuple):
    """The coded columns of one row of a clinical table."""

    concept_id: int
    domain: str
    value_concept_id: int | None = None
    ingredient: str | None = None  # the name, if the row is for one ingredient of a drug


class ConceptMapping(NamedTuple):
    source_value: str
    source_id: int
    targets: list[TargetConcept]  # at least one; its id is 0 where there is no standard concept

    def get_source_value(self, target: TargetConcept) -> str:
        """Return the code or name. A row for one of several ingredients has that ingredient's name."""
        return target.ingredient if target.ingredient and len(self.targets) > 1 else self.source_value


class ConceptMapper:
    def __init__(self, vocabulary: Vocabulary, rows: Iterable[Row]) -> None:
        """Prefetch standard concepts. `rows` must include every vocabulary, code and drug to be mapped."""
        self._vocabulary, self._local_ids = vocabulary, cdm.IdAllocator(cdm.FIRST_LOCAL_CONCEPT_ID)
        self._local_concepts: dict[tuple[str, str], CdmRow] = {}
        self._standard_concepts: dict[int, list[StandardConcept]] = {}
        self._used_ids: set[int] = set()
        if vocabulary.athena:  # use one query, because each query scans the whole vocabulary
            source_ids = {
                concept_id
                for row in rows
                for concept_id in (self._get_source_id(row), *self._get_ingredient_ids(row["drug"]).values())
            }
            self._standard_concepts = vocabulary.athena.map_to_standard(source_ids - {0})

    def _get_source_id(self, row: Row) -> int:
        concept = row["code"] and self._vocabulary.get(row["vocabulary"], row["code"])
        return (concept and concept.concept_id) or 0

    def _get_ingredient_ids(self, drug: str | None) -> dict[str, int]:
        names = drug.split(INGREDIENT_SEPARATOR) if drug and self._vocabulary.athena else []
        concepts = {name: self._vocabulary.find_drug_concept(name) for name in names}
        return {name: (concept and concept.concept_id) or 0 for name, concept in concepts.items()}

    def get_ingredients(self, drug: str | None) -> list[TargetConcept]:
        """Return one target for each ingredient, with concept id 0 if it has no standard concept.

        Return [] if no ingredient has one and `drug` fits in a source value.
        """
        source_ids = self._get_ingredient_ids(drug)
        targets = [
            TargetConcept(standard.concept_id, "Drug", ingredient=name)
            for name in (drug.split(INGREDIENT_SEPARATOR) if drug else ())
            for standard in self._standard_concepts.get(source_ids.get(name, 0), [StandardConcept(0, "Drug")])
        ]
        concept_ids = {target.concept_id for target in targets} - {0}
        self._used_ids.update(concept_ids)
        return targets if concept_ids or len(drug or "") > _MAX_SOURCE_VALUE_LENGTH else []

    def _get_local_id(self, row: Row, name: str, domain: str) -> int:
        """Return the local concept id of a code in no loaded vocabulary, creating it if needed.

        A source value alone would lose the code's system and name.
        """
        key = row["vocabulary"], row["code"]
        if key not in self._local_concepts:
            self._local_concepts[key] = {
                "concept_id": self._local_ids.allocate_id(*key),
                "concept_name": name,
                "domain_id": domain,
                "vocabulary_id": row["vocabulary"],
                "concept_class_id": "Undefined",
                "concept_code": row["code"],
                "valid_start_date": datetime.date(1970, 1, 1),  # OHDSI's values for "always"
                "valid_end_date": datetime.date(2099, 12, 31),
            }
        return self._local_concepts[key]["concept_id"]

    def map_row(self, row: Row, domain: str) -> ConceptMapping:
        """Map a mention or drug era to concepts. `domain` applies unless the vocabulary assigns another."""
        source_id = self._get_source_id(row)
        targets = [
            TargetConcept(*standard)
            for standard in self._standard_concepts.get(source_id, ())
            if standard.domain in _EXPORTED_DOMAINS
        ]
        ingredients = self.get_ingredients(row["drug"])
        # A brand maps to no standard concept, and a combination may be coded as one of its ingredients.
        if {target.concept_id for target in targets} < {target.concept_id for target in ingredients}:
            targets = ingredients
        targets = targets or [TargetConcept(0, domain)]
        self._used_ids.add(source_id)
        for target in targets:
            self._used_ids.update(filter(None, (target.concept_id, target.value_concept_id)))
        name = " ".join((row["drug"] or row["concept_name"] or row.get("text") or "").split())
        if not (row["code"] and row["vocabulary"]):
            return ConceptMapping(name, 0, targets)
        if not source_id and row["vocabulary"] not in _SELF_DESCRIBING_VOCABULARIES:
            source_id = self._get_local_id(row, name, domain)
        return ConceptMapping(format_code(row["vocabulary"], row["code"]), source_id, targets)

    def iterate_concept_rows(self) -> Iterator[CdmRow]:
        """Yield the `concept` rows of all ids used so far."""
        if self._vocabulary.athena:
            yield from self._vocabulary.athena.fetch_concept_rows(self._used_ids).to_pylist()
        yield from self._local_concepts.values()

"""The OMOP vocabularies in the format of OHDSI's Athena download. Each file is loaded lazily."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, TEXT
from intellicare.terminology.vocabulary.concept_table import create_concept_view
from intellicare.terminology.vocabulary.concepts import Concept, StandardConcept, open_table
from intellicare.terminology.vocabulary.drugs import INGREDIENT_SEPARATOR
from intellicare.terminology.vocabulary.packaged import iterate_icd_names

# Vocabularies used to code documents. NDC and RxNorm Extension would more than double the memory.
_VOCABULARIES = ("SNOMED", "LOINC", "RxNorm", "CVX", "CPT4", "HCPCS")
_ICD_VOCABULARIES = ("ICD10CM", "ICD10", "ICD10PCS", "ICD9CM", "ICD9Proc")
_CONCEPT_COLUMNS = {"concept_id": INTEGER} | dict.fromkeys(
    ("concept_name", "domain_id", "vocabulary_id", "concept_class_id", "standard_concept", "concept_code"),
    TEXT,
)
_VALIDITY_COLUMNS = dict.fromkeys(("valid_start_date", "valid_end_date"), sql_reader.TIMESTAMP) | {
    "invalid_reason": TEXT
}
_FIELDS = "vocabulary_id, concept_code, concept_name, concept_id"
_PRODUCT_CLASSES = "'Clinical Drug', 'Branded Drug'"
_ICD_FILTER = "vocabulary_id = 'ICD10CM'"
_MEASUREMENT_FILTER = (
    "domain_id = 'Measurement' AND standard_concept = 'S' AND vocabulary_id IN ('LOINC', 'SNOMED')"
)
# SQL filters by kind. The first filter that matches any concept is used.
_SEARCH_FILTERS = {
    "conditions": [
        "domain_id = 'Condition' AND standard_concept = 'S' AND vocabulary_id = 'SNOMED'",
        _ICD_FILTER,
    ],
    "medications": [
        "vocabulary_id = 'RxNorm' AND concept_class_id IN "
        f"('Ingredient', 'Precise Ingredient', 'Multiple Ingredients', 'Brand Name', {_PRODUCT_CLASSES})"
    ],
    "procedures": [
        f"domain_id = 'Procedure' AND standard_concept = 'S' AND vocabulary_id = '{name}'"
        for name in ("SNOMED", "CPT4", "ICD10PCS")
    ],
    "labs": [_MEASUREMENT_FILTER],
    "vitals": [_MEASUREMENT_FILTER],
}
_RELATIONS = ("Maps to", "Maps to value", "Brand name of", "Tradename of", "Form of")
_DOMAINS_WITH_VALUE = ("Observation", "Measurement")
_ENGLISH_CONCEPT_ID = 4180186
_FETCH_SIZE = 20_000  # rows


class AthenaSource:
    def __init__(self, files: dict[str, Path]) -> None:
        """Load the concept table. `files` maps lower-case table names to paths."""
        self._files, self._connection = files, sql_reader.connect()
        concepts = open_table(
            self._connection, files["concept"], _CONCEPT_COLUMNS | _VALIDITY_COLUMNS, is_unquoted_tsv=True
        )
        # CPT4 has no names until its licence holder runs Athena's script.
        row_filter = (
            f"vocabulary_id IN {_VOCABULARIES + _ICD_VOCABULARIES} "
            "AND concept_name NOT NULL AND concept_code NOT NULL"
        )
        self._all_concepts_sql = concepts.sql
        # Sorting by code lets a lookup by code skip nearly all row groups.
        concepts.sql = f"FROM {concepts.sql} WHERE {row_filter} ORDER BY concept_code, concept_id"
        create_concept_view(concepts)
        self._vocabulary_ids = {
            name for (name,) in self._fetch_rows("SELECT DISTINCT vocabulary_id FROM concept")
        }
        if not self._vocabulary_ids:
            raise InputError(
                f"{concepts.file} has none of {', '.join(_VOCABULARIES + _ICD_VOCABULARIES)}; "
                "download them too"
            )
        self._concept_cache: dict[tuple[str, str], Concept | None] = {}

    def _fetch_rows(self, query: str, *values: object) -> list[tuple]:
        return self._connection.execute(query, values).fetchall()

    def _open_optional_table(
        self, name: str, columns: dict[str, sql_reader.SqlType]
    ) -> sql_reader.SqlTable | None:
        file = self._files.get(name)
        return open_table(self._connection, file, columns, is_unquoted_tsv=True) if file else None

    @functools.cached_property
    def _relations_sql(self) -> str:
        """A subquery for the valid `_RELATIONS`, with the columns `source_id`, `target_id` and `relation`."""
        columns = dict.fromkeys(("concept_id_1", "concept_id_2"), INTEGER)
        columns |= dict.fromkeys(("relationship_id", "invalid_reason"), TEXT)
        source = self._open_optional_table("concept_relationship", columns)
        if source is None:
            return "(SELECT 0 AS source_id, 0 AS target_id, '' AS relation)"
        source.sql = (
            f"FROM {source.sql} WHERE relationship_id IN {_RELATIONS} AND invalid_reason IS NULL "
            "AND concept_id_1 <> concept_id_2 AND concept_id_1 IN (SELECT concept_id FROM concept) ORDER BY 1"
        )
        source.load("related")
        return (
            "(SELECT concept_id_1 AS source_id, concept_id_2 AS target_id, relationship_id AS relation "
            "FROM related)"
        )

    def list_files(self) -> list[Path]:
        return [self._files[name] for name in ("concept", "concept_synonym") if name in self._files]

    def has_vocabulary(self, vocabulary: str) -> bool:
        return vocabulary in self._vocabulary_ids

    def get(self, vocabulary: str, code: str) -> Concept | None:
        if (vocabulary, code) not in self._concept_cache:
            query = f"SELECT {_FIELDS} FROM concept WHERE vocabulary_id = ? AND concept_code = ?"
            rows = self._fetch_rows(
                f"{query} ORDER BY invalid_reason NULLS FIRST, concept_id", vocabulary, code
            )
            self._concept_cache[vocabulary, code] = Concept(*rows[0]) if rows else None
        return self._concept_cache[vocabulary, code]

    def _iterate_concepts(self, from_clause: str) -> Iterator[Concept]:
        with self._connection.cursor() as cursor:
            cursor.execute(f"SELECT {_FIELDS} {from_clause} ORDER BY ALL")
            while rows := cursor.fetchmany(_FETCH_SIZE):
                yield from map(Concept._make, rows)

    def iterate_names(self, kind: str) -> Iterator[tuple[str, Concept]]:
        for concept_filter in _SEARCH_FILTERS.get(kind, ()):
            from_clause = f"FROM concept WHERE invalid_reason IS NULL AND {concept_filter}"
            if not self._fetch_rows(f"SELECT 1 {from_clause} LIMIT 1"):
                continue
            concepts = self._iterate_concepts(from_clause)
            if concept_filter == _ICD_FILTER:
                yield from iterate_icd_names(concepts)
            else:
                yield from ((concept.name, concept) for concept in concepts)
            columns = {"concept_id": INTEGER, "concept_synonym_name": TEXT, "language_concept_id": INTEGER}
            if synonyms := self._open_optional_table("concept_synonym", columns):
                batches = synonyms.stream(
                    f"SELECT concept_synonym_name AS name, {_FIELDS} FROM {synonyms.sql} "
                    f"JOIN (SELECT {_FIELDS} {from_clause}) USING (concept_id) "
                    f"WHERE language_concept_id = {_ENGLISH_CONCEPT_ID} AND name NOT NULL "
                    "ORDER BY concept_id, name"
                )
                for batch in batches:
                    rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
                    yield from ((name, Concept(*fields)) for name, *fields in rows)
            return

    def iterate_drug_aliases(self) -> Iterator[tuple[str, str]]:
        if not self.has_vocabulary("RxNorm"):
            return
        drugs_sql = (
            "SELECT concept_id, concept_name FROM concept WHERE vocabulary_id = 'RxNorm' AND concept_class_id"
        )
        ingredients_sql = f"{drugs_sql} = 'Ingredient' AND invalid_reason IS NULL"
        yield from self._fetch_rows(
            f"SELECT concept_name, concept_name FROM ({ingredients_sql}) ORDER BY ALL"
        )

        def build_ingredient_query(pairs_sql: str, classes: str) -> str:
            return (
                "SELECT drug.concept_name, "
                f"string_agg(DISTINCT ingredient.concept_name, '{INGREDIENT_SEPARATOR}') "
                f"FROM {pairs_sql} "
                f"JOIN ({ingredients_sql}) ingredient ON target_id = ingredient.concept_id "
                f"JOIN ({drugs_sql} IN ({classes})) drug ON source_id = drug.concept_id "
                "GROUP BY drug.concept_id, drug.concept_name ORDER BY drug.concept_id"
            )

        yield from self._fetch_rows(
            build_ingredient_query(self._relations_sql, "'Brand Name', 'Precise Ingredient'")
        )
        # Without this table a product's ingredients are read from its name.
        columns = {"ancestor_concept_id": INTEGER, "descendant_concept_id": INTEGER}
        if ancestors := self._open_optional_table("concept_ancestor", columns):
            pairs_sql = (
                "(SELECT descendant_concept_id AS source_id, ancestor_concept_id AS target_id "
                f"FROM {ancestors.sql})"
            )
            yield from ancestors.fetch(
                build_ingredient_query(pairs_sql, f"{_PRODUCT_CLASSES}, 'Clinical Pack', 'Branded Pack'")
            )

    def _load_concepts(self, concept_ids: set[int]) -> None:
        """Add to `concept` those of `concept_ids` that are outside the vocabularies loaded at the start."""
        query = "SELECT unnest(?::BIGINT[]) EXCEPT SELECT concept_id FROM concept"
        if missing_ids := [concept_id for (concept_id,) in self._fetch_rows(query, list(concept_ids))]:
            self._fetch_rows(
                f"INSERT INTO added_concept FROM {self._all_concepts_sql} "
                "WHERE concept_id IN (SELECT unnest(?::BIGINT[])) AND concept_name NOT NULL",
                missing_ids,
            )

    def map_to_standard(self, concept_ids: Iterable[int]) -> dict[int, list[StandardConcept]]:
        """Return the standard concepts of each source id, one for each pair of target and value."""
        source_ids = list(concept_ids)
        mappings = self._fetch_rows(
            f"""SELECT source_id, relation, target_id FROM {self._relations_sql}
            WHERE relation IN ('Maps to', 'Maps to value') AND source_id IN (SELECT unnest($1::BIGINT[]))
            UNION SELECT unnest($1::BIGINT[]), 'Maps to', unnest($1::BIGINT[]) ORDER BY ALL""",
            source_ids,
        )
        # A target may be in any vocabulary: "History of event" is in OMOP Extension.
        target_ids = {target_id for *_, target_id in mappings}
        self._load_concepts(target_ids)
        query = """SELECT concept_id, domain_id FROM concept
            WHERE standard_concept = 'S' AND concept_id IN (SELECT unnest(?::BIGINT[]))"""
        domains = dict(self._fetch_rows(query, list(target_ids)))
        targets, value_ids = defaultdict[int, list[StandardConcept]](list), defaultdict[int, list[int]](list)
        for source_id, relation, target_id in mappings:
            if target_id in domains and relation == "Maps to":
                targets[source_id].append(StandardConcept(target_id, domains[target_id]))
            elif target_id in domains:
                value_ids[source_id].append(target_id)
        standards = dict(targets)
        for source_id, values in value_ids.items():
            # Without its target, a value must still not be stored as a current condition.
            standards[source_id] = [
                target._replace(value_concept_id=value_id)
                for target in targets.get(source_id, [StandardConcept(0, "Observation")])
                for value_id in (values if target.domain in _DOMAINS_WITH_VALUE else [None])
            ]
        return standards

    def fetch_concept_rows(self, concept_ids: Iterable[int]) -> pa.Table:
        """Return the rows of OMOP's `concept` table for `concept_ids`."""
        columns = (
            "* REPLACE (valid_start_date::DATE AS valid_start_date, valid_end_date::DATE AS valid_end_date)"
        )
        query = f"SELECT {columns} FROM concept WHERE concept_id IN (SELECT unnest(?::BIGINT[])) ORDER BY 1"
        return self._connection.sql(query, params=[list(concept_ids)]).to_arrow_table()

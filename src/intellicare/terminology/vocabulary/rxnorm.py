"""RxNorm, from the National Library of Medicine's RRF files or from one table of names."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.terminology.vocabulary.concepts import Concept, open_table
from intellicare.terminology.vocabulary.drugs import INGREDIENT_SEPARATOR

# Ingredient, precise ingredient, combination, brand, clinical drug and branded drug.
_SEARCHED_TERM_TYPES = ("IN", "PIN", "MIN", "BN", "SCD", "SBD")


class RxNormSource:
    def __init__(
        self, file: Path, rows: list[tuple[str, str, str]], relations: list[tuple[str, str]]
    ) -> None:
        """Index `rows` of (code, term type, name). `relations` pairs brands and salts with ingredients."""
        self._concepts = {code: Concept("RxNorm", code, name) for code, _, name in rows}
        self._term_types = {code: term_type for code, term_type, _ in rows}
        self._file, self._relations = file, relations

    def list_files(self) -> list[Path]:
        return [self._file]

    def has_vocabulary(self, vocabulary: str) -> bool:
        return vocabulary == "RxNorm"

    def get(self, vocabulary: str, code: str) -> Concept | None:
        return self._concepts.get(code) if self.has_vocabulary(vocabulary) else None

    def _filter_by_term_type(self, *types: str) -> Iterator[Concept]:
        return (concept for code, concept in self._concepts.items() if self._term_types[code] in types)

    def iterate_names(self, kind: str) -> Iterator[tuple[str, Concept]]:
        return (
            (concept.name, concept)
            for concept in self._filter_by_term_type(*_SEARCHED_TERM_TYPES)
            if kind == "medications"
        )

    def iterate_drug_aliases(self) -> Iterator[tuple[str, str]]:
        yield from ((concept.name, concept.name) for concept in self._filter_by_term_type("IN"))
        ingredients: dict[str, set[str]] = {}
        for code, related_code in self._relations:
            if self._term_types.get(code) in ("BN", "PIN") and self._term_types.get(related_code) == "IN":
                ingredients.setdefault(self._concepts[code].name, set()).add(
                    self._concepts[related_code].name
                )
        yield from (
            (name, INGREDIENT_SEPARATOR.join(sorted(ingredient_names)))
            for name, ingredient_names in ingredients.items()
        )
        # A branded drug's name contains its ingredients, so the relations are not needed. A brand name alone
        # resolves to its product with the fewest ingredients.
        for concept in sorted(
            self._filter_by_term_type("SBD"),
            key=lambda product: (product.name.count(INGREDIENT_SEPARATOR), len(product.name)),
        ):
            if brand_match := re.fullmatch(r"(.+) \[(.+)\]", concept.name):
                yield brand_match[2], brand_match[1]


def _query_rrf(connection: sql_reader.Connection, file: Path, field_count: int, query: str) -> list[tuple]:
    columns = {f"c{index}": "VARCHAR" for index in range(field_count + 1)}  # every line ends with "|"
    scan = (
        f"read_csv({sql_reader.quote_literal(glob.escape(str(file)))}, auto_detect = false, header = false, "
        f"delim = '|', quote = '', escape = '', columns = {columns}, hive_partitioning = false)"
    )
    try:
        return connection.sql(f"FROM {scan} {query}").fetchall()
    except duckdb.InvalidInputException, duckdb.IOException:
        raise InputError(f"{file} is truncated or was edited; extract the RxNorm release again") from None


def _build_validated_source(file: Path, rows: list[tuple], relations: list[tuple]) -> RxNormSource:
    if not any(term_type in _SEARCHED_TERM_TYPES for _, term_type, _ in rows):
        raise InputError(
            f"{file} has no RxNorm concept of the types {', '.join(_SEARCHED_TERM_TYPES)}; download it again"
        )
    return RxNormSource(file, rows, relations)


def load_release(concept_file: Path, relation_file: Path | None) -> RxNormSource:
    """Load RXNCONSO.RRF and RXNREL.RRF. Obsolete concepts can be looked up by code but are not searched."""
    with sql_reader.connect() as connection:
        row_filter = "c11 = 'RXNORM' AND c12 NOT IN ('SY', 'TMSY', 'PSN', 'ET') AND c14 NOT NULL"
        rows = _query_rrf(
            connection,
            concept_file,
            18,
            f"SELECT c0, if(c16 IN ('O', 'Y', 'E'), '', c12), c14 WHERE {row_filter}",
        )
        # Each relation is listed in both directions, so the term types determine its direction.
        relation_types = "('tradename_of', 'has_tradename', 'form_of', 'has_form')"
        query = f"SELECT c0, c4 WHERE c10 = 'RXNORM' AND c7 IN {relation_types}"
        return _build_validated_source(
            concept_file, rows, _query_rrf(connection, relation_file, 16, query) if relation_file else []
        )


def load_name_table(file: Path) -> RxNormSource:
    """Load a table with the columns rxcui, tty and name."""
    with sql_reader.connect() as connection:
        source = open_table(
            connection, file, {"rxcui": sql_reader.INTEGER, "tty": sql_reader.TEXT, "name": sql_reader.TEXT}
        )
        query = f"SELECT rxcui::TEXT, upper(trim(tty)), trim(name) FROM {source.sql}"
        return _build_validated_source(
            file, source.fetch(f"{query} WHERE rxcui NOT NULL AND name NOT NULL"), []
        )

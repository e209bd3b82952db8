"""Types and helpers shared by all vocabulary sources."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from intellicare.errors import InputError
from intellicare.io import sql_reader


class Concept(NamedTuple):
    vocabulary: str  # OMOP's vocabulary_id
    code: str
    name: str
    concept_id: int | None = None  # known only from an Athena download


class StandardConcept(NamedTuple):
    """A standard concept of OMOP that a code maps to."""

    concept_id: int
    domain: str
    value_concept_id: int | None = None  # from "Maps to value", such as the disease of a "history of" code


class VocabularySource(Protocol):
    def has_vocabulary(self, vocabulary: str) -> bool: ...

    def get(self, vocabulary: str, code: str) -> Concept | None: ...

    def list_files(self) -> list[Path]:
        """Return the files that determine the names. Without any, the index is not cached on disk."""

    def iterate_names(self, kind: str) -> Iterable[tuple[str, Concept]]:
        """Return each searchable name of the concepts of `kind`, paired with its concept."""

    def iterate_drug_aliases(self) -> Iterable[tuple[str, str]]:
        """Return (name, target) pairs for drugs.

        The target is the name itself for an ingredient, and otherwise its ingredients or a product.
        """


def format_code(vocabulary: str, code: str) -> str:
    """Return `code` in the format of OMOP's concept_code for `vocabulary`."""
    code = code.strip()
    if vocabulary != "ICD10CM":
        return code
    code = code.upper().replace(".", "")
    return f"{code[:3]}.{code[3:]}".rstrip(".")


def open_table(
    connection: sql_reader.Connection,
    file: Path,
    columns: dict[str, sql_reader.SqlType],
    *,
    is_unquoted_tsv: bool = False,
) -> sql_reader.SqlTable:
    try:
        return sql_reader.SqlTable(connection, file, columns, is_unquoted_tsv=is_unquoted_tsv)
    except InputError as error:
        raise InputError(str(error).replace("data.source", "documents.vocabularies")) from None

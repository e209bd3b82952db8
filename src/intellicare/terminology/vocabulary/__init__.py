"""Vocabularies for coding mentions: the user's vocabularies first, then the installed ICD-10-CM."""

import functools
from collections.abc import Sequence
from pathlib import Path

from intellicare.errors import InputError
from intellicare.terminology.vocabulary import index_cache, rxnorm, synonyms
from intellicare.terminology.vocabulary.athena import AthenaSource
from intellicare.terminology.vocabulary.concepts import Concept, VocabularySource, format_code
from intellicare.terminology.vocabulary.drugs import DrugNormalizer
from intellicare.terminology.vocabulary.packaged import IcdSource, MeshSource
from intellicare.terminology.vocabulary.search import ConceptIndex, SearchResult

__all__ = ["Concept", "Vocabulary", "load_mesh", "load_vocabulary"]


@functools.cache
def _build_icd_index(kind: str) -> ConceptIndex:
    return index_cache.load_index(IcdSource(), kind)


def _build_index(source: VocabularySource, kind: str) -> ConceptIndex:
    """Return the index of `kind`. That of the installed ICD-10-CM is built once per process."""
    if isinstance(source, IcdSource):
        return _build_icd_index(kind)
    return index_cache.load_index(source, kind)


class Vocabulary:
    """Concept lookup over `sources`, in order of precedence. Indexes are built lazily."""

    def __init__(self, sources: Sequence[VocabularySource]) -> None:
        self._sources = sources
        self._indexes: dict[str, ConceptIndex] = {}
        self.athena = next((source for source in sources if isinstance(source, AthenaSource)), None)

    def _get_index(self, kind: str) -> ConceptIndex:
        """Return the index of the first source that has concepts of `kind`."""
        if kind not in self._indexes:
            indexes = (_build_index(source, kind) for source in self._sources)
            self._indexes[kind] = next(filter(None, indexes), ConceptIndex([]))
        return self._indexes[kind]

    @functools.cached_property
    def _drugs(self) -> DrugNormalizer:
        return DrugNormalizer(alias for source in self._sources for alias in source.iterate_drug_aliases())

    def _build_query(self, kind: str, term: str) -> str:
        index = self._get_index(kind)
        if not index or len(index.find_exact(term)) == 1:
            return term
        if kind == "medications" and not index.find_exact(term) and self._drugs.is_known_drug(term):
            # A drug that the vocabulary lacks is left uncoded, because similar names are other drugs.
            return self.get_generic_name(term) if index.find_exact(self.get_generic_name(term)) else ""
        return synonyms.expand_abbreviations(kind, term)

    def find_matches(self, kind: str, terms: Sequence[str]) -> list[SearchResult]:
        return self._get_index(kind).search([self._build_query(kind, term) for term in terms])

    def find_exact(self, kind: str, term: str) -> list[Concept]:
        return self._get_index(kind).find_exact(term)

    def list_searched_vocabularies(self, kind: str) -> list[str]:
        """Return the ids of the vocabularies in which mentions of `kind` are coded."""
        return self._get_index(kind).vocabularies

    def find_candidates(self, kind: str, terms: Sequence[str]) -> list[list[Concept]]:
        """Return at most five ranked concepts per term, or only its exact match if that is unique."""
        return [match.concepts for match in self.find_matches(kind, terms)]

    def has_vocabulary(self, vocabulary: str) -> bool:
        return any(source.has_vocabulary(vocabulary) for source in self._sources)

    def get(self, vocabulary: str, code: str) -> Concept | None:
        code = format_code(vocabulary, code)
        return next(filter(None, (source.get(vocabulary, code) for source in self._sources)), None)

    def get_generic_name(self, name: str) -> str:
        """Return the lower-case generic name of a brand, salt or product.

        An unknown `name` is returned without its strength and dose form.
        """
        return self._drugs.get_generic_name(name)

    def is_known_drug(self, name: str) -> bool:
        return self._drugs.is_known_drug(name)

    def list_drug_names(self, generic: str) -> list[str]:
        """Return `generic`, then its brands, salts and synonyms, in lower case."""
        return list(dict.fromkeys([generic, *sorted(self._drugs.names_by_generic.get(generic, ()))]))

    def find_drug_concept(self, generic: str) -> Concept | None:
        return next(iter(self._get_index("medications").find_exact(generic)), None)


def _load_source(path: Path) -> VocabularySource:
    if not path.exists():
        raise InputError(f"the vocabulary {path} does not exist; specify an Athena or RxNorm directory")
    if path.suffix.lower() == ".zip":
        raise InputError(f"the vocabulary {path} is a ZIP archive; extract it and specify the directory")
    if path.is_file() and path.name.lower().partition(".")[0] not in ("concept", "rxnconso"):
        return rxnorm.load_name_table(path)
    directory = path if path.is_dir() else path.parent
    entries = sorted([*directory.iterdir(), *directory.glob("rrf/*", case_sensitive=False)])
    suffixes = (".csv", ".csv.gz", ".tsv", ".parquet", ".rrf")
    files = {
        file.name.lower().partition(".")[0]: file for file in entries if file.name.lower().endswith(suffixes)
    }
    files.pop("", None)  # hidden files
    if "concept" in files and not path.name.lower().startswith("rxnconso."):
        return AthenaSource(files)
    if "rxnconso" in files:
        return rxnorm.load_release(files["rxnconso"], files.get("rxnrel"))
    if len(files) == 1:
        return rxnorm.load_name_table(*files.values())
    raise InputError(
        f"the vocabulary {path} has no CONCEPT.csv or RXNCONSO.RRF; specify the directory that contains one"
    )


def load_vocabulary(paths: Sequence[Path]) -> Vocabulary:
    """Load `paths`, each an Athena directory, an RxNorm release or a table of RxNorm names."""
    return Vocabulary([*(_load_source(Path(path)) for path in paths), IcdSource()])


def load_mesh() -> Vocabulary:
    """Load MeSH, in which the public corpora code conditions and chemicals."""
    return Vocabulary([MeshSource()])

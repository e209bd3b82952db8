"""Loading of the labelled corpora, by name and split."""

from collections.abc import Collection
from pathlib import Path

from intellicare.errors import InputError
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Split
from intellicare.records.training.corpora import items, user_labels
from intellicare.records.training.corpora.config import CorporaConfig
from intellicare.records.training.corpora.items import CorpusItem
from intellicare.records.training.corpora.public import PUBLIC_READERS

SYNTHETIC_CORPORA = ("notes", "histories")
CORPUS_NAMES = (*PUBLIC_READERS, *SYNTHETIC_CORPORA, "own")
EVALUATION_ONLY_DATASETS = (
    "ccda",
    "negex",
    "rxnorm_partial",
    "synthea",
)  # directories that only benchmarks read


def list_available_corpora(settings: CorporaConfig) -> list[str]:
    public = [name for name in PUBLIC_READERS if (settings.path / name).is_dir()]
    return [*public, *SYNTHETIC_CORPORA, *(["own"] if settings.own else [])]


def list_label_files(settings: CorporaConfig) -> list[Path]:
    """Return every file that training or evaluation reads labels from."""
    public = [
        file
        for name in (*PUBLIC_READERS, *EVALUATION_ONLY_DATASETS)
        for file in items.list_visible_files(settings.path / name)
    ]
    return public + [file for path in settings.own for file in user_labels.list_label_files(path)]


def _read_corpus(settings: CorporaConfig, name: str) -> list[CorpusItem]:
    if name == "own":
        return [item for path in settings.own for item in user_labels.read_items(path)]
    return list(PUBLIC_READERS[name](settings.path / name))


def _get_deduplication_keys(item: CorpusItem) -> set[str]:
    """Return the normalized text and any PMID of `item`. Items that share a key are duplicates."""
    if isinstance(item.value, AnnotatedDocument):
        text = item.value.text
    else:
        fields = item.value.question.fields
        text = fields.get("text") or " ".join(fields[name] for name in sorted(fields))
    return {items.normalize_text(text), *([f"PMID {item.pmid}"] if item.pmid else [])}


def _exclude_held_out_passages(
    examples: list[Example], held_out: list[AnnotatedDocument | Example]
) -> list[Example]:
    """Return the `examples` whose text occurs in no `held_out` document.

    An example from a review is one passage of a document, which may itself be labelled and held out.
    """
    held_out_text = "\0".join(
        items.normalize_text(value.text) for value in held_out if isinstance(value, AnnotatedDocument)
    )
    passages = (items.normalize_text(example.question.fields.get("text", "")) for example in examples)
    return [
        example
        for example, passage in zip(examples, passages, strict=True)
        if not (passage and passage in held_out_text)
    ]


def _generate_corpus(settings: CorporaConfig, name: str, split: str) -> Split:
    count = settings.generated_notes if name == "notes" else settings.generated_histories
    from intellicare.records.training.synthetic import history_examples, notes

    generate = notes.generate_corpus if name == "notes" else history_examples.generate_corpus
    return generate(split, count if split == "train" else max(1, count // 5), settings.seed)


def load_corpora(
    settings: CorporaConfig, split: str, names: Collection[str] | None = None, *, include_links: bool = True
) -> dict[str, Split]:
    """Return `split` of each available corpus, restricted to `names` unless that is None.

    The training split excludes every item that any available corpus holds out. If `include_links` is false,
    BC5CDR's training split has no linking examples, which are slow to build.
    """
    if unknown := sorted(set(names or ()) - set(CORPUS_NAMES)):
        raise InputError(f"there is no corpus named {unknown[0]}; choose among {', '.join(CORPUS_NAMES)}")
    requested = [name for name in list_available_corpora(settings) if names is None or name in names]
    is_deduplicated = split == "train" and not set(requested) <= set(SYNTHETIC_CORPORA)
    corpus_items = {
        name: _read_corpus(settings, name)
        for name in (list_available_corpora(settings) if is_deduplicated else requested)
        if name not in SYNTHETIC_CORPORA
    }
    held_out_keys = {
        key
        for corpus in corpus_items.values()
        for item in corpus
        if is_deduplicated and item.split != "train"
        for key in _get_deduplication_keys(item)
    }
    loaded = {}
    for name in requested:
        if name in SYNTHETIC_CORPORA:
            loaded[name] = _generate_corpus(settings, name, split)
            continue
        values = [
            item.value
            for item in corpus_items[name]
            if item.split == split and held_out_keys.isdisjoint(_get_deduplication_keys(item))
        ]
        documents = [value for value in values if isinstance(value, AnnotatedDocument)]
        examples = [value for value in values if isinstance(value, Example)]
        if is_deduplicated and name == "own":
            examples = _exclude_held_out_passages(
                examples, [item.value for item in corpus_items[name] if item.split != "train"]
            )
        if include_links and (name, split) == ("bc5cdr", "train"):
            from intellicare.records.extraction import linking
            from intellicare.terminology import vocabulary

            examples += linking.build_examples(documents, vocabulary.load_mesh())
        loaded[name] = Split(documents, examples)
    return loaded

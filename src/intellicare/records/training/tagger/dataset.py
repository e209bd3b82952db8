"""The tagger's training batches: corpora repeated according to `extraction.epochs`, with augmentation."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.extraction.labels import AnnotatedDocument, Split, build_annotated_passages
from intellicare.records.extraction.tagger import tokens
from intellicare.records.tasks import KINDS
from intellicare.records.training.synthetic import note_passages
from intellicare.records.training.tagger import augmentation, targets
from intellicare.records.training.tagger.training_set import TrainingWindow
from intellicare.records.training.tagger.weak_labels import WeakLabeler

SYNTHETIC_NOISE_RATE, NOISE_RATE = 0.12, 0.04
CLINIC_NOTE_RATE = 0.5  # clinic-style notes for each synthetic passage
_SORTED_WINDOW_COUNT = 192  # consecutive windows that are sorted by length, to reduce padding


def _generate_clinic_notes(count: int, rng: random.Random) -> Iterator[AnnotatedDocument]:
    templates = yaml.safe_load(Path(note_passages.__file__).with_name("clinic_sentences.yaml").read_bytes())
    for index in range(count):
        generator, segments = note_passages.PassageGenerator(rng), []
        for template in rng.sample(templates, rng.randint(1, 7)):
            segments += generator.fill_template(template)
            segments.append(" " if str(segments[-1]).endswith(".") and rng.random() < 0.6 else "\n")
        text, mentions = note_passages.join_segments(segments)
        yield AnnotatedDocument(f"clinic-{index}", text, KINDS, mentions)


def _repeat_items[T](items: Sequence[T], epochs: float, rng: random.Random) -> Iterator[tuple[float, T]]:
    """Yield each use of an item with its position in training, from 0 to 1."""
    count = round(len(items) * epochs)
    passes = (rng.sample(items, len(items)) for _ in itertools.count())
    for index, item in zip(range(count), itertools.chain.from_iterable(passes), strict=False):
        yield (index + rng.random()) / count, item


def _iterate_windows(
    splits: Mapping[str, Split],
    settings: ExtractionConfig,
    tokenizer: tokens.WordTokenizer,
    rng: random.Random,
) -> Iterator[tuple[float, TrainingWindow]]:
    passages = splits["notes"].documents if "notes" in splits else []
    real_documents = [document for name in splits if name != "notes" for document in splits[name].documents]
    terms = augmentation.collect_terms(real_documents)
    terms.pop("vitals", None)
    labeler = WeakLabeler(passages, [*real_documents, *passages])
    for name, split in splits.items():
        epochs, is_synthetic = settings.epochs.get(name, 0), name == "notes"
        noise_rate = SYNTHETIC_NOISE_RATE if is_synthetic else NOISE_RATE
        documents = list(
            _repeat_items([*split.documents, *build_annotated_passages(split.examples)], epochs, rng)
        )
        if is_synthetic:
            clinic_notes = _generate_clinic_notes(round(len(documents) * CLINIC_NOTE_RATE), rng)
            documents += [(rng.random(), note) for note in clinic_notes]
        for position, document in documents:
            if is_synthetic:
                document = augmentation.replace_terms(document, terms, rng)
            elif name != "own":
                document = augmentation.drop_unlabelled_sentences(document, rng)
            noisy_text = augmentation.add_noise(document.text, noise_rate, rng)
            for window in targets.build_document_windows(tokenizer, document, noisy_text, rng):
                yield (position + rng.uniform(-0.05, 0.05)) % 1, window
        examples = [example for example in split.examples if example.question.task in targets.REQUEST_TASKS]
        for position, example in _repeat_items(examples, epochs, rng):
            noisy_text = augmentation.add_noise(tokens.format_request(example.question), NOISE_RATE, rng)
            yield position, targets.build_request_window(tokenizer, example, noisy_text, labeler, rng)


def build_batches(
    splits: Mapping[str, Split], settings: ExtractionConfig, tokenizer: tokens.WordTokenizer
) -> list[list[TrainingWindow]]:
    """Return the batches in training order, each of about `settings.batch_tokens` tokens."""
    rng = random.Random(settings.seed)
    positioned = sorted(_iterate_windows(splits, settings, tokenizer, rng), key=lambda pair: pair[0])
    batches: list[list[TrainingWindow]] = []
    for pairs in itertools.batched(positioned, _SORTED_WINDOW_COUNT, strict=False):
        group: list[list[TrainingWindow]] = [[]]
        for window in sorted((window for _, window in pairs), key=lambda window: window.start - window.end):
            if (
                group[-1]
                and len(group[-1]) * (group[-1][0].end - group[-1][0].start) >= settings.batch_tokens
            ):
                group.append([])
            group[-1].append(window)
        batches += rng.sample(group, len(group))
    return batches[: settings.steps]

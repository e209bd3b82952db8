"""Sampling and ordering of the training examples according to `tuning.mix`."""

import collections
import random
from collections.abc import Mapping

from intellicare.errors import InputError
from intellicare.records import tasks
from intellicare.records.abstraction import masking
from intellicare.records.extraction import labels
from intellicare.records.extraction.labels import Example
from intellicare.records.tasks import TASKS
from intellicare.records.training.tuning.config import TuningConfig
from intellicare.records.training.tuning.dataset import TrainingExampleGroup

ExampleGroup = list[Example]  # examples about one text, batched together to share its tokens


_EXTRACTION_TASKS = ("boundary", "header", "section", *tasks.KINDS, "chemicals", "attributes", "link")


def remove_extraction_labels(split: labels.Split) -> labels.Split:
    """Return the examples of `split` for the tasks that the tagger does not perform."""
    return labels.Split(
        [], [example for example in split.examples if example.question.task not in _EXTRACTION_TASKS]
    )


def validate_mix(settings: TuningConfig, corpus_names: tuple[str, ...]) -> None:
    for name, epochs in settings.mix.items():
        if name not in corpus_names:
            raise InputError(f"tuning.mix: {name!r} is not a corpus; choose from {', '.join(corpus_names)}")
        if unknown := [task for task in epochs if task not in ("all", *TASKS)]:
            raise InputError(
                f"tuning.mix.{name}: {unknown[0]!r} is not a task; choose from all, {', '.join(TASKS)}"
            )


def _group_examples(split: labels.Split) -> list[ExampleGroup]:
    groups: dict[object, ExampleGroup] = collections.defaultdict(list)
    examples = [
        *(example for document in split.documents for example in labels.build_span_examples(document)),
        *split.examples,
    ]
    for index, example in enumerate(examples):
        group = groups[example.question.fields.get("text", index)]
        if example not in group:
            group.append(example)
    return list(groups.values())


def sample_groups(
    corpora: Mapping[str, labels.Split], settings: TuningConfig
) -> list[tuple[str, ExampleGroup]]:
    """Return (corpus, group) pairs, repeated as `settings.mix` specifies.

    A fractional epoch is a seeded sample.
    """
    rng, scheduled = random.Random(settings.seed), []
    for name, split in corpora.items():
        epochs, groups = settings.mix.get(name, {}), _group_examples(split)
        concept_counts = collections.Counter(
            concept
            for group in groups
            for concept in {*(concept for example in group for concept in example.concepts)}
        )
        for group in groups:
            has_rare_concept = any(
                concept_counts[concept] < settings.rare_below
                for example in group
                for concept in example.concepts
            )
            factor = settings.rare_factor if has_rare_concept else 1
            # Stochastic rounding of the epoch count, with one offset for all tasks of a group.
            random_offset, copies = rng.random(), list[ExampleGroup]()
            while copy := [
                example
                for example in group
                if random_offset + len(copies)
                < factor * epochs.get(example.question.task, epochs.get("all", 0))
            ]:
                copies.append(copy)
            # Place each copy at a random position within its epoch.
            scheduled += [
                ((epoch + rng.random()) / len(copies), name, copy) for epoch, copy in enumerate(copies)
            ]
    return [(name, group) for _, name, group in sorted(scheduled, key=lambda entry: entry[0])]


def _mask_example(example: Example) -> Example:
    if example.question.task not in masking.MASKED_TASKS:
        return example
    masked_request = masking.MaskedRequest(example.question)
    return Example(masked_request.request, masked_request.encode_answer(example.answer))


def build_training_groups(
    corpora: Mapping[str, labels.Split], settings: TuningConfig, *, masked: bool = False
) -> list[TrainingExampleGroup]:
    """Return the sampled groups as prompts and completions, formatted as at inference.

    With `masked`, the abstraction tasks have masked prompts.
    """
    training_groups = []
    for name, group in sample_groups(corpora, settings):
        examples = [_mask_example(example) for example in group] if masked else group
        prompts = [tasks.render_prompt(example.question, not settings.compact) for example in examples]
        completions = [tasks.format_completion(example.question.task, example.answer) for example in examples]
        training_groups.append(TrainingExampleGroup(name, prompts, completions, masked))
    if not training_groups:
        raise InputError("tuning.mix leaves no example to train on")
    return training_groups

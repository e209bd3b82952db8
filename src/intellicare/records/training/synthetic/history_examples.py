"""Training examples for abstraction: synthetic passages about drugs, episodes and diagnoses, with answers."""

import datetime
import random

from intellicare.records import text
from intellicare.records.abstraction import task_config
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Mention, Split
from intellicare.records.training.synthetic.history_phrasings import (
    DatePhrase,
    GeneratedSentence,
    SentenceGenerator,
)

PASSAGES_PER_HISTORY = 20

# Sampling weights. Kinds that the model confuses easily have the largest.
_SENTENCE_KIND_WEIGHTS = {
    **{"stop_today": 12, "stop_dated": 13, "taking": 12, "start_today": 10, "start_dated": 7, "off": 8},
    **{"discussed": 6, "taking_since": 5, "switch_today": 4, "switch_dated": 4, "course_dated": 4},
    **{"dose_change": 3, "off_since": 3, "not_own": 3, "list_line": 2, "course_today": 2.5},
    **{"restart_today": 2, "restart_dated": 2, "course_relative": 1, "pause": 0.7, "start_planned": 0.7},
    **{"both_taking": 1, "both_start": 0.4, "both_stop": 0.5, "stop_keep": 0.8, "start_keep": 0.6},
    **{"given": 3, "both_given": 0.6, "start_ongoing": 2.5, "stop_planned": 0.4, "course_length": 0.6},
    **{"course_past": 0.6, "both_start_dated": 0.4, "both_stop_dated": 0.4, "stop_then_start": 0.6},
    **{"episode_now": 2.5, "episode_dated": 3, "episode_twice": 0.4, "episode_denied": 3},
    **{"diagnosis": 3, "diagnosis_not": 2.5},
}
_SECTIONS = ("present illness", "plan", "assessment and plan", "other", "hospital course", "assessment")
_INFORMAL_DATES = (
    *("yesterday", "last week", "last month", "last year", "last Tuesday", "last spring", "last March"),
    *("about a month ago", "a few weeks ago", "3 wks ago", "early 2019", "mid-June", "two weeks prior"),
)


def _sample_date_phrases(generator: SentenceGenerator) -> dict[str, DatePhrase]:
    """Return a date phrase for each template slot. Only the quotations are used, not the dates."""
    rng = generator.rng
    today = datetime.date(2010, 1, 1) + datetime.timedelta(rng.randrange(6000))
    past_date, duration = (
        generator.sample_past_date(today, 2000),
        generator.format_duration(rng.randint(2, 14), rng.choice(("day", "week"))),
    )
    first_date, precision = past_date.partial_date.date, rng.choice(("day", "month", "month", "year"))
    quotations = {
        "days": duration,
        "length": f"{rng.randint(3, 14)}-day",
        "later": rng.choice(("{} later", "after {}")).format(duration.replace("day", "month")),
        "ahead": rng.choice(("tomorrow", "next Monday", "next week", f"in {duration}")),
        **({"on": rng.choice(_INFORMAL_DATES)} if rng.random() < 0.12 else {}),
    }
    return {
        "on": past_date,
        "since": generator.sample_since_date(today, 2000),
        "date": generator.format_date(first_date, precision),
        "date2": generator.format_date(first_date + datetime.timedelta(rng.randint(370, 900)), precision),
    } | {slot: DatePhrase(past_date.partial_date, quotation) for slot, quotation in quotations.items()}


def _generate_sentence(generator: SentenceGenerator, kind: str, drugs: list[list[str]]) -> GeneratedSentence:
    dates = _sample_date_phrases(generator)
    if kind.endswith("_dated") and kind != "course_dated":
        del dates["date"]  # for these kinds, `date` defaults to `on`
    names = {
        "drug": generator.choose_drug_name(drugs.pop()),
        "other": generator.choose_drug_name(drugs.pop()),
    }
    return generator.generate_sentence(kind, dates, **names, event=generator.choose_entry("events"))


def _add_affixes(generator: SentenceGenerator, source: str) -> str:
    """Return `source`, sometimes with a problem-list prefix, a trailing instruction or no final period."""
    rng = generator.rng
    if "prefixes" not in generator.phrasings:
        return source
    if rng.random() < 0.06:
        source = source.removesuffix(".") + generator.choose_entry("suffixes") + "."
    if rng.random() < 0.08:
        source = (
            generator.choose_entry("prefixes").format(condition=generator.choose_entry("conditions")) + source
        )
    return source.removesuffix(".") if rng.random() < 0.08 else source


def _generate_diagnosis_example(generator: SentenceGenerator, kind: str) -> Example:
    condition = generator.choose_entry("conditions")
    source, task = (
        generator.generate_sentence(kind, condition=condition).text,
        task_config.load_builtin_task("primary_diagnosis"),
    )
    answer = [text.align_quote(source, condition)] if kind == "diagnosis" else []
    return Example(task.build_request(generator.rng.choice(_SECTIONS), source, task.concept), answer)


def _generate_passage(
    generator: SentenceGenerator, kind: str, distractor_kinds: list[str]
) -> tuple[AnnotatedDocument, list[Example]]:
    rng, drugs = generator.rng, generator.rng.sample(generator.phrasings["drugs"], 6)
    is_episode, sentences = kind.startswith("episode"), [_generate_sentence(generator, kind, drugs)]
    if kind != "list_line" and rng.random() < 0.18:
        # Add a distractor sentence, whose date and reason must not be attributed to this drug.
        distractor_kind = rng.choice([*([] if is_episode else distractor_kinds), *["fillers"] * 12])
        sentences.insert(rng.randrange(2), _generate_sentence(generator, distractor_kind, drugs))
    source = " ".join(
        sentence.text + "." if len(sentences) > 1 and sentence.text[-1] != "." else sentence.text
        for sentence in sentences
    )
    is_list_entry = kind == "list_line" or not source.endswith(".") or rng.random() < 0.03
    source = _add_affixes(generator, source)
    section = "medications" if is_list_entry and not is_episode else rng.choice(_SECTIONS)
    task = task_config.load_builtin_task("relapses" if is_episode else "drug_eras")
    examples, mentions = [], []
    for name, answer in (pair for sentence in sentences for pair in sentence.answers.items()):
        spans = text.find_occurrences(source, name)
        mentions += [Mention("medications", *span) for span in spans if not is_episode]
        for snippet in text.find_snippets(source, spans)[:1]:
            examples.append(
                Example(
                    task.build_request(section, source[slice(*snippet)], source[slice(*spans[0])]), answer
                )
            )
    return AnnotatedDocument("", source, ("medications",), mentions), examples


def generate_corpus(split: str, count: int, seed: int) -> Split:
    rng, documents, examples = random.Random(f"history lessons {split} {seed}"), list[AnnotatedDocument](), []
    kinds = [kind for kind in _SENTENCE_KIND_WEIGHTS if kind in SentenceGenerator(split, rng).phrasings]
    drug_kinds = [kind for kind in kinds if not kind.startswith(("episode", "diagnosis", "list"))]
    for kind in rng.choices(
        kinds, [_SENTENCE_KIND_WEIGHTS[kind] for kind in kinds], k=count * PASSAGES_PER_HISTORY
    ):
        generator = SentenceGenerator(split, rng)
        if kind.startswith("diagnosis"):
            examples.append(_generate_diagnosis_example(generator, kind))
            continue
        document, passage_examples = _generate_passage(generator, kind, drug_kinds)
        examples += passage_examples
        if rng.random() < 0.15:
            documents.append(document._replace(id=f"history-{split}-{len(documents)}"))
    return Split(documents, examples)

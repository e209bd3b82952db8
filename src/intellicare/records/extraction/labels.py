"""Annotated documents from any source, and their conversion to training examples."""

from typing import Any, NamedTuple

from intellicare.records import text
from intellicare.records.tasks import TASKS, TaskRequest

SPLITS = ("train", "valid", "test")


class Mention(NamedTuple):
    kind: str  # a mention task
    start: int
    end: int
    code: str | None = None  # VOCABULARY:CODE, such as MeSH:D003920 or ICD10CM:I10
    attributes: dict[str, Any] | None = None  # the target of the `attributes` task; None if unlabelled


class AnnotatedDocument(NamedTuple):
    id: str
    text: str
    kinds: tuple[str, ...]  # the mention tasks whose mentions are all labelled
    mentions: list[Mention]


class Example(NamedTuple):
    question: TaskRequest
    answer: Any
    concepts: tuple[str, ...] = ()  # determine its frequency when examples are sampled


class Split(NamedTuple):
    documents: list[AnnotatedDocument]
    examples: list[Example]  # for tasks that are not about spans


def get_concept_key(document: AnnotatedDocument, mention: Mention) -> str:
    return mention.code or " ".join(document.text[mention.start : mention.end].lower().split())


def build_attribute_request(
    source: str, window: text.Span, sentences: list[text.Span], span: text.Span
) -> TaskRequest:
    """Build the `attributes` request for `span` from `window`, or from its sentence if the term recurs."""
    term = source[span.start : span.end]
    if len(text.find_occurrences(source, term, *window)) > 1:
        window = sentences[text.find_span_index(sentences, span.start)]
    return TaskRequest("attributes", {"text": source[slice(*window)], "term": term})


def build_annotated_passages(examples: list[Example]) -> list[AnnotatedDocument]:
    """Convert the `examples` of mention tasks to one document for each text."""
    attributes = {
        (request.fields["text"], request.fields["term"]): answer
        for request, answer, _ in examples
        if request.task == "attributes"
    }
    terms_by_text: dict[str, dict[str, list[str]]] = {}
    for request, answer, _ in examples:
        if TASKS[request.task].scorer == "spans":
            terms_by_text.setdefault(request.fields["text"], {})[request.task] = answer
    return [
        AnnotatedDocument(
            f"passage-{index}",
            source,
            tuple(terms_by_kind),
            [
                Mention(kind, *span, None, attributes.get((source, term)))
                for kind, terms in terms_by_kind.items()
                for term in terms
                for span in text.find_occurrences(source, term)
            ],
        )
        for index, (source, terms_by_kind) in enumerate(terms_by_text.items())
    ]


def build_span_examples(document: AnnotatedDocument) -> list[Example]:
    """Build an example for each window and kind, and for each mention with labelled attributes."""
    windows, sentences = text.split_windows(document.text), text.split_sentences(document.text)
    mentions_by_window: list[list[Mention]] = [[] for _ in windows]
    for mention in sorted(document.mentions, key=lambda mention: mention.start):
        mentions_by_window[text.find_span_index(windows, mention.start)].append(mention)
    examples = []
    for window, mentions in zip(windows, mentions_by_window, strict=True):
        mentions = [mention for mention in mentions if mention.end <= window.end]
        concepts = tuple(dict.fromkeys(get_concept_key(document, mention) for mention in mentions))
        for kind in document.kinds:
            names = [
                document.text[mention.start : mention.end] for mention in mentions if mention.kind == kind
            ]
            request = TaskRequest(kind, {"text": document.text[slice(*window)]})
            examples.append(Example(request, list(dict.fromkeys(names)), concepts))
        for mention in mentions:
            if mention.attributes is not None:
                span = text.Span(mention.start, mention.end)
                request = build_attribute_request(document.text, window, sentences, span)
                visible_attributes = {
                    name: value
                    for name, value in mention.attributes.items()
                    if name in ("negated", "subject") or text.align_quote(request.fields["text"], value)
                }
                examples.append(Example(request, visible_attributes, concepts))
    return examples

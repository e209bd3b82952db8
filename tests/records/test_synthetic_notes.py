from intellicare.records import tasks, text
from intellicare.records.extraction import labels
from intellicare.records.training.synthetic import notes
from intellicare.records.training.synthetic.note_passages import load_entries


def test_corpus_is_deterministic_and_differs_between_splits():
    assert (
        notes.generate_corpus("train", 3, 0)
        == notes.generate_corpus("train", 3, 0)
        != notes.generate_corpus("valid", 3, 0)
    )


def test_labels_occur_in_their_text_and_cover_every_schema_field():
    split, fields = notes.generate_corpus("train", 40, 0), {"header": set(), "attributes": set()}
    examples = [
        *split.examples,
        *(example for note in split.documents for example in labels.build_span_examples(note)),
    ]
    for question, answer, _ in examples:
        assert tasks.parse_completion(tasks.format_completion(question.task, answer)) is not None
        if question.task in tasks.KINDS:
            assert all(text.align_quote(question.fields["text"], name) for name in answer)
        elif question.task in fields:
            fields[question.task] |= set(answer)
    assert fields == {task: set(tasks.TASKS[task].schema["properties"]) for task in fields}


def test_training_drugs_exclude_held_out_initials():
    assert not [drug for drug in load_entries("drugs") if drug[0].upper() in "LNRTVZ"]

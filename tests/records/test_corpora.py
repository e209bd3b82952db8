"""The label formats, their encoding and line-ending variants, and the splits of the public corpora."""

import json

import pytest
import record_support
import support
from hypothesis import given, settings, strategies

from intellicare.errors import InputError
from intellicare.records.extraction.labels import SPLITS, AnnotatedDocument, Example, Mention, Split
from intellicare.records.tasks import KINDS, TaskRequest
from intellicare.records.training import corpora
from intellicare.records.training.corpora import brat, jsonl, pubtator

NOTE = (
    "No fever.\nHer mother has gout.\nOn oral prednisone 60 mg daily.\n"
    "Pulse 85/min. Sodium 131 mmol/L (normal 135-145).\n"
)
ENTITIES = {
    "fever": "Sign_symptom",
    "mother": "Subject",
    "gout": "Disease_disorder",
    "oral": "Administration",
    "prednisone": "Medication",
    "60 mg daily": "Dosage",
    "Pulse": "Diagnostic_procedure",
    "85/min": "Lab_value",
    "Sodium": "Diagnostic_procedure",
    "131 mmol/L": "Lab_value",
}
ANNOTATION_LINES = [
    "E1\tSign_symptom:T1 ",
    "A1\tPOLARITY E1 NEG",
    "N1\tReference T3 MeSH:D006073\tGout",
    "#1\tNotes T1\tx",
]
ANNOTATION_LINES += [
    f"R{source_id}\tMODIFY Arg1:T{source_id} Arg2:T{target_id}\t"
    for source_id, target_id in ((2, 3), (4, 5), (6, 5), (8, 7), (10, 9))
]
PUBTATOR = (
    "7|t|Gout.\n7|a|Colchicine helps.\n7\t0\t4\tGout\tDisease\tMESH:D006073\n"
    "7\t6\t16\tColchicine\tChemical\t-1\n7\tCID\tD003078\tD006073\n\n"
)
DOCUMENT = {"format": 1, "text": "Secret gout", "kinds": ["conditions"], "mentions": []}
EXAMPLE = {"format": 1, "task": "section", "fields": {"text": "Secret"}, "answer": "plan"}


def write_brat_document(directory, annotated_text=NOTE, contents=None, name="note"):
    lines = [
        f"T{number}\t{kind} {annotated_text.index(entity_text)} "
        f"{annotated_text.index(entity_text) + len(entity_text)}\t{entity_text}"
        for number, (entity_text, kind) in enumerate(ENTITIES.items(), 1)
    ]
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{name}.txt").write_bytes((contents or annotated_text).encode())
    (directory / f"{name}.ann").write_bytes(("\ufeff" + "\r\n".join(lines + ANNOTATION_LINES)).encode())


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def build_corpora_config(root, *label_paths, **changes):
    changes = {f"corpora.{key}": value for key, value in changes.items()}
    return record_support.create_settings(
        root, {"corpora.own": list(map(str, label_paths))} | changes
    ).corpora


CRLF_NOTE = NOTE.replace("\n", "\r\n")


@pytest.mark.parametrize("contents", [NOTE, CRLF_NOTE, "\ufeff" + NOTE, "\ufeff" + CRLF_NOTE])
@pytest.mark.parametrize("annotated_text", [NOTE, CRLF_NOTE, None])
def test_brat_mentions_are_independent_of_line_endings_and_bom(tmp_path, annotated_text, contents):
    write_brat_document(tmp_path, annotated_text or contents, contents)
    (document,) = brat.read_documents(tmp_path)
    assert document.kinds == ("conditions", "medications", "labs", "vitals")
    assert [
        (mention.kind, document.text[mention.start : mention.end], *mention[3:])
        for mention in document.mentions
    ] == [
        ("conditions", "fever", None, {"negated": True}),
        ("conditions", "gout", "MeSH:D006073", {"subject": "family"}),
        ("medications", "prednisone", None, {"dose": "60 mg", "route": "oral", "frequency": "daily"}),
        ("vitals", "Pulse", None, {"value": "85", "unit": "/min"}),
        ("labs", "Sodium", None, {"value": "131", "unit": "mmol/L", "range": "135-145"}),
    ]


def test_brat_directory_without_attributes_has_no_attribute_labels(tmp_path):
    (tmp_path / "a.txt").write_text("left and right knee pain")
    (tmp_path / "a.ann").write_text("T1\tProblem 0 4;15 24\tleft knee pain\nT2\tSide 9 14\tright\n")
    assert brat.read_documents(tmp_path)[0].mentions == [Mention("conditions", 0, 24)]


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ("\nT1\tDisease 1 7\tSecret", r"a\.ann, line 2: the text at these offsets"),
        ("T1\tDisease 0 99\tSecret", "line 1: the text at these offsets"),
        ("Secret", "line 1: not a brat annotation"),
        ("T1\tDisease 0 6\tSecret\nA1\tNegation T2", "line 2: it refers to an entity"),
        ("T1\tGene 0 6\tSecret", "no entity of a known type"),
    ],
)
def test_brat_error_reports_location_without_text(tmp_path, annotations, message):
    (tmp_path / "a.txt").write_text("Secret")
    (tmp_path / "a.ann").write_text(annotations)
    with pytest.raises(InputError, match=message) as error:
        brat.read_documents(tmp_path)
    assert "Secret" not in str(error.value)


@pytest.mark.parametrize(
    "contents",
    [
        PUBTATOR,
        "\ufeff\n" + PUBTATOR.replace("\n", "\r\n"),
        PUBTATOR * 2,
        PUBTATOR.replace("Gout.", "Gout.  "),
    ],
)
def test_pubtator_accepts_bom_crlf_duplicates_and_trailing_spaces(tmp_path, contents):
    (tmp_path / "a").write_bytes(contents.encode())
    mentions = [Mention("conditions", 0, 4, "MeSH:D006073"), Mention("chemicals", 6, 16)]
    expected = AnnotatedDocument("7", "Gout. Colchicine helps.", ("conditions", "chemicals"), mentions)
    assert pubtator.read_documents(tmp_path / "a") == [expected]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (PUBTATOR.replace("6\t16", "5\t15").encode(), "line 4: the text at these offsets"),
        (PUBTATOR.replace("\t", " ").encode(), "line 3: not PubTator"),
        (PUBTATOR.replace("7\t0", "8\t0").encode(), "line 3: the mention has no document"),
        (PUBTATOR.encode() + b"7|t|Other", "line 7: an earlier document has the same id"),
        (PUBTATOR.replace("helps", "hélps").encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_pubtator_error_reports_line_number(tmp_path, contents, message):
    (tmp_path / "a").write_bytes(contents)
    with pytest.raises(InputError, match=message):
        pubtator.read_documents(tmp_path / "a")


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(strategies.text(strategies.sampled_from('a \r\n\f\x85\u2028"\\é😀')))
def test_jsonl_round_trip(tmp_path_factory, prefix):
    mention = Mention("conditions", len(prefix), len(prefix) + 4, "ICD10CM:M10.9", {"negated": True})
    document = AnnotatedDocument("a", prefix + "gout", ("conditions",), [mention])
    fields = {"protocol": "", "section": "plan", "text": prefix, "term": "x"}
    example = Example(TaskRequest("era", fields), [{"event": "stop", "why": "gout"}], ("x",))
    path = tmp_path_factory.mktemp("labels") / "a.jsonl"
    jsonl.write_split(Split([document], [example]), path, "valid")
    assert [item[:2] for item in jsonl.read_items(path)] == [("valid", document), ("valid", example)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["Secret"], "not a JSON object"),
        (DOCUMENT | {"format": 2}, "the object is not of format 1"),
        (DOCUMENT | {"Secret": 1}, "the line may have only the keys"),
        (DOCUMENT | {"mentions": [{"kind": "conditions", "start": 7, "end": 12}]}, "the offsets of mentions"),
        (
            DOCUMENT | {"mentions": [{"kind": "labs", "start": 7, "end": 11}]},
            "the kind of .* is not in kinds",
        ),
        (EXAMPLE | {"task": ["Secret"]}, "unknown task"),
        (EXAMPLE | {"answer": "Secret"}, "answer must meet enum: .*chief complaint"),
        (EXAMPLE | {"fields": {}}, "fields must have the keys text"),
        (EXAMPLE | {"patient": "Secret", "split": "test"}, "an earlier line puts this patient in another"),
    ],
)
def test_jsonl_error_reports_line_number_without_values(tmp_path, row, message):
    path = write_jsonl(tmp_path / "a.jsonl", [DOCUMENT | {"patient": "Secret", "split": "train"}, row])
    with pytest.raises(InputError, match=f"a.jsonl, line 2: {message}") as error:
        jsonl.read_items(path)
    assert "Secret" not in str(error.value)


def test_splits_are_disjoint_by_patient(tmp_path):
    rows = [
        DOCUMENT | {"text": f"{patient} {note}", "patient": patient} for patient in range(40) for note in "ab"
    ]
    for patient in range(12):
        for note in "ab":
            write_brat_document(tmp_path / f"brat/p{patient}", f"p{patient} {note} {NOTE}", name=note)
    corpora_config = build_corpora_config(tmp_path, write_jsonl(tmp_path / "a.jsonl", rows), "brat")
    splits = [corpora.load_corpora(corpora_config, split, ["own"])["own"].documents for split in SPLITS]
    patients = [{document.text.split()[0] for document in documents} for documents in splits]
    assert all(patients) and sum(map(len, patients)) == 52 and sum(map(len, splits)) == 104
    assert len(corpora.list_label_files(corpora_config)) == 49


def test_training_split_excludes_documents_held_out_by_any_corpus(tmp_path):
    (directory := tmp_path / "data/ncbi_disease/unpacked").mkdir(parents=True)
    texts = {"train": PUBTATOR + "8|t|Held.\n9|t|Kept.\n", "develop": PUBTATOR.replace("helps", "works")}
    for part, text in (texts | {"test": PUBTATOR.replace("7", "5").replace("helps", "fails")}).items():
        (directory / f"NCBI{part}set_corpus.txt").write_text(text)
    corpora_config = build_corpora_config(
        tmp_path, write_jsonl(tmp_path / "a.jsonl", [DOCUMENT | {"text": " held.", "split": "test"}])
    )
    loaded = corpora.load_corpora(corpora_config, "train", ["ncbi_disease", "bc5cdr"])
    assert {name: [document.id for document in split.documents] for name, split in loaded.items()} == {
        "ncbi_disease": ["9"]
    }

    (directory / "NCBItestset_corpus.txt").unlink()
    with pytest.raises(InputError, match=r"lacks NCBItestset_corpus\.txt.*intellicare fetch ncbi_disease"):
        corpora.load_corpora(corpora_config, "train", ["ncbi_disease"])
    with pytest.raises(InputError, match=r"corpora\.own names .* does not exist"):
        corpora.list_label_files(build_corpora_config(tmp_path, "missing"))


def test_synthetic_corpora_load_without_files(tmp_path):
    loaded = corpora.load_corpora(
        build_corpora_config(tmp_path, generated_notes=5, generated_histories=5), "valid"
    )
    assert tuple(loaded) == corpora.SYNTHETIC_CORPORA and all(split.examples for split in loaded.values())


@pytest.mark.slow
def test_public_corpora_match_published_sizes(tmp_path):
    public = build_corpora_config(tmp_path, path=str(support.require_open_data("records")))
    loaded = corpora.load_corpora(public, "test", corpora.PUBLIC_READERS)
    mentions = {
        name: sum(len(document.mentions) for document in split.documents) for name, split in loaded.items()
    }
    assert (mentions["ncbi_disease"], mentions["bc5cdr"]) == (960, 5385 + 4424)
    assert [len(loaded[name].examples) for name in ("mts_dialog", "pubmedqa", "medmcqa")] == [400, 500, 4183]
    assert {document.kinds for document in loaded["maccrobat"].documents} == {KINDS}
    assert not any(
        "CHIEF COMPLAINT" in example.question.fields["text"] for example in loaded["aci_bench"].examples
    )

    train = corpora.load_corpora(public, "train", ["pubmedqa", "medmcqa"])
    assert [len(split.examples) for split in train.values()] == [400, 0]

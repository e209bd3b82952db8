"""Directory traversal and the text, PDF and image readers. OCR runs the real tesseract."""

import io

import pypdfium2
import pytest
import record_files
from PIL import Image

from intellicare.errors import InputError
from intellicare.records.readers import Page, ParseError, directory, limits, pdf

NOTE = "DISCHARGE SUMMARY\n\nThe patient has hypertension and takes aspirin daily.\n"
NOTE += "She is allergic to penicillin."
PLAN = "Continue metformin and return to the clinic in three months."


@pytest.fixture
def read_pages(settings):
    return lambda file, overrides=None: list(
        directory.read_document(file, settings(overrides).documents).pages
    )


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_files_are_assigned_to_patient_subdirectories(tmp_path):
    for name in ("b/2020/x.txt", "a/y.txt", "a/.DS_Store", "a/Thumbs.db", "__MACOSX/a/z", "loose.txt"):
        write_file(tmp_path / name, b"text")
    (tmp_path / "a/again.txt").symlink_to(tmp_path / "a/y.txt")
    (tmp_path / "a/circle").symlink_to(tmp_path / "a")
    (tmp_path / "a/theirs.txt").symlink_to(tmp_path / "b/2020/x.txt")
    patient_files = [
        (patient, str(path.relative_to(tmp_path))) for patient, path in directory.list_patient_files(tmp_path)
    ]
    assert patient_files == [
        (None, "a/theirs.txt"),
        ("a", "a/y.txt"),
        ("b", "b/2020/x.txt"),
        (None, "loose.txt"),
    ]
    with pytest.raises(InputError, match="has no subdirectory"):
        directory.list_patient_files(tmp_path / "b/2020")
    with pytest.raises(InputError, match="cannot be read as a directory"):
        directory.list_patient_files(tmp_path / "loose.txt")


@pytest.mark.parametrize(
    ("line_ending", "encoding", "option"),
    [
        ("\n", "utf-8", "utf-8"),
        ("\r\n", "utf-8-sig", "utf-8"),
        ("\r", "cp1252", "cp1252"),
        ("\r\n", "utf-16", "utf-16"),
    ],
)
def test_text_is_independent_of_encoding_and_line_ending(tmp_path, read_pages, line_ending, encoding, option):
    file = write_file(
        tmp_path / "NOTE.TXT", f"Sjögren\n5 µg\f{PLAN}\f".replace("\n", line_ending).encode(encoding)
    )
    assert read_pages(file, {"documents.encoding": option}) == [Page("Sjögren\n5 µg"), Page(PLAN)]


def test_plain_text_is_not_read_as_utf_16(tmp_path, read_pages):
    with pytest.raises(ParseError, match="not utf-16"):
        read_pages(write_file(tmp_path / "a.txt", b"Take warfarin."), {"documents.encoding": "utf-16"})


def test_unknown_encoding_raises_input_error(tmp_path, read_pages):
    with pytest.raises(InputError, match="--encoding"):
        read_pages(write_file(tmp_path / "a.txt", b"text"), {"documents.encoding": "ansi-ish"})


ENCRYPTED_PDF = record_files.build_pdf(
    [record_files.build_content_stream("secret")],
    objects=[f"<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>"],
    trailer="/Encrypt 4 0 R/ID[<00><00>]",
)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", b" \n", "no text"),
        ("a.txt", "secret ö".encode("cp1252"), "--encoding"),
        ("a.txt", "secret".encode("utf-16-le"), "--encoding"),
        ("a.docx", b"secret", "save it as PDF"),
        ("a.pdf", b"secret", "not a PDF"),
        ("a.pdf", record_files.build_pdf([record_files.build_content_stream("secret")])[:200], "damaged"),
        ("a.pdf", record_files.build_pdf([""]), "no text"),
        ("a.pdf", ENCRYPTED_PDF, "encrypted"),
        ("a.png", b"secret", "not a PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parse_error_states_reason_without_file_content(tmp_path, read_pages, name, content, reason):
    with pytest.raises(ParseError, match=reason) as error_info:
        read_pages(write_file(tmp_path / name, content))
    assert "secret" not in str(error_info.value)


def test_size_limits_are_enforced_before_parsing(tmp_path, read_pages, monkeypatch):
    with (tmp_path / "large.txt").open("wb") as stream:
        stream.truncate(limits.MAX_TEXT_BYTES + 1)
    with pytest.raises(ParseError, match="limit of 250 MB"):
        read_pages(tmp_path / "large.txt")
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    assert len(read_pages(write_file(tmp_path / "two.txt", b"a\fb\f"))) == 2
    for file in (
        write_file(tmp_path / "a.txt", b"a\fb\fc"),
        record_files.write_pdf(tmp_path / "a.pdf", list("abc")),
        record_files.write_scan(tmp_path / "a.tif", list("abc")),
    ):
        with pytest.raises(ParseError, match="limit of 2 pages"):
            read_pages(file)
    monkeypatch.setattr(limits, "MAX_PIXELS", 1000)
    with pytest.raises(ParseError, match="pixels"):
        read_pages(record_files.write_scan(tmp_path / "a.png", ["a"]))


def test_text_layer_preserves_paragraphs_without_ocr(tmp_path, read_pages, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    file = record_files.write_pdf(tmp_path / "a.pdf", [NOTE, "", "Known hyper-\ntension (treated)."])
    assert read_pages(file) == [Page(NOTE), Page(""), Page("Known hypertension (treated).")]
    with pytest.raises(ParseError, match="tesseract program is not on PATH"):
        read_pages(record_files.write_scan(tmp_path / "a.png", [PLAN]))


def test_pdf_pages_are_read_lazily(tmp_path, settings, monkeypatch):
    extraction_calls, extract_text_layer = [], pdf._extract_text_layer
    monkeypatch.setattr(
        pdf, "_extract_text_layer", lambda page: extraction_calls.append(1) or extract_text_layer(page)
    )
    monkeypatch.setattr(pdf, "MAX_CACHED_BYTES", 10_000)  # forces several reopens
    texts = [f"Page {number}" for number in range(300)]
    source = directory.read_document(record_files.write_pdf(tmp_path / "a.pdf", texts), settings().documents)
    first_page = next(source.pages)
    assert source.format == "pdf" and len(extraction_calls) < 10
    assert [page.text for page in (first_page, *source.pages)] == texts


def test_only_scanned_pages_of_mixed_pdf_have_ocr_confidence(tmp_path, read_pages):
    mixed_pdf = pypdfium2.PdfDocument(record_files.write_pdf(tmp_path / "typed.pdf", [NOTE]))
    mixed_pdf.import_pages(pypdfium2.PdfDocument(record_files.write_scan(tmp_path / "scan.pdf", [PLAN])))
    mixed_pdf.save(tmp_path / "mixed.pdf")
    text_page, scanned_page = read_pages(tmp_path / "mixed.pdf")
    assert text_page == Page(NOTE) and scanned_page.text == PLAN and 0.85 < scanned_page.ocr_confidence <= 1


def test_tiff_pages_are_read_in_order(tmp_path, settings):
    source = directory.read_document(
        record_files.write_scan(tmp_path / "fax.tiff", [NOTE, PLAN]), settings().documents
    )
    assert source.format == "scan"
    assert [page.text.split() for page in source.pages] == [NOTE.split(), PLAN.split()]


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["upside down", "transparent", "16 bits"])
def test_ocr_handles_rotation_transparency_and_bit_depth(tmp_path, read_pages, variant):
    image = record_files.render_page(NOTE)
    if variant == "transparent":
        alpha, image = image.point(lambda level: 255 - level), Image.new("RGBA", image.size)
        image.putalpha(alpha)
    elif variant == "16 bits":
        image = image.convert("I").point(lambda level: level * 200 + 9000).convert("I;16")
    else:
        image = image.rotate(180)
    image.save(content := io.BytesIO(), "PNG")
    [page] = read_pages(write_file(tmp_path / "a.png", content.getvalue()))
    assert page.text.split() == NOTE.split()


def test_error_names_missing_ocr_language(tmp_path, read_pages):
    with pytest.raises(ParseError, match="no data for the language 'xyz'"):
        read_pages(record_files.write_scan(tmp_path / "a.jpg", [PLAN]), {"documents.ocr_language": "xyz"})

"""Page-by-page PDF reader. It uses the text layer if that is usable, and OCR otherwise."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from intellicare.records.readers import hyphens, layout, limits, ocr, plain
from intellicare.records.readers.source import Page, ParsedFile, ParseError

OCR_DPI = 300
MAX_RENDERED_PIXELS = 30_000_000  # a poster-sized page is rendered at a lower DPI
MAX_STAMP_LENGTH = 300  # characters in a fax header, a page number and a stamp
MIN_SCAN_COVERAGE = 0.15  # of the page area; more than a logo and a signature
MAX_CACHED_BYTES = 200 * limits.MB  # PDFium caches everything it reads until the file is closed
MAX_SKEW = 10  # degrees between words that are laid out together

_DAMAGED_MESSAGE = "not a PDF, or a damaged one; export it again"
# Characters produced by a font without a Unicode mapping.
_UNMAPPED_CHARACTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")


def _open_document(content: Path | bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        is_encrypted = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise ParseError(
            "the PDF is encrypted; save a copy with no password" if is_encrypted else _DAMAGED_MESSAGE
        ) from None
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        document.close()
        raise ParseError("an XFA form, which only Adobe software renders; print it to a new PDF")
    if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        document.init_forms()
    return document


def _load_page(document: pdfium.PdfDocument, page_index: int) -> pdfium.PdfPage:
    page = document[page_index]
    # Flatten form fields and annotations into the text layer, in memory only.
    if raw.FPDFPage_GetAnnotCount(page):
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        page.close()
        page = document[page_index]
    return page


def _locate_word(
    text_page: pdfium.PdfTextPage, match: re.Match[str], draw_index: int
) -> tuple[float, layout.TextBox]:
    """Return a word's angle in degrees, and its box in coordinates that are rotated by that angle."""
    first_index, last_index = (
        raw.FPDFText_GetCharIndexFromTextIndex(text_page, index) for index in (match.start(), match.end() - 1)
    )
    matrix, box, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(text_page, first_index, matrix)
    raw.FPDFText_GetCharOrigin(text_page, first_index, x, y)
    raw.FPDFText_GetLooseCharBox(text_page, last_index, box)
    angle = math.atan2(matrix.b, matrix.a)
    cos, sin = math.cos(angle), math.sin(angle)
    left = x.value * cos + y.value * sin
    right = max(box.left * cos, box.right * cos) + max(box.bottom * sin, box.top * sin)
    height = abs(raw.FPDFText_GetFontSize(text_page, first_index)) * math.hypot(matrix.c, matrix.d)
    # PDFium replaces a hyphen that ends a line with a marker, and omits the line break.
    text = re.sub("[\x02\ufffe]", "-", match[0])
    baseline = y.value * cos - x.value * sin
    return math.degrees(angle), layout.TextBox(
        text, left, max(left, right), baseline, max(height, 1), draw_index
    )


def _extract_text(text_page: pdfium.PdfTextPage) -> str:
    """Return a page's text in reading order. Text at another angle, such as a watermark, comes last."""
    words_by_angle: dict[int, list[layout.TextBox]] = defaultdict(list)
    matches = re.finditer(r"[^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]", text_page.get_text_range())
    for draw_index, match in enumerate(matches):
        angle, word = _locate_word(text_page, match, draw_index)
        words = words_by_angle[round(angle / MAX_SKEW) * MAX_SKEW % 360]
        if words and layout.is_line_continuation(words[-1], word):
            word = word._replace(baseline=words[-1].baseline)
        words.append(word)
    text = "\n\n".join(map(layout.format_page, sorted(words_by_angle.values(), key=len, reverse=True)))
    return text.replace("\xad\n", "")  # a soft hyphen is never part of the word


def _is_scan(page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> bool:
    """Return whether images cover over `MIN_SCAN_COVERAGE` of `page` and overlap little text."""
    total_coverage, overlaid_length = 0.0, 0
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        box, container = image.get_bounds(), image.container
        while container is not None:
            box, container = container.get_matrix().on_rect(*box), container.container
        coverage = (box[2] - box[0]) * (box[3] - box[1]) / math.prod(page.get_size())
        total_coverage += coverage
        if coverage > 0.01:
            overlaid_length += len(text_page.get_text_bounded(*box))
    return total_coverage > MIN_SCAN_COVERAGE and overlaid_length < MAX_STAMP_LENGTH


def _extract_text_layer(page: pdfium.PdfPage) -> tuple[str, bool]:
    """Return the text layer of `page`, and whether the page needs OCR for text that the layer lacks."""
    with closing(page.get_textpage()) as text_page:
        text_layer = _extract_text(text_page)
        if len(_UNMAPPED_CHARACTER.findall(text_layer)) > len(text_layer) / 5:
            return "", True
        # Some printer drivers draw each letter as an outline.
        object_count = raw.FPDFPage_CountObjects(page)
        is_outlined = len(text_layer) < MAX_STAMP_LENGTH and object_count > (
            len(text_layer) + 100 if text_layer else 0
        )
        return hyphens.join_hyphenated_lines(plain.normalize_text(text_layer)), is_outlined or _is_scan(
            page, text_page
        )


def _render_page(page: pdfium.PdfPage, text_layer: str) -> ocr.PageImage:
    scale = min(OCR_DPI / 72, math.sqrt(MAX_RENDERED_PIXELS / math.prod(page.get_size())))
    bitmap = page.render(scale=scale, grayscale=True)
    with closing(bitmap):  # close in this thread: PDFium must not be called from the OCR threads
        return ocr.PageImage(bitmap.to_pil().convert("L"), text_layer)


def _iter_pages(
    content: Path | bytes, page_count: int, *, render_images: bool
) -> Iterator[Page | ocr.PageImage | None]:
    """Yield each page's text. For a page that needs OCR, yield its image if `render_images`, else None."""
    byte_count = content.stat().st_size if isinstance(content, Path) else len(content)
    batch_size = max(1, page_count * MAX_CACHED_BYTES // byte_count)
    for batch_start in range(0, page_count, batch_size):
        with closing(_open_document(content)) as document:
            for page_index in range(batch_start, min(batch_start + batch_size, page_count)):
                try:
                    with closing(_load_page(document, page_index)) as page:
                        text_layer, needs_ocr = _extract_text_layer(page)
                        result = (
                            (_render_page(page, text_layer) if render_images else None)
                            if needs_ocr
                            else Page(text_layer)
                        )
                except pdfium.PdfiumError:
                    raise ParseError(f"page {page_index + 1} is damaged; export the PDF again") from None
                yield result


def read_pdf(content: Path | bytes, language: str) -> ParsedFile:
    with closing(_open_document(content)) as document:
        page_count = len(document)
    limits.check_page_count(page_count)
    has_text_layer = any(
        isinstance(page, Page) and page.text for page in _iter_pages(content, page_count, render_images=False)
    )
    pages = filter(None, _iter_pages(content, page_count, render_images=True))
    return ParsedFile("pdf" if has_text_layer else "scan", ocr.transcribe_pages(pages, language))

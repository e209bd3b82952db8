"""Simulated scans for calibration: labelled passages that are rendered, blurred and read by Tesseract."""

import random
import shutil
import textwrap
from collections.abc import Iterator

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from intellicare.io.temporary import create_temporary_directory
from intellicare.records import text
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.readers import directory
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.readers.source import ParseError

_FONT_SIZE = 26  # pixels: 10 pt at about 200 dpi


def _render_page(passage: str, blur_radius: float) -> Image.Image:
    lines = [part for line in passage.splitlines() for part in textwrap.wrap(line, 80) or [""]]
    page = Image.new("L", (_FONT_SIZE * 48, (len(lines) + 3) * (_FONT_SIZE + 8)), "white")
    ImageDraw.Draw(page).text(
        (_FONT_SIZE, _FONT_SIZE), "\n".join(lines), font=ImageFont.load_default(_FONT_SIZE), spacing=8
    )
    return page.filter(ImageFilter.GaussianBlur(blur_radius))


def simulate_scans(
    documents: list[AnnotatedDocument], settings: DocumentsConfig
) -> Iterator[tuple[AnnotatedDocument, float]]:
    """Yield each document after OCR, with its OCR confidence, or nothing if Tesseract is not installed.

    Mentions whose text was misrecognized are dropped.
    """
    rng = random.Random(0)
    with create_temporary_directory() as temporary_directory:
        for document in documents if shutil.which("tesseract") else ():
            _render_page(document.text, rng.uniform(0, 2.4)).save(file := temporary_directory / "page.png")
            try:
                (page,) = directory.read_document(file, settings).pages
            except ParseError:
                continue
            mentions = [
                Mention(mention.kind, *span)
                for mention in document.mentions
                for span in text.find_occurrences(page.text, document.text[mention.start : mention.end])
            ]
            yield (
                AnnotatedDocument(document.id, page.text, document.kinds, mentions),
                page.ocr_confidence or 0,
            )

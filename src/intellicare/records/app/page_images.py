"""Renders a page of a document's original PDF or scan."""

import io
import threading
from pathlib import Path

import pypdfium2 as pdfium
from PIL import Image

from intellicare.errors import InputError
from intellicare.records.readers.images import FORMATS, normalize_frame
from intellicare.records.readers.source import ParseError

MAX_IMAGE_SIZE = 1600  # pixels on the longer side

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def _render_pdf_page(path: Path, page_index: int) -> Image.Image:
    with _pdfium_lock, pdfium.PdfDocument(path) as document:
        document.init_forms()
        page = document[page_index]
        image: Image.Image = page.render(scale=MAX_IMAGE_SIZE / max(page.get_size())).to_pil()
        return image.convert("RGB")


def _read_scan_page(path: Path, page_index: int) -> Image.Image:
    with Image.open(path, formats=FORMATS) as image:
        image.seek(page_index)
        return normalize_frame(image)


def render_page(input_directory: Path | None, file: str, page_number: int) -> bytes:
    """Return page `page_number`, counted from 1, of `input_directory`/`file` as a JPEG image."""
    if input_directory is None or not (path := input_directory / file).is_file():
        raise InputError("the original file was not found; pass its input directory as --documents")
    try:
        with path.open("rb") as stream:
            is_pdf = b"%PDF-" in stream.read(1024)
        image = _render_pdf_page(path, page_number - 1) if is_pdf else _read_scan_page(path, page_number - 1)
    except ParseError, pdfium.PdfiumError, EOFError, OSError:
        raise InputError("the original file has no such page, or is damaged") from None
    image.thumbnail((MAX_IMAGE_SIZE, MAX_IMAGE_SIZE))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()

"""OCR of page images with the `tesseract` program. Images are passed through a pipe, never a file."""

import csv
import io
import os
import re
import statistics
import subprocess
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

from PIL import Image

from intellicare.records.readers import hyphens, limits, plain
from intellicare.records.readers.source import Page, ParseError

MAX_WORKERS = 4  # each worker holds one page image in memory
ROTATION_CHECK_THRESHOLD = 0.6  # below this confidence, check whether the page is rotated
# Single-column mode. The default mode reads a table by columns, which separates values from their labels.
PAGE_SEGMENTATION_MODE = "4"


class PageImage(NamedTuple):
    image: Image.Image  # grayscale
    text_layer: str = ""  # the PDF's embedded text for the same page


def _run_tesseract(image: Image.Image, *options: str) -> subprocess.CompletedProcess[bytes]:
    buffer = io.BytesIO()
    image.save(buffer, "PPM")
    try:
        return subprocess.run(
            ["tesseract", "stdin", "stdout", *options],
            input=buffer.getvalue(),
            capture_output=True,
            timeout=limits.OCR_TIMEOUT_SECONDS,
            # Parallel pages are faster than Tesseract's threads, which stall under CPU contention.
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            check=False,
        )
    except FileNotFoundError:
        raise ParseError(
            "the file needs OCR, but the tesseract program is not on PATH; install it "
            "(apt install tesseract-ocr, or brew install tesseract)"
        ) from None
    except subprocess.TimeoutExpired:
        raise ParseError(
            f"OCR of one page timed out after {limits.OCR_TIMEOUT_SECONDS} seconds; rescan it at 300 DPI"
        ) from None


def parse_tsv(tsv: str) -> Page:
    """Return the words of Tesseract's `tsv` output as lines, with a blank line between paragraphs."""
    rows = csv.DictReader(io.StringIO(tsv), delimiter="\t", quoting=csv.QUOTE_NONE)
    words = [row for row in rows if (row["text"] or "").strip()]
    paragraphs = [
        "\n".join(
            " ".join(word["text"].strip() for word in line)
            for _, line in groupby(paragraph, lambda word: word["line_num"])
        )
        for _, paragraph in groupby(words, lambda word: (word["block_num"], word["par_num"]))
    ]
    if not words:
        return Page("")
    confidence = statistics.fmean(max(float(word["conf"]), 0) for word in words) / 100
    return Page(hyphens.join_hyphenated_lines(plain.normalize_text("\n\n".join(paragraphs))), confidence)


def _extract_text(image: Image.Image, language: str) -> Page:
    process = _run_tesseract(
        image, "-l", language, "--psm", PAGE_SEGMENTATION_MODE, "-c", "tessedit_create_tsv=1"
    )
    # If one of several languages is missing, Tesseract only prints a warning.
    if b"Failed loading language" in process.stderr:
        raise ParseError(
            f"tesseract has no data for the language {language!r}; install it, or set "
            "documents.ocr_language to one of `tesseract --list-langs`"
        )
    if process.returncode:
        raise ParseError(f"tesseract failed on a page, with exit status {process.returncode}; scan it again")
    return parse_tsv(process.stdout.decode())


def _transcribe_page(page_image: PageImage, language: str) -> Page:
    page = _extract_text(page_image.image, language)
    if (page.ocr_confidence or 0) < ROTATION_CHECK_THRESHOLD:
        orientation_output = _run_tesseract(page_image.image, "--psm", "0", "-c", "min_characters_to_try=10")
        if rotation := re.search(rb"Rotate: (90|180|270)", orientation_output.stdout):
            rotated_page = _extract_text(page_image.image.rotate(-int(rotation[1]), expand=True), language)
            page = max(page, rotated_page, key=lambda page: page.ocr_confidence or 0)
    # The text layer is exact, so it is kept if the image (a letterhead, a photograph) adds no text.
    ocr_length, text_layer_length = (
        sum(map(str.isalnum, text)) for text in (page.text, page_image.text_layer)
    )
    return page if ocr_length > text_layer_length * 1.05 else Page(page_image.text_layer)


def transcribe_pages(pages: Iterable[Page | PageImage], language: str) -> Iterator[Page]:
    """Yield `pages` in order, with OCR applied to each image. At most `MAX_WORKERS` + 1 are buffered."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    worker_count = min(MAX_WORKERS, core_count)
    pending: deque[Page | Future[Page]] = deque()

    def get_next_page() -> Page:
        page = pending.popleft()
        return page.result() if isinstance(page, Future) else page

    executor = ThreadPoolExecutor(worker_count)
    try:
        for page in pages:
            pending.append(
                executor.submit(_transcribe_page, page, language) if isinstance(page, PageImage) else page
            )
            if len(pending) > worker_count:
                yield get_next_page()
        while pending:
            yield get_next_page()
    finally:
        executor.shutdown(cancel_futures=True)

"""Scans and photographs of pages: PNG, JPEG, and TIFF with any number of pages."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageOps

from intellicare.records.readers import limits, ocr
from intellicare.records.readers.source import ParsedFile, ParseError

FORMATS = ("PNG", "JPEG", "TIFF")


def _create_pixel_limit_error() -> ParseError:
    return ParseError(f"a page exceeds the limit of {limits.MAX_PIXELS:,} pixels; scan it at 300 DPI")


@contextmanager
def _handle_decode_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Pillow only warns about a TIFF whose later pages are truncated.
            warnings.filterwarnings("error", "(Possibly c|C)orrupt EXIF data|Truncated File Read")
            yield
    except Image.DecompressionBombError:
        raise _create_pixel_limit_error() from None
    except OSError, ValueError, TypeError, SyntaxError, EOFError, KeyError, struct.error, UserWarning:
        raise ParseError("not a PNG, JPEG or TIFF image, or a damaged one; scan or export it again") from None


def normalize_frame(frame: Image.Image) -> Image.Image:
    """Return `frame` as upright 8-bit grayscale on a white background, with square pixels."""
    x_dpi, y_dpi = (float(dpi) for dpi in frame.info.get("dpi", (1, 1)))
    # A standard fax has half the horizontal resolution in the vertical direction.
    y_scale = x_dpi / y_dpi if y_dpi > 0 and 1.2 < x_dpi / y_dpi < 4 else 1
    if frame.width * frame.height * y_scale > limits.MAX_PIXELS:
        raise _create_pixel_limit_error()
    image = ImageOps.exif_transpose(frame)
    if y_scale > 1:
        image = image.convert("L").resize((image.width, round(image.height * y_scale)))
    if image.mode.startswith("I"):  # 16-bit values, which a direct conversion clips to white
        image = image.convert("I").point(lambda level: level / 256)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")


def _iter_page_images(content: Path | bytes) -> Iterator[ocr.PageImage]:
    with _handle_decode_errors():
        image = Image.open(content if isinstance(content, Path) else io.BytesIO(content), formats=FORMATS)
    with image:
        with _handle_decode_errors():
            # Additional frames of a JPEG or PNG are previews or animation, not pages.
            page_count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        limits.check_page_count(page_count)
        for page_index in range(page_count):
            with _handle_decode_errors():
                image.seek(page_index)
                page_image = ocr.PageImage(normalize_frame(image))
            yield page_image


def read_image(content: Path | bytes, language: str) -> ParsedFile:
    return ParsedFile("scan", ocr.transcribe_pages(_iter_page_images(content), language))

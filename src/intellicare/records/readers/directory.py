"""Traversal of an input directory with one subdirectory per patient, and reader dispatch by file suffix."""

import os
from collections.abc import Iterator
from pathlib import Path

from intellicare.errors import InputError
from intellicare.records.readers import ccda, images, limits, pdf, plain
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.readers.source import Page, ParsedFile, ParseError

TEXT_SUFFIXES = (".txt", ".text", ".md")
XML_SUFFIXES = (".xml", ".cda", ".ccd", ".ccda")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
# The skip reason for a path that `list_patient_files` assigns to no patient.
NO_PATIENT_REASON = (
    "not in a patient's subdirectory, or a symlink that points outside it; move or copy the file into one"
)

_SYSTEM_FILE_NAMES = {
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "icon\r",
    "__macosx",
    "$recycle.bin",
    "@eadir",
}
_SYSTEM_FILE_NAMES |= {"system volume information", "lost+found"}


def _list_children(directory: Path) -> list[Path]:
    return sorted(
        path
        for path in directory.iterdir()
        if not path.name.startswith((".", "~$"))
        and not path.name.endswith(("~", ":Zone.Identifier"))
        and path.name.lower() not in _SYSTEM_FILE_NAMES
    )


def _resolve_symlinks(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, this tolerates symlink loops


def _walk_patient_files(
    path: Path, patient_directory: Path, resolved_directories: set[Path]
) -> Iterator[tuple[str | None, Path]]:
    """Yield (patient id, file) under `path`. `resolved_directories` has each patient's real directory."""
    if path != patient_directory and path.is_symlink():
        target = _resolve_symlinks(path)
        if target.is_relative_to(_resolve_symlinks(patient_directory)) and os.path.exists(target):  # noqa: PTH110
            return  # the target is yielded under its real path
        # An external directory may contain any patient's records.
        if os.path.isdir(target) or not resolved_directories.isdisjoint(target.parents):  # noqa: PTH112
            yield None, path
            return
    try:
        children = _list_children(path)
    except OSError:  # a file, or an inaccessible path whose error `read_document` reports
        yield patient_directory.name, path
        return
    for child in children:
        yield from _walk_patient_files(child, patient_directory, resolved_directories)


def list_patient_files(root: Path) -> Iterator[tuple[str | None, Path]]:
    """Return (patient id, file) pairs sorted by path. The id is None for a file of no patient."""
    try:
        children = _list_children(root)
    except OSError as error:
        raise InputError(
            f"{root} cannot be read as a directory ({error.strerror}); expected one subdirectory "
            "of documents for each patient"
        ) from None
    # A symlink to `root` or to an ancestor would assign every file to one patient.
    patient_directories = {
        path
        for path in children
        if path.is_dir() and not _resolve_symlinks(root).is_relative_to(_resolve_symlinks(path))
    }
    if not patient_directories:
        raise InputError(
            f"{root} has no subdirectory; put each patient's documents in a subdirectory named by the "
            f"patient's id, as in {root / 'patient-1' / 'note.pdf'}"
        )
    resolved_directories = set(map(_resolve_symlinks, patient_directories))
    return (
        patient_file
        for path in children
        for patient_file in (
            _walk_patient_files(path, path, resolved_directories)
            if path in patient_directories
            else [(None, path)]
        )
    )


def _convert_os_error(error: OSError) -> ParseError:
    return ParseError(f"the file cannot be opened ({error.strerror or 'not found'})")


def _validate_pages(pages: Iterator[Page]) -> Iterator[Page]:
    has_text = False
    try:
        for page in pages:
            has_text = has_text or bool(page.text.strip())
            yield page
    except OSError as error:
        raise _convert_os_error(error) from None
    if not has_text:
        raise ParseError("the file contains no text")


def _dispatch_reader(file: Path, settings: DocumentsConfig) -> ParsedFile:
    suffix, size = file.suffix.lower(), file.stat().st_size
    if not file.is_file():
        raise ParseError("not a regular file, or a directory without read permission")
    if suffix in TEXT_SUFFIXES:
        limits.check_size(size, limits.MAX_TEXT_BYTES)
        return plain.read_text(file.read_bytes(), settings.encoding)
    if suffix in XML_SUFFIXES:
        limits.check_size(size, limits.MAX_XML_BYTES)
        return ccda.read_ccda(file.read_bytes(), settings)
    if suffix != ".pdf" and suffix not in IMAGE_SUFFIXES:
        raise ParseError(
            "unsupported file type; extract it if it is an archive, or save it as PDF, text (.txt), "
            "C-CDA (.xml), PNG, JPEG or TIFF"
        )
    limits.check_size(size, limits.MAX_PAGED_BYTES)
    file.open("rb").close()  # otherwise a permission error would be reported as corruption
    if suffix == ".pdf":
        return pdf.read_pdf(file, settings.ocr_language)
    return images.read_image(file, settings.ocr_language)


def read_document(file: Path, settings: DocumentsConfig) -> ParsedFile:
    """Return the parsed `file`. Raise ParseError, either here or while its pages are iterated."""
    try:
        source = _dispatch_reader(file, settings)
    except OSError as error:
        raise _convert_os_error(error) from None
    source.pages = _validate_pages(source.pages)
    return source

"""Content hashes of input files that DVC cannot list as dependencies."""

from pathlib import Path

from intellicare.io.files import read_json, write_json
from intellicare.io.hashing import hash_file, hash_to_hex


def list_model_files(model: str) -> list[Path]:
    """Return the files of a local `model`. A hub name has none; DVC tracks it as a parameter."""
    return sorted(file for file in Path(model).glob("*") if file.is_file())


def compute_fingerprints(files: list[Path], cache_directory: Path) -> list[str]:
    """Return the SHA-256 of each file. Digests in `cache_directory` are reused for unmodified files."""
    digests = []
    for file in files:
        metadata = file.stat()
        # ctime detects a replacement that preserves the size and mtime.
        cache_key = (
            f"{file.resolve()} {metadata.st_ino} {metadata.st_size} "
            f"{metadata.st_mtime_ns} {metadata.st_ctime_ns}"
        )
        cache_file = cache_directory / hash_to_hex(cache_key.encode(errors="surrogateescape"))
        if not cache_file.exists():
            write_json(hash_file(file), cache_file)
        digests.append(read_json(cache_file))
    return digests

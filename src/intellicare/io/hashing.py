"""SHA-256 hashes. Stored ids, cache keys and splits depend on these outputs, so they must not change."""

import hashlib
from pathlib import Path


def hash_to_bytes(data: str | bytes) -> bytes:
    """Return the 32-byte digest of `data`. A string is encoded as UTF-8."""
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).digest()


def hash_to_hex(data: str | bytes, length: int = 64) -> str:
    """Return the first `length` hexadecimal digits of the digest of `data`."""
    return hash_to_bytes(data).hex()[:length]


def hash_to_int(data: str | bytes, byte_count: int) -> int:
    """Return the first `byte_count` bytes of the digest of `data` as a big-endian unsigned integer."""
    return int.from_bytes(hash_to_bytes(data)[:byte_count])


def hash_file(path: Path) -> str:
    """Return the hexadecimal digest of the contents of `path`, which is read in chunks."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

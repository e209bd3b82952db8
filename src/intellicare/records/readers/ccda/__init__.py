"""C-CDA documents: a coded header, then either sections with coded entries or an embedded file."""

from intellicare.records.readers.ccda.document import read_ccda

__all__ = ["read_ccda"]

"""PubTator files: `ID|t|title`, `ID|a|abstract`, then a line of tab-separated fields for each mention."""

import re
from pathlib import Path

from intellicare.errors import InputError
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.training.corpora import items

_NCBI_ENTITY_TYPES = dict.fromkeys(
    ("specificdisease", "diseaseclass", "modifier", "compositemention"), "conditions"
)


def _parse_code(identifier: str) -> str | None:
    """Return `identifier` as VOCABULARY:CODE, or None if it denotes no concept (-1) or several."""
    if mesh_match := re.fullmatch(r"(?:MESH:)?([CD]\d{6,9})", identifier, re.IGNORECASE):
        return f"MeSH:{mesh_match[1].upper()}"
    return identifier if re.fullmatch(r"[^:|+,;]+:[^|+,;]+", identifier) else None


def read_documents(path: Path) -> list[AnnotatedDocument]:
    """Return the documents in `path`. Each counts as labelled for every kind that occurs in the file."""
    texts: dict[str, str] = {}
    mentions: dict[str, dict[tuple[str, int, int], Mention]] = {}
    titles: dict[str, str] = {}
    types = items.KIND_BY_ENTITY_TYPE | _NCBI_ENTITY_TYPES
    for location, line in items.read_lines(path):
        if passage := re.fullmatch(r"([^|\t]+)\|([ta])\|(.*)", line):
            document_id, part, passage_text = passage.groups()
            if part == "t" and titles.setdefault(document_id, passage_text) != passage_text:
                raise InputError(f"{location}: an earlier document has the same id; ids must be unique")
            texts[document_id] = (
                passage_text
                if part == "t" or document_id not in titles
                else f"{titles[document_id]} {passage_text}"
            )
            mentions.setdefault(document_id, {})
            continue
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) >= 4 and not fields[1].isdecimal():
            continue  # a relation
        if len(fields) < 5 or not fields[2].isdecimal():
            raise InputError(
                f"{location}: not PubTator; write ID|t|title, ID|a|abstract, or a mention's "
                "id, start, end, text and type with tabs between them"
            )
        document_id, start, end = fields[0], int(fields[1]), int(fields[2])
        if document_id not in texts:
            raise InputError(f"{location}: the mention has no document; put its ID|t| line before it")
        title = titles.get(document_id, "")
        if not items.matches_span(texts[document_id], start, end, fields[3]) and all(
            mention.end <= len(title) for mention in mentions[document_id].values()
        ):
            # Offsets include a title's trailing spaces only if these were present at annotation time.
            texts[document_id], titles[document_id] = (
                title.rstrip() + texts[document_id][len(title) :],
                title.rstrip(),
            )
        if not items.matches_span(texts[document_id], start, end, fields[3]):
            raise InputError(
                f"{location}: the text at these offsets is not the mention's; "
                "count characters from 0, over the title, one space and the abstract"
            )
        if kind := types.get(items.normalize_type_name(fields[4])):
            code = _parse_code(fields[5]) if len(fields) > 5 else None
            mentions[document_id][kind, start, end] = Mention(kind, start, end, code)
    labelled_kinds = {kind for document_mentions in mentions.values() for kind, _, _ in document_mentions}
    if not labelled_kinds:
        raise items.build_no_known_type_error(path)
    kinds = tuple(kind for kind in items.MENTION_TASKS if kind in labelled_kinds)
    return [
        AnnotatedDocument(
            document_id,
            text,
            kinds,
            sorted(mentions[document_id].values(), key=lambda mention: mention.start),
        )
        for document_id, text in texts.items()
    ]

"""Small vocabularies in their publishers' formats. The Athena concept ids are fictitious."""

CONCEPTS = [
    (1, "Essential (primary) hypertension", "Condition", "ICD10CM", "3-char billing code", "", "I10"),
    (2, "Essential hypertension", "Condition", "SNOMED", "Disorder", "S", "59621000"),
    (
        3,
        "Personal history of nicotine dependence",
        "Observation",
        "ICD10CM",
        "6-char billing code",
        "",
        "Z87.891",
    ),
    (4, "Ex-smoker", "Observation", "SNOMED", "Clinical Finding", "S", "8517006"),
    (5, 'Pain in "funny bone"', "Condition", "SNOMED", "Clinical Finding", "S", "74323005"),
    (6, "Pulmonary hypertension", "Condition", "SNOMED", "Disorder", "S", "70995007"),
    (10, "lisinopril", "Drug", "RxNorm", "Ingredient", "S", "29046"),
    (11, "hydrochlorothiazide", "Drug", "RxNorm", "Ingredient", "S", "5487"),
    (12, "Madeupril", "Drug", "RxNorm", "Brand Name", "", "900001"),
    (13, "lisinopril 10 MG Oral Tablet", "Drug", "RxNorm", "Clinical Drug", "S", "314076"),
    (20, "Body weight", "Measurement", "LOINC", "Clinical Observation", "S", "29463-7"),
    (30, "Appendectomy", "Procedure", "SNOMED", "Procedure", "S", "80146002"),
]
RELATIONS = [(1, 2, "Maps to"), (2, 2, "Maps to"), (3, 4, "Maps to"), (12, 10, "Brand name of")]
_VALIDITY_VALUES = ("19700101", "20991231", "")
_VALIDITY_HEADER = " valid_start_date valid_end_date invalid_reason"


def _write_tsv(path, header, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows]))


def write_athena(directory, extra_concepts=(), extra_relations=()):
    directory.mkdir()
    header = "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code"
    _write_tsv(
        directory / "CONCEPT.csv",
        header + _VALIDITY_HEADER,
        [row + _VALIDITY_VALUES for row in (*CONCEPTS, *extra_concepts)],
    )
    withdrawn = (1, 6, "Maps to", "19700101", "20200101", "D")
    _write_tsv(
        directory / "CONCEPT_RELATIONSHIP.csv",
        "concept_id_1 concept_id_2 relationship_id" + _VALIDITY_HEADER,
        [*(row + _VALIDITY_VALUES for row in (*RELATIONS, *extra_relations)), withdrawn],
    )
    _write_tsv(
        directory / "CONCEPT_SYNONYM.csv",
        "concept_id concept_synonym_name language_concept_id",
        [(2, "Primary hypertension", 4180186), (30, "apendicectomía", 4182511)],
    )
    return directory


def write_rxnorm(directory):
    """Write an extracted RxNorm release, whose files are in the subdirectory `rrf`."""
    (directory / "rrf").mkdir(parents=True)
    names = [
        ("29046", "RXNORM", "IN", "lisinopril", "N"),
        ("29046", "MTHSPL", "SU", "LISINOPRIL ANHYDROUS", "N"),
        ("900001", "RXNORM", "BN", "Madeupril", "N"),
        ("314076", "RXNORM", "SCD", "lisinopril 10 MG Oral Tablet", "N"),
        ("314076", "RXNORM", "PSN", "Lisinopril 10 MG Tab", "N"),
        ("900002", "RXNORM", "SCD", "lisinopril 7 MG Oral Tablet", "O"),
    ]
    (directory / "rrf" / "RXNCONSO.RRF").write_text(
        "".join(
            f"{code}|ENG||||||1||||{sab}|{tty}|{code}|{name}||{suppress}|4096|\n"
            for code, sab, tty, name, suppress in names
        )
    )
    pairs = [("29046", "900001", "tradename_of"), ("900001", "29046", "has_tradename")]
    (directory / "rrf" / "RXNREL.RRF").write_text(
        "".join(
            f"{source_code}||CUI|RB|{target_code}||CUI|{relation}|1||RXNORM|||||4096|\n"
            for source_code, target_code, relation in pairs
        )
    )
    return directory

"""URLs, licence terms and citations of the public corpora that `intellicare fetch` downloads."""

import functools
from pathlib import Path

from intellicare.errors import InputError
from intellicare.io.downloads import Download

_GITHUB_RAW_URL = "https://raw.githubusercontent.com"


def _is_complete(name: str, min_item_count: int, directory: Path) -> bool:
    """Return whether the corpus parses to at least `min_item_count` items. No publisher lists checksums."""
    from intellicare.records.training.corpora.public import PUBLIC_READERS

    try:
        return sum(1 for _ in PUBLIC_READERS[name](directory)) >= min_item_count
    except InputError:
        return False


def _define_download(
    name: str, min_item_count: int, url: str, files: str, terms: str, members: str = ""
) -> tuple[str, Download]:
    is_complete = functools.partial(_is_complete, name, min_item_count)
    return name, Download(url, tuple(files.split()), False, terms, {}, tuple(members.split()), is_complete)


CORPORA = dict(
    [
        _define_download(
            "ncbi_disease",
            792,
            "https://www.ncbi.nlm.nih.gov/CBBresearch/Dogan/DISEASE/",
            "NCBItrainset_corpus.zip NCBIdevelopset_corpus.zip NCBItestset_corpus.zip",
            "public domain; cite Dogan, Leaman and Lu, J Biomed Inform 2014, PMID 24393765",
            "NCBI*set_corpus.txt",
        ),
        _define_download(
            "bc5cdr",
            1500,
            "https://ftp.ncbi.nlm.nih.gov/pub/lu/BC5CDR/",
            "CDR_Data.zip",
            "public domain; cite Li et al., Database 2016, doi:10.1093/database/baw068",
            "CDR_*Set.PubTator.txt",
        ),
        _define_download(
            "maccrobat",
            200,
            "https://ndownloader.figshare.com/files/",
            "21489405",
            "CC BY 4.0; cite Caufield et al., medRxiv 2019, doi:10.1101/19009118",
            "*.txt *.ann",
        ),
        _define_download(
            "mts_dialog",
            1701,
            f"{_GITHUB_RAW_URL}/abachaa/MTS-Dialog/3ff0801933608d6f570468c13125125fb5cabdea/Main-Dataset/",
            "MTS-Dialog-TrainingSet.csv MTS-Dialog-ValidationSet.csv "
            "MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv MTS-Dialog-TestSet-2-MEDIQA-Sum-2023.csv",
            "CC BY 4.0, on texts from mtsamples.com, which asks for credit and notice; "
            "cite Ben Abacha et al., EACL 2023, https://aclanthology.org/2023.eacl-main.168",
        ),
        _define_download(
            "aci_bench",
            1000,  # sections, whose exact number depends on our list of headings
            f"{_GITHUB_RAW_URL}/wyim/aci-bench/b909b2bb9cf1d19de08df15cddde7bd0179665e4/data/challenge_data/",
            "train.csv valid.csv clinicalnlp_taskB_test1.csv "
            "clinicalnlp_taskC_test2.csv clef_taskC_test3.csv",
            "CC BY 4.0; cite Yim et al., Scientific Data 2023, doi:10.1038/s41597-023-02487-3",
        ),
        _define_download(
            "pubmedqa",
            1000,
            f"{_GITHUB_RAW_URL}/pubmedqa/pubmedqa/1cbae8e92f72f20c8d3747cbb3bf5bc53554d997/data/",
            "ori_pqal.json test_ground_truth.json",
            "MIT licence; cite Jin et al., EMNLP 2019, arXiv:1909.06146",
        ),
        _define_download(
            "medmcqa",
            4183,
            # The publisher's own copy is on Google Drive, which has no stable URL.
            f"{_GITHUB_RAW_URL}/Teddy-XiongGZ/MIRAGE/392943af99cd94cafd50a0de2e7fca24bbf65494/rawdata/medmcqa/data/",
            "dev.json",
            "MIT licence; cite Pal et al., CHIL 2022, arXiv:2203.14371; this is the MIRAGE benchmark's copy",
        ),
    ]
)

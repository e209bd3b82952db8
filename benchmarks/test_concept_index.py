"""Benchmark loading and searching a synthetic Athena download, whose index is cached on disk."""

import itertools
import json
import os
import random
import re
import subprocess
import sys

from intellicare.terminology import icd

NAME_COUNT = int(os.environ.get("INTELLICARE_BENCHMARK_NAMES", 6_000_000))
COLUMNS = (
    "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code "
    "valid_start_date valid_end_date invalid_reason"
)
SEARCH_SCRIPT = """
import json, pathlib, re, sys, time
from intellicare.terminology.vocabulary import load_vocabulary

vocabulary = load_vocabulary(sys.argv[1:2])
vocabulary.list_searched_vocabularies("conditions")
load_seconds = time.process_time()
matches = vocabulary.find_matches("conditions", sys.argv[2:])
assert all(str(code) in [concept.code for concept in match.concepts] for code, match in enumerate(matches, 1))
# `ru_maxrss` would include the peak of the parent process.
peak = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) // 1024
times = {"load_cpu_seconds": load_seconds, "search_cpu_seconds": time.process_time() - load_seconds}
print(json.dumps({"peak_megabytes": peak} | {name: round(value, 1) for name, value in times.items()}))
"""


def test_cached_index(benchmark, tmp_path):
    """All names are conditions, which is the worst case: one index holds them all."""
    words = sorted(set(re.findall("[a-z]{3,}", " ".join(icd.load_titles("ICD10CM").values()).lower())))
    rng = random.Random(0)
    names = (" ".join(rng.choices(words, k=4)) for _ in range(NAME_COUNT))
    first_names = list(itertools.islice(names, 20))
    with (tmp_path / "CONCEPT.csv").open("w") as file:
        print(*COLUMNS.split(), sep="\t", file=file)
        file.writelines(
            f"{code}\t{name}\tCondition\tSNOMED\tDisorder\tS\t{code}\t19700101\t20991231\t\n"
            for code, name in enumerate(itertools.chain(first_names, names), 1)
        )

    def search_index():
        command = [sys.executable, "-c", SEARCH_SCRIPT, tmp_path, *(name[:-2] for name in first_names)]
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return json.loads(subprocess.check_output(command, env=environment))

    benchmark.extra_info["first_run"] = search_index()
    benchmark.extra_info["cached"] = cached = benchmark.pedantic(search_index, rounds=1)
    print(benchmark.extra_info)
    assert cached["peak_megabytes"] < 4000 and cached["load_cpu_seconds"] < 10

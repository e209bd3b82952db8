#!/usr/bin/env bash
# Train a small tagger with the working tree's code, and compare its scores with those in .ci/records-gate.
#   scripts/records-gate.sh [options of `intellicare records check`]    exits non-zero on a regression
#   scripts/records-gate.sh --update                                    records the new scores, to be committed
set -euo pipefail
cd "$(dirname "$0")/.."
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

# One thread gives the same scores for any core count, and leaves the other cores to the tests.
OMP_NUM_THREADS=1 PYTHON_CPU_COUNT=1 python scripts/records_gate.py "$temporary_directory" >&2

if [ "${1-}" = --update ]; then
  mkdir -p .ci/records-gate
  cp "$temporary_directory/scores.json" .ci/records-gate
else
  intellicare records check --scores "$temporary_directory/scores.json" \
    --baseline .ci/records-gate/scores.json --tolerance 0.03 "$@"
fi

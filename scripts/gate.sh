#!/usr/bin/env bash
# Rerun the gate experiment on the working tree's code, and compare it with the metrics in .ci/gate.
#   scripts/gate.sh [options of `intellicare check`]    exits non-zero on a regression
#   scripts/gate.sh --update                            records the new metrics, to be committed
set -euo pipefail
cd "$(dirname "$0")/.."
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

# DVC records an experiment as a commit, and a CI machine has no git identity.
export GIT_{AUTHOR,COMMITTER}_NAME=gate GIT_{AUTHOR,COMMITTER}_EMAIL=gate@example.org
# One thread gives the same metrics for any core count, and leaves the other cores to the tests.
export OMP_NUM_THREADS=1
intellicare init "$temporary_directory/study" >&2
# The stages are forks of one process that has imported the large libraries.
fork_server=$PWD/tests/fork_server.py
(cd "$temporary_directory/study" && python "$fork_server" wrap intellicare experiment gate evaluate) >&2
# The gate's study has no model that reads analyses, so stand-in writers test the verdict.
python tests/stand_in_gate.py "$temporary_directory/study/metrics/stand_in.json" >&2

if [ "${1-}" = --update ]; then
  rm -rf .ci/gate && mkdir .ci/gate
  cp "$temporary_directory"/study/metrics/*.json .ci/gate
  rm .ci/gate/differences.json
else
  intellicare check --metrics "$temporary_directory/study/metrics" --baseline .ci/gate "$@"
fi

#!/usr/bin/env bash
# Builds .benchmarks/meds-tab, the environment of the peer in benchmarks/test_meds_tab.py.
# It pins other library versions, so it cannot share .venv.
#
#   scripts/meds-tab.sh [PYTHON]    PYTHON is a version or a path; the default is 3.12
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=$root/.tools/bin/uv
venv=$root/.benchmarks/meds-tab

[ -x "$venv/bin/python" ] || "$uv" venv --quiet --python "${1:-3.12}" "$venv"
"$uv" pip install --quiet --python "$venv" --compile-bytecode meds-tab==0.2.0

name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      pull-requests: write
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('params.yaml') }}
      - name: Lint, test and gate
        run: GATE_REPORT="$RUNNER_TEMP/gate.md" .ci/run --markdown
      # A fork's token cannot comment; its diff is in the job summary.
      - name: Post the metrics diff
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
          FORK: ${{ github.event.pull_request.head.repo.fork }}
        run: |
          {
            echo "### Regression gate (synthetic data)"
            cat "$RUNNER_TEMP/gate.md" 2>/dev/null || echo "It did not run."
            echo
            echo "### Committed metrics against the base branch"
            .venv/bin/dvc metrics diff "$BASE" --md --targets metrics/summary.json .ci/gate/summary.json
          } | tee -a "$GITHUB_STEP_SUMMARY" > "$RUNNER_TEMP/comment.md"
          [ "$FORK" = true ] || gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md" --edit-last --create-if-none

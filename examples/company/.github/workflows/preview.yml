# Keeps one comment for each stack up to date on every pull request.
name: Preview accelerators

on: pull_request

permissions:
  contents: read
  pull-requests: write

# Two runs at once could both find no comment, and both add one.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    # A fork's pull request gets neither the secrets nor leave to comment.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    strategy:
      # A gate that fails for one stack must not cancel the other's comment.
      fail-fast: false
      matrix:
        stack: [dev, prod]
    env:
      STACK: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # With no command, this installs the CLI.
      - uses: pulumi/actions@v6

      # Pulumi.yaml names .venv as its virtualenv, and .venv/bin as the plugin's path.
      # requirements.txt has the lines `pytest` and `pulumi-accelerators @ git+URL@COMMIT`.
      - name: Install
        run: python -m venv .venv && .venv/bin/pip install -r requirements.txt

      - name: Test
        run: .venv/bin/pytest

      # Sign in to your clouds here.

      # A preview that fails still gets its comment, and fails the job in the next step.
      - name: Preview
        id: preview
        continue-on-error: true
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: pulumi preview --stack "$STACK" --json --show-sames > preview.json

      - name: Report
        run: >-
          .venv/bin/accelerators report preview.json --stack "$STACK"
          --fail-on disruption --max-cost-increase 1000 --max-ceiling-increase 5000 > comment.md

      - name: Comment
        if: ${{ !cancelled() && steps.preview.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.pull_request.number }}
        run: |
          # The comment's first line is its hidden marker.
          MARKER=$(head -n 1 comment.md)
          test -n "$MARKER"
          export MARKER
          ids=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$PULL/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/${ids%%$'\n'*}" -F body=@comment.md
          else
            gh api --silent "repos/$GITHUB_REPOSITORY/issues/$PULL/comments" -F body=@comment.md
          fi

      - name: Fail if the preview did
        if: steps.preview.outcome == 'failure'
        run: exit 1

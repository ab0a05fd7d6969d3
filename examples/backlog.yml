# Each night, work every open issue with the label `ready`, each on a machine of its own.
# Copy this to .github/workflows/, and set the variable LOOP_ENGINEER_REPOSITORY to the owner/name that you install from.
# Whoever can write such an issue steers an agent that holds your key, so label only issues that you have read.
name: Backlog

on:
  schedule:
    - cron: "0 1 * * *"
  workflow_dispatch:

concurrency: backlog

permissions:
  contents: write
  issues: write
  pull-requests: write

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      issues: ${{ steps.list.outputs.issues }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          issues=$(gh issue list --label ready --limit 256 --json url --jq 'map(.url)')
          echo "issues=$issues" >>"$GITHUB_OUTPUT"

  work:
    needs: list
    if: needs.list.outputs.issues != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 140
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        issue: ${{ fromJSON(needs.list.outputs.issues) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: npm ci && npm install --global @anthropic-ai/claude-code # and whatever else your checks need
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.LOOP_ENGINEER_REPOSITORY }}
          path: .loop-engineer
      - uses: ./.loop-engineer
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          tasks: ${{ matrix.issue }}
      - name: Keep the next night from doing it again
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUE: ${{ matrix.issue }}
        run: gh issue edit "$ISSUE" --remove-label ready

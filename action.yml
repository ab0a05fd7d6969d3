name: loop-engineer
description: Work a ticket unattended, and open a pull request with the proof that it works.

inputs:
  tasks:
    description: An issue's address, github:LABEL, or the path of a task list.
    required: true
  only:
    description: The id of one item of that list.
    default: ""
  provider:
    description: NAME[:MODEL[:EFFORT]]. Its program must be installed, and its key in the environment.
    default: ""
  max-cost:
    description: In US dollars, where the provider reports cost.
    default: "10"
  max-minutes:
    description: Keep it below the job's own timeout, so that there is a report.
    default: "120"
  token:
    description: For reading issues and opening pull requests.
    default: ${{ github.token }}

outputs:
  outcome:
    description: Of the first item.
    value: ${{ steps.loop.outputs.outcome }}
  pr:
    description: The address of the first item's pull request, if it has one.
    value: ${{ steps.loop.outputs.pr }}

runs:
  using: composite
  steps:
    - name: Install loop-engineer
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/loop-engineer"
        "$RUNNER_TEMP/loop-engineer/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Run the loop
      id: loop
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        TASKS: ${{ inputs.tasks }}
        ONLY: ${{ inputs.only }}
        PROVIDER: ${{ inputs.provider }}
        MAX_COST: ${{ inputs.max-cost }}
        MAX_MINUTES: ${{ inputs.max-minutes }}
      run: |
        if ! git config user.email >/dev/null; then
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
        fi
        gh auth setup-git
        mkdir -p "$RUNNER_TEMP/bin"
        ln -sf "$RUNNER_TEMP/loop-engineer/bin/loop-engineer" "$RUNNER_TEMP/bin/"
        code=0
        PATH="$RUNNER_TEMP/bin:$PATH" loop-engineer run --tasks="$TASKS" --each --pr --json \
          --max-cost="$MAX_COST" --max-minutes="$MAX_MINUTES" ${ONLY:+--only="$ONLY"} ${PROVIDER:+--provider="$PROVIDER"} \
          >"$RUNNER_TEMP/loop.json" || code=$?
        python3 - "$RUNNER_TEMP/loop.json" <<'PYTHON'
        import glob, json, os, sys

        rows = json.load(open(sys.argv[1], encoding="utf-8")).get("items", [])
        with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
            outputs.writelines(f"{key}={row[key] or ''}\n" for row in rows[:1] for key in ("outcome", "pr"))
        with open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as summary:
            for folder in (f"{row['loop']}{end}" for row in rows for end in ("", "_DONE")):
                summary.writelines(open(path, "rb").read() for path in glob.glob(f"loop-stack/{folder}/REPORT.md"))
        PYTHON
        exit "$code"

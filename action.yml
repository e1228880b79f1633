name: Seatrial
description: Prove every pull request, repair API drift on a schedule, or have a labelled issue fixed.
branding:
  icon: anchor
  color: blue

inputs:
  require-proven:
    description: Fail a pull request whose verdict is `unproven`, too.
    default: "false"
  report-only:
    description: Report on a pull request or on drift, but do not fail the job.
    default: "false"
  open-pull-requests:
    description: For drift, prove the repairs and open a draft pull request for each advisory.
    default: "false"
  advisories:
    description: For drift, a folder of your own advisories in the workspace.
    default: ""
  label:
    description: The label that sends an issue to your service.
    default: seatrial
  server-url:
    description: For issues, the address of your Seatrial service.
    default: ""
  server-token:
    description: For issues, a write token of that service.
    default: ""
  github-token:
    description: The token for this repository.
    default: ${{ github.token }}

outputs:
  verdict:
    description: A pull request's verdict, such as `proven`.
    value: ${{ steps.run.outputs.verdict }}
  receipt:
    description: The path of its receipt, as JSON.
    value: ${{ steps.run.outputs.receipt }}
  task-id:
    description: The service's task for an issue.
    value: ${{ steps.run.outputs.task-id }}
  pr-url:
    description: The pull requests that were opened, with spaces between them.
    value: ${{ steps.run.outputs.pr-url }}

# No step runs in the workspace, where a pull request's files could configure pip, uv or npm.
runs:
  using: composite
  steps:
    - id: install
      name: Install Seatrial
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        tools="$RUNNER_TEMP/seatrial"
        python3 -m pip install --quiet --upgrade --target "$tools" uv
        "$tools/bin/uv" venv --quiet --allow-existing --python '>=3.11' "$tools/venv"
        "$tools/bin/uv" pip install --quiet --python "$tools/venv" .
    - id: run
      name: Run Seatrial
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GH_TOKEN: ${{ inputs.github-token }}
        SEATRIAL_URL: ${{ inputs.server-url }}
        SEATRIAL_TOKEN: ${{ inputs.server-token }}
        INPUT_REQUIRE_PROVEN: ${{ inputs.require-proven }}
        INPUT_REPORT_ONLY: ${{ inputs.report-only }}
        INPUT_OPEN_PULL_REQUESTS: ${{ inputs.open-pull-requests }}
        INPUT_ADVISORIES: ${{ inputs.advisories }}
        INPUT_LABEL: ${{ inputs.label }}
      run: exec "$RUNNER_TEMP/seatrial/venv/bin/seatrial" action

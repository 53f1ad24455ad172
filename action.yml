name: hillclimb
description: Prove one small change to a loop's harness, and open it as a pull request that only a person can merge.
branding:
  icon: trending-up
  color: green

inputs:
  step:
    description: >-
      `claim`, `work` or `publish`, each in a job of its own. Empty runs a whole pass, in which case the job that
      runs your code also holds the token.
    default: ""
  dir:
    description: Where the steps keep ticket.json and bundle.json. By default, `hillclimb` in the runner's temp folder.
    default: ""
  if-due:
    description: "`true` stops at once unless the next pass is due."
    default: "false"
  loop:
    description: Only this loop.
    default: ""
  requirements:
    description: A pip requirements file to install beside hillclimb, for a Python ranker's imports. Not for claim or publish.
    default: ""
  python-version:
    description: The Python that runs hillclimb and a Python ranker, 3.11 or later.
    default: "3.13"
  token:
    description: The token for git and the API. The work step is never given it.
    default: ${{ github.token }}
  ping-url:
    description: An address to call when a pass ends, for an outside dead-man's switch. The work step is never given it.
    default: ""

outputs:
  work:
    description: From claim, `true` when work and publish should follow, and `false` when the pass has ended.
    value: ${{ steps.pass.outputs.work }}
  base:
    description: From claim, the commit that the pass reads.
    value: ${{ steps.pass.outputs.base }}
  outcome:
    description: How the pass ended, from the step that ended it.
    value: ${{ steps.pass.outputs.outcome }}
  url:
    description: The pull request's address, if there is one.
    value: ${{ steps.pass.outputs.url }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false # the job's own Python stays first on PATH

    # -I keeps the checkout and PYTHONPATH off the import path. No cache is used, because the work job could fill one.
    - name: Install hillclimb
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_STEP: ${{ inputs.step }}
        INPUT_REQUIREMENTS: ${{ inputs.requirements }}
      run: |
        packages=("$GITHUB_ACTION_PATH")
        if [[ $INPUT_REQUIREMENTS ]]; then
          if [[ $INPUT_STEP == claim || $INPUT_STEP == publish ]]; then
            echo "::error::This step can write to the repository, so it installs no requirements. Give them to work."
            exit 2
          fi
          packages+=(--requirement "$INPUT_REQUIREMENTS")
        fi
        "$PYTHON" -I -m venv --clear "$RUNNER_TEMP/hillclimb-venv"
        "$RUNNER_TEMP/hillclimb-venv/bin/python" -I -m pip install \
          --quiet --no-cache-dir --disable-pip-version-check "${packages[@]}"

    - id: pass
      name: Run hillclimb
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.step != 'work' && inputs.token || '' }}
        HILLCLIMB_PING_URL: ${{ inputs.step != 'work' && (inputs.ping-url || env.HILLCLIMB_PING_URL) || '' }}
        INPUT_STEP: ${{ inputs.step }}
        INPUT_DIR: ${{ inputs.dir }}
        INPUT_IF_DUE: ${{ inputs.if-due }}
        INPUT_LOOP: ${{ inputs.loop }}
      run: |
        options=(--pr)
        case $INPUT_IF_DUE in
          true) options+=(--if-due) ;;
          false) ;;
          *) echo "::error::The input if-due must be true or false."; exit 2 ;;
        esac
        if [[ $INPUT_STEP ]]; then options+=(--step "$INPUT_STEP" --dir "${INPUT_DIR:-$RUNNER_TEMP/hillclimb}"); fi
        if [[ $INPUT_LOOP ]]; then options+=(--loop "$INPUT_LOOP"); fi
        # exec, because a cancelled job signals this process alone.
        exec "$RUNNER_TEMP/hillclimb-venv/bin/python" -I -m hillclimb pass "${options[@]}"

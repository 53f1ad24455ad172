name: hillclimb
description: Prove one small change to a loop's harness, and open it as a pull request that only a person can merge.
branding:
  icon: trending-up
  color: green

inputs:
  step:
    description: >-
      `claim`, `work` or `publish`, each in a job of its own. Empty runs a whole pass, in which case the job that
      runs your code also holds the token. `install` runs no pass, and puts `hillclimb` on PATH for later steps.
    default: ""
  dir:
    description: Where the steps keep ticket.json and bundle.json. By default, `hillclimb` in the runner's temp folder.
    default: ""
  if-due:
    description: "`true` stops at once unless the next pass is due."
    default: "false"
  answer:
    description: With `true`, only answer reviewers' commands, and stop if there is none. For claim, or a whole pass.
    default: "false"
  loop:
    description: Only this loop.
    default: ""
  requirements:
    description: >-
      A pip requirements file to install beside hillclimb, for a Python ranker's imports. Not for claim or publish.
      Outside the work step the job may be able to write, so every package needs a version, a hash and a wheel.
    default: ""
  python-version:
    description: The Python that runs hillclimb and a Python ranker, from 3.11 to 3.14.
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

    - name: Install hillclimb
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_STEP: ${{ inputs.step }}
        INPUT_REQUIREMENTS: ${{ inputs.requirements }}
      run: |
        if [[ $INPUT_REQUIREMENTS && ($INPUT_STEP == claim || $INPUT_STEP == publish) ]]; then
          echo "::error::This step can write to the repository, so it installs no requirements. Give them to work."
          exit 2
        fi
        venv=$RUNNER_TEMP/hillclimb-venv
        bash "$GITHUB_ACTION_PATH/.ci/install-pinned" "$PYTHON" "$venv"
        if [[ $INPUT_REQUIREMENTS ]]; then
          # In work, hillclimb is named again so that pip picks versions that suit both.
          if [[ $INPUT_STEP == work ]]; then also=("$GITHUB_ACTION_PATH"); else also=(--require-hashes --only-binary :all:); fi
          "$venv/bin/python" -I -m pip install --quiet --no-cache-dir --disable-pip-version-check \
            "${also[@]}" --requirement "$INPUT_REQUIREMENTS"
        fi

    # Only the command, so that the job's own Python stays first on PATH.
    - name: Put hillclimb on PATH
      if: inputs.step == 'install'
      shell: bash
      run: | # zizmor: ignore[github-env] the folder is the runner's, and no input reaches it
        mkdir -p "$RUNNER_TEMP/hillclimb-bin"
        ln -sf "$RUNNER_TEMP/hillclimb-venv/bin/hillclimb" "$RUNNER_TEMP/hillclimb-bin/"
        echo "$RUNNER_TEMP/hillclimb-bin" >> "$GITHUB_PATH"

    - id: pass
      if: inputs.step != 'install'
      name: Run hillclimb
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.step != 'work' && inputs.token || '' }}
        HILLCLIMB_PING_URL: ${{ inputs.step != 'work' && (inputs.ping-url || env.HILLCLIMB_PING_URL) || '' }}
        INPUT_STEP: ${{ inputs.step }}
        INPUT_DIR: ${{ inputs.dir }}
        INPUT_IF_DUE: ${{ inputs.if-due }}
        INPUT_ANSWER: ${{ inputs.answer }}
        INPUT_LOOP: ${{ inputs.loop }}
      run: |
        options=(--pr)
        case $INPUT_IF_DUE in
          true) options+=(--if-due) ;;
          false) ;;
          *) echo "::error::The input if-due must be true or false."; exit 2 ;;
        esac
        case $INPUT_ANSWER in
          true) options+=(--answer) ;;
          false) ;;
          *) echo "::error::The input answer must be true or false."; exit 2 ;;
        esac
        if [[ $INPUT_STEP ]]; then options+=(--step "$INPUT_STEP" --dir "${INPUT_DIR:-$RUNNER_TEMP/hillclimb}"); fi
        if [[ $INPUT_LOOP ]]; then options+=(--loop "$INPUT_LOOP"); fi
        # exec, because a cancelled job signals this process alone.
        exec "$RUNNER_TEMP/hillclimb-venv/bin/python" -I -m hillclimb pass "${options[@]}"

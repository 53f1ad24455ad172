# Prove a branch's change to the harness on four machines. Copy this to .github/workflows/, and set the repository
# variable HILLCLIMB_SOURCE to https://HOST/PATH@COMMIT.
name: hillclimb try, sharded

on:
  workflow_dispatch:
    inputs:
      branch:
        description: The branch to prove
        required: true

permissions: {}

# With the scheduled pass, so that every job here sees one ledger and plans the same trials.
concurrency:
  group: hillclimb
  cancel-in-progress: false

jobs:
  shard:
    name: hillclimb shard
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    strategy:
      matrix:
        shard: [1/4, 2/4, 3/4, 4/4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Fetch hillclimb # into .git, where it is no part of your work tree
        env:
          SOURCE: ${{ vars.HILLCLIMB_SOURCE }}
          TOKEN: ${{ secrets.HILLCLIMB_SOURCE_TOKEN }} # only for a private source
        run: |
          if [[ $SOURCE != https://*/*@?* ]]; then
            echo "::error::Set the repository variable HILLCLIMB_SOURCE to hillclimb's git URL and commit, as" \
              "https://HOST/PATH@COMMIT, under Settings > Secrets and variables > Actions > Variables."
            exit 2
          fi
          git init --quiet .git/hillclimb-action
          cd .git/hillclimb-action
          url=$(git ls-remote --get-url -- "${SOURCE%@*}")
          # The token is given to this address alone, and is stored nowhere.
          helper="!printf 'username=x-access-token\npassword=%s\n' \"\$TOKEN\" #"
          if ! git -c credential.helper= -c "credential.$url.helper=$helper" fetch -q --depth 1 -- "$url" "${SOURCE##*@}"; then
            echo "::error::Could not fetch hillclimb. Check its URL and commit. If it is private, set the secret" \
              "HILLCLIMB_SOURCE_TOKEN to a token that can read it."
            exit 2
          fi
          git checkout --quiet FETCH_HEAD
      - uses: ./.git/hillclimb-action # zizmor: ignore[self-repository]
        with:
          step: install
      # Set up what your eval needs here, and give its secrets to the next step.
      - name: Run a share of the trials
        run: hillclimb try --ref "origin/$BRANCH" --harness-only --shard "$SHARD" --results "$RUNNER_TEMP/shards"
        env:
          BRANCH: ${{ inputs.branch }}
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ strategy.job-index }}
          path: ${{ runner.temp }}/shards
          if-no-files-found: ignore # a decision that was already taken needs none

  decide:
    name: hillclimb decide
    needs: shard
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # log the look and the spend; this job runs none of your code
      pull-requests: read # learn what became of proposals
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Fetch hillclimb # into .git, where it is no part of your work tree
        env:
          SOURCE: ${{ vars.HILLCLIMB_SOURCE }}
          TOKEN: ${{ secrets.HILLCLIMB_SOURCE_TOKEN }} # only for a private source
        run: |
          if [[ $SOURCE != https://*/*@?* ]]; then
            echo "::error::Set the repository variable HILLCLIMB_SOURCE to hillclimb's git URL and commit, as" \
              "https://HOST/PATH@COMMIT, under Settings > Secrets and variables > Actions > Variables."
            exit 2
          fi
          git init --quiet .git/hillclimb-action
          cd .git/hillclimb-action
          url=$(git ls-remote --get-url -- "${SOURCE%@*}")
          # The token is given to this address alone, and is stored nowhere.
          helper="!printf 'username=x-access-token\npassword=%s\n' \"\$TOKEN\" #"
          if ! git -c credential.helper= -c "credential.$url.helper=$helper" fetch -q --depth 1 -- "$url" "${SOURCE##*@}"; then
            echo "::error::Could not fetch hillclimb. Check its URL and commit. If it is private, set the secret" \
              "HILLCLIMB_SOURCE_TOKEN to a token that can read it."
            exit 2
          fi
          git checkout --quiet FETCH_HEAD
      - uses: ./.git/hillclimb-action # zizmor: ignore[self-repository]
        with:
          step: install
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - name: Merge and decide
        run: hillclimb try --ref "origin/$BRANCH" --harness-only --results "$RUNNER_TEMP/shards" --pr --check
        env:
          BRANCH: ${{ inputs.branch }}
          GITHUB_TOKEN: ${{ github.token }}

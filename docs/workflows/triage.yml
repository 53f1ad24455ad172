# Label each new issue with the ranker, and gather people's corrections in a pull request for a person to merge.
# Copy this to .github/workflows/, and set the repository variable HILLCLIMB_SOURCE to https://HOST/PATH@COMMIT.
name: hillclimb triage

on:
  issues:
    types: [opened]
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions: {}

env:
  LOOP: triage
  TRACES: traces/triage # the folder of the loop's `traces`
  CATCH_ALL: open
  BRANCH: triage-traces

defaults:
  run:
    shell: bash # a failure within a pipe fails the step

jobs:
  label:
    name: hillclimb label
    if: github.event_name == 'issues'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      issues: write # to add the label
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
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
      # The issue's text goes from file to file, and is never part of a command.
      - name: Rank
        run: |
          jq '.issue | {id: .number, title, text: .body, at: .created_at}' "$GITHUB_EVENT_PATH" |
            hillclimb rank - --record --redact --loop "$LOOP" > "$RUNNER_TEMP/ranked.json"
          cp "$(git ls-files --others -- "$TRACES")" "$RUNNER_TEMP/trace.json"
      # The label is the bucket's name. The catch-all has none.
      - name: Label
        run: |
          jq 'select(.bucket != env.CATCH_ALL) | {labels: [.bucket]}' "$RUNNER_TEMP/ranked.json" > "$RUNNER_TEMP/labels.json"
          if [ -s "$RUNNER_TEMP/labels.json" ]; then
            gh api "repos/$GITHUB_REPOSITORY/issues/$NUMBER/labels" --input "$RUNNER_TEMP/labels.json" --silent
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.issue.number }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: trace
          path: ${{ runner.temp }}/trace.json
          retention-days: 1

  gather:
    name: hillclimb gather
    needs: label
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # GitHub drops all but the newest waiting job. That one imports the others' issues, with the bot's labels.
    concurrency: hillclimb-gather
    permissions:
      contents: write # to push $BRANCH, and nothing else
      issues: read # to import them
      pull-requests: write # to open the pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the traces that await a merge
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
        if: needs.label.result == 'success'
        with:
          name: trace
          path: ${{ runner.temp }}
      - name: Import
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          if git show-ref --quiet --verify "refs/remotes/origin/$BRANCH"; then
            git merge --quiet --no-edit "origin/$BRANCH"
          fi
          mkdir -p "$TRACES"
          if [ -f "$RUNNER_TEMP/trace.json" ]; then
            cp "$RUNNER_TEMP/trace.json" "$TRACES/actions-$GITHUB_RUN_ID.json"
          fi
          hillclimb import github --loop "$LOOP"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # Also after a rate limit, so that the next import goes on from what this one stored.
      - name: Offer the traces
        if: ${{ !cancelled() }}
        run: |
          git add -- "$TRACES"
          git diff --cached --quiet "$GITHUB_SHA" && exit
          if ! git diff --cached --quiet; then
            git commit --quiet -m "Record issues and their labels"
            git -c credential.helper='!gh auth git-credential' push --quiet origin "HEAD:refs/heads/$BRANCH"
          fi
          pulls="repos/$GITHUB_REPOSITORY/pulls"
          if [ "$(gh api "$pulls?head=$GITHUB_REPOSITORY_OWNER:$BRANCH" --jq length)" = 0 ]; then
            gh api "$pulls" --silent -f head="$BRANCH" -f base="$GITHUB_REF_NAME" \
              -f title="Record issues and their labels" -f body="Once these traces are merged, hillclimb learns from them."
          fi
        env:
          GH_TOKEN: ${{ github.token }}

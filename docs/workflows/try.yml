# Prove a pull request's change to the harness. Copy this to .github/workflows/, and set the repository variable
# HILLCLIMB_SOURCE to https://HOST/PATH@COMMIT.
name: hillclimb try

on:
  pull_request:
    paths: [CLAUDE.md, "skills/**"] # your harness

permissions: {}

concurrency:
  group: hillclimb-try-${{ github.ref }}
  cancel-in-progress: true

jobs:
  try:
    name: hillclimb try
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the merge base and the ledger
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
      - name: Prove
        run: hillclimb try --ref "$COMMIT" --harness-only --check
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}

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
      - name: Install
        run: pipx install "git+$SOURCE"
        env:
          SOURCE: ${{ vars.HILLCLIMB_SOURCE }}
      # Set up what your eval needs here, and give its secrets to the next step.
      - name: Prove
        run: hillclimb try --ref "$COMMIT" --harness-only --check
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}

# One pass is three jobs, so that the job that runs your code holds no token that can write.
# Keep caches and your own steps out of claim and publish.
name: hillclimb

on:
  schedule:
    # Daily, in UTC. A run stops in its first job unless a pass is due. GitHub drops the most runs on the hour,
    # and in a public repository it turns a schedule off after 60 days without activity.
    - cron: "37 4 * * *"
  workflow_dispatch:
  # For `/hillclimb` commands. GitHub runs this from the default branch, never from the pull request.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]

permissions: {}

concurrency:
  # A group holds one waiting run, so a comment that is no command gets a group of its own.
  group: ${{ github.event.comment && !contains(github.event.comment.body, '/hillclimb ') && github.run_id || 'hillclimb' }}
  cancel-in-progress: false

# Job names begin with "hillclimb", which keeps a pass from waiting for them as it does for your CI.
jobs:
  claim:
    name: hillclimb claim
    # This only saves minutes. hillclimb reads the comments itself, and asks GitHub who may write.
    if: ${{ !github.event.comment || github.event.issue.pull_request && contains(github.event.comment.body, '/hillclimb ') }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # take the lock, on the ledger branch
      issues: write # look for blocking labels; edit the dashboard
      pull-requests: read # learn what became of proposals, and read reviewers' commands
      actions: read # tell this workflow's runs from your CI's
      checks: read # see whether CI is green
      statuses: read # the same, for CI outside Actions
      security-events: read # look for code-scanning alerts
    outputs:
      work: ${{ steps.claim.outputs.work }}
      base: ${{ steps.claim.outputs.base }}
      ticket: ${{ steps.ticket.outputs.artifact-id }}
      outcome: ${{ steps.claim.outputs.outcome }} # only when the pass ends here
      url: ${{ steps.claim.outputs.url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the runs of a state file are its commits
          persist-credentials: false
      - id: claim
        uses: ./ # zizmor: ignore[self-repository]
        with:
          step: claim
          if-due: ${{ github.event_name == 'schedule' }}
          answer: ${{ github.event_name == 'issue_comment' }}
          ping-url: ${{ secrets.HILLCLIMB_PING_URL }} # optional
      - id: ticket
        if: steps.claim.outputs.work == 'true'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: hillclimb-ticket
          path: ${{ runner.temp }}/hillclimb/ticket.json
          if-no-files-found: error
          overwrite: true # for a rerun
          retention-days: 1

  work:
    name: hillclimb work
    needs: claim
    if: needs.claim.outputs.work == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 40 # 5 over `work_minutes`; the three jobs must fit in `lock_minutes`, by default 60
    permissions:
      contents: read # for the checkout, which does not keep the token
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.claim.outputs.base }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.claim.outputs.ticket }}
          path: ${{ runner.temp }}/hillclimb

      # YOUR DEPENDENCIES: add the steps that set up your own code here.

      - uses: ./ # zizmor: ignore[self-repository]
        with:
          step: work
          # requirements: requirements.txt # what a Python ranker imports
        # YOUR SECRETS: give them to this step only.
        # env:
        #   ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always() # a cancelled job hands on the runs that it finished
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: hillclimb-bundle
          path: ${{ runner.temp }}/hillclimb/bundle.json
          if-no-files-found: ignore
          overwrite: true
          retention-days: 1

  publish:
    name: hillclimb publish
    needs: [claim, work]
    # Also after a failure or a cancellation, to release the lock and log the pass.
    if: always() && needs.claim.outputs.ticket != ''
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # push the proposal's branch and the ledger
      pull-requests: write # open, refresh or withdraw the pull request, and reply
      issues: write # labels and the dashboard
    outputs:
      outcome: ${{ steps.publish.outputs.outcome }}
      url: ${{ steps.publish.outputs.url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      # By id: the work job could upload another artifact under the ticket's name.
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.claim.outputs.ticket }}
          path: ${{ runner.temp }}/hillclimb
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # with no bundle, the pass is logged as aborted
        with:
          name: hillclimb-bundle
          path: ${{ runner.temp }}/untrusted
      - name: Take the bundle and nothing else
        run: |
          bundle=$RUNNER_TEMP/untrusted/bundle.json
          if [[ -f $bundle && ! -L $bundle ]]; then cp "$bundle" "$RUNNER_TEMP/hillclimb/"; fi
      - id: publish
        uses: ./ # zizmor: ignore[self-repository]
        with:
          step: publish
          ping-url: ${{ secrets.HILLCLIMB_PING_URL }} # optional

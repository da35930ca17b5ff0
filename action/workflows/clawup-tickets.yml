# Has the agents work their tickets. Work repos start it after a merge, with clawup-forward.yml. Keep this file's name.
name: clawup tickets

on:
  schedule:
    - cron: "8,38 * * * *"
  # Keep these two only if the tickets are this repo's issues.
  issues:
    types: [opened, reopened, closed, deleted, transferred, labeled, unlabeled, assigned, unassigned]
  issue_comment:
    types: [created]
  # Keep this only if they are files.
  push:
    branches: [main]
    paths: ["tasks/**"]
  workflow_dispatch:
    inputs:
      repo:
        description: The work repo of a pull request that was merged or closed, if any
        type: string
      number:
        description: That pull request's number
        type: string

permissions: {}

jobs:
  tickets:
    # No runner starts for an old issue that nobody has, unless a comment mentions someone, nor for a stranger's words on a public repo.
    # This only saves minutes: clawup checks who may start an agent, and the schedule finds what is skipped here.
    if: >-
      !github.event.issue ||
      !github.event.issue.pull_request &&
      (github.event.repository.private || !github.event.comment && github.event.action != 'opened' ||
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association || github.event.issue.author_association)) &&
      (contains(github.event.comment.body, '@') || github.event.action == 'opened' || github.event.assignee || github.event.issue.assignees[0] ||
      startsWith(github.event.label.name, 'agent:') || contains(join(github.event.issue.labels.*.name), 'agent:'))
    runs-on: ubuntu-latest
    timeout-minutes: 45
    environment: clawup-secrets
    # GitHub keeps only the newest that waits, and each looks at the whole board.
    concurrency:
      group: clawup-tickets
      cancel-in-progress: false
    permissions:
      contents: read # write, if the tickets are files
      issues: write # for tickets that are issues, and for alerts unless the manifest has notify
    steps:
      - uses: clawup/clawup@v0.1.0
        with:
          work: tickets
          key: ${{ secrets.CLAWUP_KEY }}
          hcloud-token: ${{ secrets.HCLOUD_TOKEN }}
          slack-token: ${{ secrets.CLAWUP_SLACK_TOKEN }}
          telegram-token: ${{ secrets.CLAWUP_TELEGRAM_TOKEN }}
          app-id: ${{ vars.CLAWUP_APP_ID }}
          app-key: ${{ secrets.CLAWUP_APP_PRIVATE_KEY }}

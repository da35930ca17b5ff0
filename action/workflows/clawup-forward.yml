# For a work repo: tells the fleet repo which pull request to look at.
# A pull request can edit this file, so give it no secret but a token with Actions: write on the fleet repo.
name: clawup forward

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, ready_for_review, converted_to_draft, closed, labeled]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  forward:
    # Forks and Dependabot get no secret. A comment on their pull request does.
    if: >-
      github.event_name == 'issue_comment' && github.event.issue.pull_request && contains(github.event.comment.body, '/clawup') ||
      github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]' &&
      (github.event.action != 'labeled' || github.event.label.name == 'clawup:resolve') &&
      !startsWith(github.event.comment.body || github.event.review.body, '<!-- clawup:')
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: clawup/clawup@v0.1.0
        with:
          work: forward
          fleet: ${{ vars.CLAWUP_FLEET }}
          token: ${{ secrets.CLAWUP_FORWARD_TOKEN }}

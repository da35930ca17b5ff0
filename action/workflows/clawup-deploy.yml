# Deploys each merge, and looks for drift once an hour.
# Keep the secrets in the environment clawup-secrets, and limit that to the default branch.
name: clawup deploy

on:
  push:
    branches: [main]
  schedule:
    - cron: "23 * * * *"
  workflow_dispatch:
    inputs:
      confirm:
        description: The commit whose waiting apply you confirm, if any
        type: string

permissions: {}

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: clawup-secrets
    # Pushes and schedules take turns. GitHub keeps only the newest that waits, and either deploys the tip.
    # What a person asks for has a group of its own, so that nothing takes its place.
    concurrency:
      group: clawup-${{ (github.event_name == 'workflow_dispatch' || github.run_attempt != '1') && github.run_id || 'fleet' }}
      cancel-in-progress: false
    permissions:
      contents: read
      pull-requests: write
      checks: write
      deployments: write
      issues: write # for alerts, unless the manifest has notify
      actions: write # to take up a pull request that has waited for an agent's budget
    steps:
      - uses: clawup/clawup@v0.1.0
        with:
          key: ${{ secrets.CLAWUP_KEY }}
          hcloud-token: ${{ secrets.HCLOUD_TOKEN }}
          slack-token: ${{ secrets.CLAWUP_SLACK_TOKEN }}
          telegram-token: ${{ secrets.CLAWUP_TELEGRAM_TOKEN }}
          confirm: ${{ inputs.confirm }}
          catch-up: true

name: clawup
description: Plan each pull request to a fleet of AI agents, and deploy each merge.
branding: {icon: git-pull-request, color: orange}

inputs:
  token:
    description: The token with which clawup reads the repo and reports.
    default: ${{ github.token }}
  login:
    description: Whom the token acts as. Set it to NAME[bot] with the token of an App.
    default: github-actions[bot]
  key:
    description: The fleet key. Give it only to jobs that run the default branch's workflow.
  hcloud-token:
    description: A read and write token of the Hetzner project.
  slack-token:
    description: The token of the Slack bot that sends alerts.
  telegram-token:
    description: The token of the Telegram bot that sends alerts.
  confirm:
    description: On workflow_dispatch, the commit whose waiting apply to confirm. All 40 characters.
  catch-up:
    description: true or false. Whether a schedule deploys a tip whose apply never ran to its end.
    default: "false"
  work:
    description: For the agents' work. forward in a work repo; look and then run, or tickets, in the fleet repo.
  stay:
    description: With tickets, how long to go on, and to wait for each run. A longer run outlives the job.
    default: 10m
  fleet:
    description: With forward, the fleet repo as owner/name.
  app-id:
    description: With look, run and tickets, the id of the GitHub App that acts on the work repos.
  app-key:
    description: That App's private key. Give it only to jobs that run the default branch's workflow.
  binary:
    description: The path of a clawup to run, in place of a download or a build.

outputs:
  has-changes:
    description: true if the plan changes an agent, the apply changed a host, or the sweep found drift.
    value: ${{ steps.run.outputs.has-changes }}
  plan-json:
    description: The plan as JSON. One of more than 100 kB is shortened, and says so in its key truncated.
    value: ${{ steps.run.outputs.plan-json }}
  plan-file:
    description: The path of a file with the whole plan as JSON.
    value: ${{ steps.run.outputs.plan-file }}
  cost-change:
    description: The change of the monthly bill by currency, as a JSON object.
    value: ${{ steps.run.outputs.cost-change }}
  result:
    description: The outcome in one line.
    value: ${{ steps.run.outputs.result }}
  commit:
    description: The commit that was planned or applied.
    value: ${{ steps.run.outputs.commit }}
  needs-run:
    description: After a look, true if an agent has work to do.
    value: ${{ steps.run.outputs.needs-run }}

runs:
  using: composite
  steps:
    - name: Find clawup
      id: find
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" find

    - name: Restore an earlier build
      id: restore
      if: steps.find.outputs.cache-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.find.outputs.path }}
        key: ${{ steps.find.outputs.cache-key }}

    - name: Build clawup
      if: steps.find.outputs.cache-key != ''
      shell: bash
      env:
        BINARY: ${{ steps.find.outputs.path }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" build

    # Now and not after the job, so that a plan that fails still leaves the build for the next.
    - name: Keep the build
      if: steps.find.outputs.cache-key != '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.find.outputs.path }}
        key: ${{ steps.find.outputs.cache-key }}

    - name: Run clawup
      id: run
      shell: bash
      env:
        BINARY: ${{ steps.find.outputs.path }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_LOGIN: ${{ inputs.login }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_HCLOUD_TOKEN: ${{ inputs.hcloud-token }}
        INPUT_SLACK_TOKEN: ${{ inputs.slack-token }}
        INPUT_TELEGRAM_TOKEN: ${{ inputs.telegram-token }}
        INPUT_CONFIRM: ${{ inputs.confirm }}
        INPUT_CATCH_UP: ${{ inputs.catch-up }}
        INPUT_WORK: ${{ inputs.work }}
        INPUT_STAY: ${{ inputs.stay }}
        INPUT_FLEET: ${{ inputs.fleet }}
        INPUT_APP_ID: ${{ inputs.app-id }}
        INPUT_APP_KEY: ${{ inputs.app-key }}
      # With exec, the signal of a cancelled run reaches clawup.
      run: exec "$BINARY" action

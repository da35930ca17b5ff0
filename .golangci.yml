version: "2"

run:
  build-tags: [e2e, ts_omit_cloud]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/clawup/clawup]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [cancelled, misspelt, modle] # the last is a typo that tests make
    # Imports point the way that data flows: files -> fleet -> release -> plan, and release -> reconcile -> cloud, host.
    depguard:
      rules:
        pure:
          files:
            - "**/internal/{problem,yamlfile,markdown,words,registry,identity,fleet,release,plan,adopt,original}/*.go"
            - "!$test"
          list-mode: lax
          deny:
            - {pkg: net$, desc: a plan touches no network}
            - {pkg: net/http, desc: a plan touches no network}
            - {pkg: os$, desc: a plan reads only the trees that it is handed}
            - {pkg: os/exec, desc: a plan runs nothing}
            - {pkg: github.com/clawup/clawup/internal/, desc: a plan depends on nothing that acts}
          allow:
            - github.com/clawup/clawup/internal/problem
            - github.com/clawup/clawup/internal/yamlfile
            - github.com/clawup/clawup/internal/markdown
            - github.com/clawup/clawup/internal/words
            - github.com/clawup/clawup/internal/registry
            - github.com/clawup/clawup/internal/secret
            - github.com/clawup/clawup/internal/identity
            - github.com/clawup/clawup/internal/fleet
            - github.com/clawup/clawup/internal/release
        queue:
          files: ["**/internal/queue/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/, desc: a queue decides and calls nobody}
          allow:
            - github.com/clawup/clawup/internal/fleet
            - github.com/clawup/clawup/internal/tracker$
            - github.com/clawup/clawup/internal/words
        leaves:
          files: ["**/internal/{problem,yamlfile,markdown,words,registry,secret,source,store,gateway,github,cloud,notify,clawhub,tunnel,nap,fan}/**", "!**/internal/cloud/{owned,ssh,local}/**", "!**/internal/fake/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/, desc: a leaf knows nothing of the layers above it}
          allow:
            - github.com/clawup/clawup/internal/problem
            - github.com/clawup/clawup/internal/yamlfile
            - github.com/clawup/clawup/internal/secret
            - github.com/clawup/clawup/internal/cloud$
            - github.com/clawup/clawup/internal/cloud/settle
            - github.com/clawup/clawup/internal/markdown
            - github.com/clawup/clawup/internal/nap
        acting:
          files: ["**/internal/{host,reconcile,tailnet,backup}/**", "**/internal/cloud/{owned,ssh,local}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/, desc: hosts are driven by releases and know nothing of who asked}
          allow:
            - github.com/clawup/clawup/internal/secret
            - github.com/clawup/clawup/internal/release
            - github.com/clawup/clawup/internal/cloud$
            - github.com/clawup/clawup/internal/cloud/owned
            - github.com/clawup/clawup/internal/cloud/settle
            - github.com/clawup/clawup/internal/registry
            - github.com/clawup/clawup/internal/words
            - github.com/clawup/clawup/internal/nap
            - github.com/clawup/clawup/internal/fan
            - github.com/clawup/clawup/internal/gateway
            - github.com/clawup/clawup/internal/host
        trackers:
          files: ["**/internal/tracker/**", "!**/internal/tracker/trackertest/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/, desc: a tracker knows nothing of fleets or flows}
          allow:
            - github.com/clawup/clawup/internal/tracker
            - github.com/clawup/clawup/internal/folderlock
            - github.com/clawup/clawup/internal/nap
            - github.com/clawup/clawup/internal/github
            - github.com/clawup/clawup/internal/source
            - github.com/clawup/clawup/internal/secret
            - github.com/clawup/clawup/internal/markdown
            - github.com/clawup/clawup/internal/problem
            - github.com/clawup/clawup/internal/yamlfile
        flows:
          files: ["**/internal/{flow,controller}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/flow/, desc: one flow starts another with a job}
            - {pkg: github.com/clawup/clawup/internal/dispatch, desc: one flow starts another with a job}
            - {pkg: github.com/clawup/clawup/internal/action, desc: entry points call flows and not the reverse}
            - {pkg: github.com/clawup/clawup/internal/server, desc: entry points call flows and not the reverse}
            - {pkg: github.com/clawup/clawup/internal/cli, desc: entry points call flows and not the reverse}
        product:
          files: ["$all", "!$test", "!**/internal/fake/**", "!**/cmd/sandbox/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/fake, desc: stand-ins are for tests and the sandbox}
        no-programs:
          files: ["$all", "!$test", "!**/internal/fake/**", "!**/cmd/sandbox/**", "!**/internal/{onboard/shell,cloud/local,daemon}/**"]
          list-mode: lax
          deny:
            - {pkg: os/exec, desc: the controller runs no other program}
        cli-only:
          files: ["$all", "!$test", "!**/internal/cli/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/clawup/clawup/internal/onboard/shell, desc: only the command line runs a repo's code}
            - {pkg: github.com/clawup/clawup/internal/cloud/local, desc: only the command line runs an agent on this computer}
            - {pkg: github.com/clawup/clawup/internal/daemon, desc: only the command line starts the poller}
        aws-sdk:
          files: ["$all", "!$test", "!**/internal/cloud/aws/**", "!**/internal/fake/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/aws/, desc: only internal/cloud/aws knows the SDK}
        github-sdk:
          files: ["$all", "!$test", "!**/internal/github/**", "!**/internal/fake/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/google/go-github, desc: only internal/github knows the SDK}
        hetzner-sdk:
          files: ["$all", "!$test", "!**/internal/cloud/hetzner/**", "!**/internal/fake/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/hetznercloud, desc: only internal/cloud/hetzner knows the SDK}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

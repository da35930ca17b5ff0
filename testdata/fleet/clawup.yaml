# A fleet that uses every field.
stackName: newsroom
provider: hetzner
region: fsn1
instanceType: cpx22
openclawVersion: 2026.9.6

ownerName: The editor
timezone: Europe/Berlin
workingHours: 8am-4pm
userNotes: Prefers one paragraph to three.
templateVars:
  BEAT: energy policy

defaultModel: anthropic/claude-sonnet-4-5
modelProviders:
  google:
    baseUrl: http://127.0.0.1:9/google
  inhouse:
    baseUrl: http://127.0.0.1:9/v1
secrets:
  anthropicApiKey: ${env:NEWSROOM_ANTHROPIC_KEY}
hooks:
  preStart: echo starting for {{OWNER_NAME}}

agents:
  - identity: ./researcher
    host: desk
    schedule: "0 7,13 * * 1-5"
  - identity: ./writer
    name: writer
    displayName: Quill
    host: desk
    backupModel: google/gemini-2.5-pro
    volumeSize: 40
    plugins:
      slack:
        dm: {enabled: true, policy: allowlist, allowFrom: [U0000001]}
  - preset: eng
    instanceType: cax21
    model: inhouse/coder
    backupModel: openrouter/qwen/qwen3-coder
    deps: [gh]
    envVars:
      LOG_LEVEL: debug
      DATABASE_URL: ${env:STAGING_DATABASE_URL}
    plugins:
      telegram: {dmPolicy: allowlist, allowFrom: ["12345"]}
      slack:
        dm: {enabled: true, policy: open}

name: researcher
displayName: Atlas
role: researcher
emoji: telescope
description: Finds sources and checks claims
volumeSize: 20
model: openai/gpt-5
codingAgent: codex
deps: [brave-search]
plugins: [slack, archive]
pluginDefaults:
  slack: {groupPolicy: allowlist}
  archive: {shelf: drafts}
requiredSecrets: [wireApiKey]
skills: [brief, "clawhub:example/citations"]
templateVars: [OWNER_NAME, BEAT]

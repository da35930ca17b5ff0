name: developer
displayName: Friday
role: eng
emoji: hammer_and_wrench
description: Builds the squad's pages, scripts and tools
volumeSize: 50
skills: [eng-queue-handler]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

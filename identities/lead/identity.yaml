name: lead
displayName: Jarvis
role: lead
emoji: compass
description: Hands out the squad's work, and reports to its owner
volumeSize: 20
skills: [lead-queue-handler]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

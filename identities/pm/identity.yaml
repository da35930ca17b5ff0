name: pm
displayName: Juno
role: pm
emoji: clipboard
description: Turns requests into tickets that an engineer can finish
volumeSize: 30
skills: [pm-queue-handler, linear-ticket-routing, linear-ticket-prep]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: remove
  completed: remove
  cancelled: remove

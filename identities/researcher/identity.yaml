name: researcher
displayName: Fury
role: researcher
emoji: telescope
description: Finds out what is true, and shows the sources
volumeSize: 20
skills: [researcher-queue-handler]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

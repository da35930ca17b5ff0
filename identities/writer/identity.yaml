name: writer
displayName: Loki
role: writer
emoji: writing_hand
description: Turns a brief and its research into a piece worth reading
volumeSize: 20
skills: [writer-queue-handler]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

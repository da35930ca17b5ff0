name: social
displayName: Quill
role: social
emoji: mega
description: Drafts posts that fit each network
volumeSize: 20
skills: [social-queue-handler]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

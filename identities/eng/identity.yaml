name: eng
displayName: Titus
role: eng
emoji: building_construction
description: Implements tickets and answers review comments
volumeSize: 50
skills: [eng-queue-handler, eng-ticket-workflow, eng-pr-tester, pr-review-resolver]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

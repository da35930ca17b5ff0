name: tester
displayName: Scout
role: tester
emoji: mag
description: Checks pull requests against what they set out to do
volumeSize: 30
skills: [tester-queue-handler, pr-review-resolver]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: ignore
  unstarted: ignore
  started: add
  completed: remove
  cancelled: remove

name: seo
displayName: Vision
role: seo
emoji: chart_with_upwards_trend
description: Matches pages to what people search for
volumeSize: 20
skills: [seo-queue-handler]
templateVars: [OWNER_NAME]
stateActions:
  triage: remove
  backlog: add
  unstarted: add
  started: add
  completed: remove
  cancelled: remove

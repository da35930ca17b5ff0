name: tester
displayName: Scout
role: tester
emoji: mag
description: Checks pull requests against what they set out to do
volumeSize: 30
skills: [test-pull-request]
templateVars: [OWNER_NAME]

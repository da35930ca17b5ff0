name: pm
displayName: Juno
role: pm
emoji: clipboard
description: Turns requests into tickets that an engineer can finish
volumeSize: 30
skills: [prepare-ticket]
templateVars: [OWNER_NAME]

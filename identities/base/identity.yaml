name: base
displayName: Agent
role: agent
emoji: robot_face
description: An agent with only the shared files
volumeSize: 30
skills: []
templateVars: [OWNER_NAME]

name: writer
displayName: Writer
role: writer
emoji: memo
description: Turns briefs into articles
volumeSize: 10
skills: []
templateVars: []

package scaffold

import (
	"cmp"
	"fmt"
	"path"

	"github.com/clawup/clawup/internal/edit/splice"
)

// NoChecklist is a HEARTBEAT.md that wakes nobody.
const NoChecklist = `# Heartbeat

<!-- A list here wakes the agent every 15 minutes, or on its schedule, and each wake-up calls the model.
Tickets and mentions reach it without one. -->
`

const toolNotes = `# Tools

<!-- Note here the commands and services that this agent uses, and how it should call them. -->
`

const skillStub = `---
name: %q
description: Say here in one line what this skill does, and when to use it.
---

# %[1]s

<!-- Write the steps here: what to find out, what to do, and how to tell that it is done. -->
`

// Details are what a person may say of an identity beyond its role. Each can be empty.
type Details struct {
	DisplayName, Emoji string
	Skills             []string
}

// Starter is Files for a person to fill in: it also has a stub for each file and skill that the preset lacks.
func (id Identity) Starter(d Details) (Files, error) {
	files, err := id.Files()
	if err != nil {
		return nil, err
	}
	files[HeartbeatFile], files["TOOLS.md"] = cmp.Or(files[HeartbeatFile], NoChecklist), cmp.Or(files["TOOLS.md"], toolNotes)
	for _, skill := range d.Skills {
		name := path.Join("skills", skill, "SKILL.md")
		files[name] = cmp.Or(files[name], fmt.Sprintf(skillStub, skill))
	}
	skills := []any{}
	for _, name := range files.Paths() {
		if path.Base(name) == "SKILL.md" {
			skills = append(skills, path.Base(path.Dir(name)))
		}
	}
	values := splice.Map{{Key: "displayName", Value: cmp.Or(d.DisplayName, id.DisplayName())}}
	if len(d.Skills) > 0 {
		values = append(values, splice.Pair{Key: "skills", Value: skills})
	}
	if d.Emoji != "" {
		values = append(values, splice.Pair{Key: "emoji", Value: d.Emoji})
	}
	return files.withKeys(values)
}

package release

import (
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
)

const (
	defaultInterval = "30m"
	defaultPerDay   = 48
	neverInterval   = "0m"
)

// heartbeat is when an agent wakes by itself. The zero value is never.
type heartbeat struct {
	when     string
	perDay   int
	prompt   string    // for OpenClaw's own heartbeat, which knows only intervals
	schedule *Schedule // in its place, for a cron expression
}

var (
	comments = regexp.MustCompile(`(?s)<!--.*?-->`)
	listItem = regexp.MustCompile(`^(?:[-*+]|\d+[.)])(?:\s+|$)(?:\[[ xX]?\]\s*)?`)
)

// heartbeat hands HEARTBEAT.md, which OpenClaw no longer reads, to the model as a prompt.
// Every beat costs money, so a file with only a note in it starts none unless the manifest sets a schedule.
func (b *builder) heartbeat(a *fleet.Agent, w *workspace) heartbeat {
	checklist := w.text("HEARTBEAT.md")
	hasItem, hasProse := readChecklist(checklist)
	prompt := "This is your scheduled heartbeat. Work through the checklist below. If nothing needs attention, answer NO_REPLY.\n\n" + strings.TrimSpace(checklist)
	switch schedule := a.Schedule; {
	case schedule.Off || !a.Enabled:
	case schedule.Cron != "" && (hasItem || hasProse):
		return heartbeat{
			when: "at " + schedule.Cron + " (" + schedule.Timezone + ")", perDay: schedule.PerDay,
			schedule: &Schedule{Key: SchedulePrefix + a.Name + ":heartbeat", Agent: a.Name, Cron: schedule.Cron, Timezone: schedule.Timezone, Message: prompt},
		}
	case schedule.Cron != "":
		b.problems.Warnf(a.At.In("schedule").Position(), "this schedule has nothing to run; add a checklist to the identity's HEARTBEAT.md")
	case hasItem:
		return heartbeat{when: "every 30 minutes", perDay: defaultPerDay, prompt: prompt}
	case hasProse:
		b.problems.Warnf(problem.Start(w.origins["HEARTBEAT.md"]), "this has no list of things to do, so the agent gets no heartbeat; add a list, or set schedule on the agent")
	}
	return heartbeat{}
}

func readChecklist(text string) (hasItem, hasProse bool) {
	if strings.Contains(text, "<!--") {
		text = comments.ReplaceAllString(text, "")
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || strings.Trim(line, "-`*_ ") == "" {
			continue
		}
		if marker := listItem.FindString(line); marker == "" {
			hasProse = true
		} else if marker != line {
			return true, hasProse
		}
	}
	return false, hasProse
}

package release

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
)

// HeartbeatOK is an agent's whole answer to a heartbeat that found nothing to tell.
const HeartbeatOK = "HEARTBEAT_OK"

// HeartbeatKey is the key of the Schedule that runs an agent's checklist.
func HeartbeatKey(agent string) string { return SchedulePrefix + agent + ":heartbeat" }

const (
	defaultMinutes = 15
	// neverInterval turns OpenClaw's own heartbeat off. That knows only intervals, so a Schedule takes its place.
	neverInterval = "0m"

	heartbeatPrompt = "This is your scheduled heartbeat. Work through the checklist below. If nothing needs attention, answer only " + HeartbeatOK +
		". Otherwise answer with what your owner should know, and leave that word out. Do not repeat what an earlier heartbeat has reported." +
		" Never remove or change this job.\n\n"
)

// heartbeat is when an agent wakes by itself. The zero value is never.
type heartbeat struct {
	when        string
	perDay      int
	schedule    *Schedule
	noChecklist bool
}

var (
	comments = regexp.MustCompile(`(?s)<!--.*?-->`)
	listItem = regexp.MustCompile(`^(?:[-*+]|\d+[.)])(?:\s+|$)(?:\[[ xX]?\]\s*)?`)
)

// heartbeat hands HEARTBEAT.md, which OpenClaw no longer reads, to the model as a prompt.
// Every beat costs money, so a file with only a note in it starts none unless the manifest sets a schedule.
func (b *builder) heartbeat(a *fleet.Agent, w *workspace, minutes stagger) heartbeat {
	checklist := w.text(fleet.HeartbeatFile)
	hasItem, hasProse := readChecklist(checklist)
	schedule := a.Schedule
	when := "at " + schedule.Cron + " (" + schedule.Timezone + ")"
	switch {
	case schedule.Off:
		return heartbeat{}
	case schedule.Cron != "" && !hasItem && !hasProse:
		return heartbeat{noChecklist: true}
	case schedule.Cron != "":
	case hasItem:
		m := minutes.take(a.Name) // also if it is disabled, so that no teammate moves
		schedule = fleet.Schedule{Cron: fmt.Sprintf("%d-59/%d * * * *", m, defaultMinutes), Timezone: "UTC", PerDay: 24 * 60 / defaultMinutes}
		when = fmt.Sprintf("every %d minutes from :%02d", defaultMinutes, m)
	case hasProse && a.Enabled:
		b.problems.Warnf(problem.Start(w.origins[fleet.HeartbeatFile]), "this has no list of things to do, so the agent gets no heartbeat; add a list, or set schedule on the agent")
	}
	if schedule.Cron == "" || !a.Enabled {
		return heartbeat{}
	}
	job := &Schedule{
		Key: HeartbeatKey(a.Name), Agent: a.Name, Cron: schedule.Cron, Timezone: schedule.Timezone,
		Message: heartbeatPrompt + strings.TrimSpace(checklist), Model: gatewayModel(a.HeartbeatModel),
	}
	job.Channel, job.To = ownersChat(a)
	return heartbeat{when: when, perDay: schedule.PerDay, schedule: job}
}

// ownersChat finds the first person who may write to the agent, whom OpenClaw too takes for its owner.
func ownersChat(a *fleet.Agent) (channel, to string) {
	for _, p := range a.Plugins {
		allowed, _ := p.Config["allowFrom"].([]any)
		if p.Config["enabled"] == false || len(allowed) == 0 {
			continue
		}
		id, _ := json.Marshal(allowed[0]) // a string or a number; the config holds only what JSON can
		if chat, known := directChats[p.Name]; known && chat.id.MatchString(strings.Trim(string(id), `"`)) {
			return p.Name, chat.prefix + strings.Trim(string(id), `"`)
		}
	}
	return "", ""
}

// directChats says, by channel, what a person's id looks like and how to address them.
var directChats = map[string]struct {
	id     *regexp.Regexp
	prefix string
}{
	"slack":    {regexp.MustCompile(`^[UW][A-Z0-9]+$`), "user:"},
	"telegram": {regexp.MustCompile(`^\d+$`), ""},
}

// stagger holds the minutes that the default schedules of one host have taken.
type stagger map[int]bool

// take picks an agent's minute by its name, so that it stays when others come and go, or else the next free one.
func (taken stagger) take(agent string) int {
	if len(taken) == defaultMinutes {
		clear(taken)
	}
	minute := int(crc32.ChecksumIEEE([]byte(agent)) % defaultMinutes)
	for taken[minute] {
		minute = (minute + 1) % defaultMinutes
	}
	taken[minute] = true
	return minute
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

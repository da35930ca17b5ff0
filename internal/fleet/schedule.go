package fleet

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the same manifest must give the same release on every machine

	"github.com/robfig/cron/v3"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/yamlfile"
)

// Schedule says when an agent works through its heartbeat checklist. The zero value leaves that to the default.
type Schedule struct {
	Off      bool
	Cron     string
	Timezone string
	PerDay   int // on a day when it runs
}

var (
	cronParser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	zoneName   = regexp.MustCompile(`[A-Z][A-Za-z]+(/[A-Za-z0-9_+-]+)+|\bUTC$`)
)

// HeartbeatFile holds an identity's heartbeat checklist.
const HeartbeatFile = "HEARTBEAT.md"

func (l *loading) settleHeartbeat(a *Agent) {
	e, id := a.entry, a.Identity
	a.Schedule = l.schedule(e.Schedule, a.At.In("schedule"))
	model := l.model(first(setting{e.HeartbeatModel, a.At.In("heartbeatModel")}, setting{id.HeartbeatModel, id.At.In("heartbeatModel")},
		setting{l.HeartbeatModel, l.At.In("heartbeatModel")}))
	// A host gets no key for a model that it never calls. A disabled agent keeps its own, so that enabling it asks for none.
	if !a.Schedule.Off && slices.ContainsFunc(id.Files, func(f identity.File) bool { return f.Path == HeartbeatFile }) {
		a.HeartbeatModel = model
	}
}

func (l *loading) schedule(written string, at yamlfile.Place) Schedule {
	fields := strings.Fields(lower(written))
	if len(fields) == 0 {
		return Schedule{}
	}
	if len(fields) == 1 && slices.Contains([]string{"off", "no", "false"}, fields[0]) {
		return Schedule{Off: true}
	}
	const mend = `write five cron fields, such as "*/15 9-17 * * 1-5" with 0 for Sunday, or off`
	// The parser panics on a time zone prefix.
	if len(fields) != 5 || strings.Contains(written, "=") {
		l.errorf(at, "this is not a schedule; %s", mend)
		return Schedule{}
	}
	expression := strings.Join(fields, " ")
	parsed, err := cronParser.Parse(expression)
	if err != nil {
		l.errorf(at, "this is not a schedule (%v); %s", err, mend)
		return Schedule{}
	}
	if parsed.Next(time.Unix(0, 0)).IsZero() {
		l.errorf(at, "this schedule names a date that never comes; %s", mend)
	}
	spec := parsed.(*cron.SpecSchedule)
	const starBit = 1 << 63
	return Schedule{Cron: expression, Timezone: l.zone(at), PerDay: bits.OnesCount64(spec.Minute&^starBit) * bits.OnesCount64(spec.Hour&^starBit)}
}

func (l *loading) zone(at yamlfile.Place) string {
	zone, known := l.ownersZone()
	if !known {
		l.warnf(at, "this schedule runs in UTC, since timezone names no known zone; write one such as Europe/Berlin")
	}
	return zone.String()
}

package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/clawup/clawup/internal/release"
)

func (f *Fleet) schedule(agent string) (release.Schedule, bool) {
	for _, r := range f.releases.Releases {
		if i := slices.IndexFunc(r.Schedules, func(s release.Schedule) bool { return s.Key == release.HeartbeatKey(agent) }); i >= 0 {
			return r.Schedules[i], true
		}
	}
	return release.Schedule{}, false
}

// Chatless names the agents that have a heartbeat, and no chat to send its answer to.
func (f *Fleet) Chatless() (agents []string) {
	for _, r := range f.releases.Releases {
		for _, s := range r.Schedules {
			if s.Key == release.HeartbeatKey(s.Agent) && s.Channel == "" {
				agents = append(agents, s.Agent)
			}
		}
	}
	return agents
}

// NextHeartbeat returns when an agent's schedule next wakes it, or zero for never.
func (f *Fleet) NextHeartbeat(agent string, now time.Time) time.Time {
	s, has := f.schedule(agent)
	if !has {
		return time.Time{}
	}
	schedule, err := cron.ParseStandard("CRON_TZ=" + cmp.Or(s.Timezone, "UTC") + " " + s.Cron)
	if err != nil { // loading has checked it
		return time.Time{}
	}
	return schedule.Next(now)
}

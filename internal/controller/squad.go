package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
)

// githubTokens are the names, in order, of the token with which the command line reaches work repos and issues.
var githubTokens = []string{"GH_TOKEN", "GITHUB_TOKEN"}

// Agent finds an agent by its name, in any letter case. The error is an UnknownAgentError.
func (f *Fleet) Agent(name string) (*fleet.Agent, error) { return f.agent(strings.ToLower(name)) }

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

// MissingToRun names, in order, each credential that the command line lacks to deploy these files, work their tickets and send their alerts.
func (c Config) MissingToRun(files *fleet.Fleet) []string {
	names := slices.Concat(c.MissingSecrets(files), c.MissingBoardSecrets(files))
	need := func(used bool, either ...string) {
		if used && !slices.ContainsFunc(either, func(name string) bool { return c.has(files, name) || c.getenv(name+"_FILE") != "" }) {
			names = append(names, either[0])
		}
	}
	t := files.Tasks
	builds := t.System != "" && slices.ContainsFunc(files.AllAgents(), func(a *fleet.Agent) bool { return a.Enabled && a.Queue.Builds })
	need(t.System == fleet.GitHub || t.System == fleet.Files && !t.InFolder() || builds && len(files.Work.Repos) > 0, githubTokens...)
	need(files.Notify.Slack != "", notify.SlackTokenVariable)
	need(files.Notify.Slack == "" && files.Notify.Telegram != "", notify.TelegramTokenVariable)
	slices.Sort(names)
	return slices.Compact(names)
}

// own reads a token of the controller's, which the command line may keep in secrets.yaml.
func (f *Fleet) own(name string) string {
	value, _, _ := f.secret(name) // one that is damaged is reported as missing
	if value == "" {
		value, _ = secret.FromEnv(f.config.getenv, name)
	}
	return strings.TrimSpace(value)
}

// TellOwner sends text to the fleet's Slack or Telegram. The error is notify.ErrNoTarget if it has neither.
func (f *Fleet) TellOwner(ctx context.Context, text string) error {
	sender, err := notify.New(notify.Target(f.Files.Notify), func(name string) string {
		switch name {
		case notify.SlackTokenVariable, notify.TelegramTokenVariable:
			return f.own(name)
		case notify.SlackTokenVariable + "_FILE", notify.TelegramTokenVariable + "_FILE":
			return "" // own has read it
		}
		return f.config.getenv(name)
	})
	if err != nil {
		return err
	}
	return sender.Send(ctx, f.Redactor()(text))
}

// GitHubAsUser returns a client that acts with the token of whoever runs the command line.
func (f *Fleet) GitHubAsUser(ctx context.Context, repo string) (*github.Client, error) {
	token := cmp.Or(f.own(githubTokens[0]), f.own(githubTokens[1]))
	if token == "" {
		return nil, tracker.Refuse("%s cannot be reached without a token: set %s, and run `clawup start`", repo, strings.Join(githubTokens, " or "))
	}
	site, err := github.NewEndpoints(f.config.getenv("GITHUB_API_URL"), f.config.getenv("GITHUB_SERVER_URL"))
	if err != nil {
		return nil, err
	}
	login, err := github.NewClient(site, repo, token, "").LoginOf(ctx, token)
	if err != nil {
		return nil, fmt.Errorf("asking GitHub whose token this is: %w", err)
	}
	return github.NewClient(site, repo, token, login), nil
}

// Redactor returns what masks every secret that the fleet or its controller has.
func (f *Fleet) Redactor() func(string) string { return f.redactor().Redact }

// Lend returns the same fleet for one more user, whose Close only calls returned.
func (f *Fleet) Lend(returned func()) *Fleet {
	lent := *f
	lent.closers = []func(){returned}
	return &lent
}

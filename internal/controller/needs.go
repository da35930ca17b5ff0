package controller

import (
	"slices"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/notify"
)

// MissingSecrets names, in order, each secret that an apply of these files would stop for. It needs no key.
func (c Config) MissingSecrets(files *fleet.Fleet) (names []string) {
	seen := map[string]bool{"": true}
	for _, agent := range files.AllAgents() {
		for _, s := range agent.Secrets {
			if s.Optional || seen[s.Name] {
				continue
			}
			if seen[s.Name] = true; !c.has(files, s.Name) {
				names = append(names, s.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func (c Config) has(files *fleet.Fleet, name string) bool {
	if files.SecretFile != nil && files.SecretFile.Secrets[name] != "" {
		return true
	} else if c.Fallback == nil {
		return false
	}
	value, err := c.Fallback(name)
	return err == nil && value != ""
}

// RefusesLocal reports whether the files use the provider local, and this controller may not.
func (c Config) RefusesLocal(files *fleet.Fleet) bool { return c.Local == nil && uses(files, "local") }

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

package fleet

import (
	"slices"
	"strings"
	"time"
)

// Work says whose pull requests the agents work on, and how. Every default is filled in.
type Work struct {
	Repos         []WorkRepo    // sorted by name
	ChecksTimeout time.Duration // for a repo's setup and checks together
	TurnTimeout   time.Duration // for an agent to finish one task
	BuildTimeout  time.Duration // in its place, for one attempt of an engineer at a ticket
	Approve       bool          // a tester's pass counts as an approval on GitHub
	ReviewBots    []string      // sorted logins in lower case, each with [bot]
	Rounds        int           // of test and fix, before a person is asked
}

// WorkRepo is a repo whose pull requests the agents work on.
type WorkRepo struct {
	Name          string   // owner/name, in the manifest's letter case
	Setup, Checks []string // shell commands: its own, or else the fleet's
}

// Repo finds a work repo by owner/name, in any letter case.
func (w *Work) Repo(name string) (WorkRepo, bool) {
	i := slices.IndexFunc(w.Repos, func(r WorkRepo) bool { return strings.EqualFold(r.Name, name) })
	if i < 0 {
		return WorkRepo{}, false
	}
	return w.Repos[i], true
}

// IsReviewBot reports whether a login may start the resolver. A bot's login ends in [bot], which a person's cannot.
func (w *Work) IsReviewBot(login string) bool { return slices.Contains(w.ReviewBots, lower(login)) }

const (
	testerRole    = "tester"
	engineerRole  = "eng"
	resolverSkill = "pr-review-resolver"
)

// IsTester reports whether the agent has the role tester.
func (a *Agent) IsTester() bool { return lower(a.Role) == testerRole }

// HasSkill reports whether the agent's identity bundles a skill.
func (a *Agent) HasSkill(name string) bool {
	for _, skill := range a.Identity.Bundled {
		if strings.EqualFold(skill.Name, name) || strings.EqualFold(skill.Dir, name) {
			return true
		}
	}
	return false
}

// Testers lists the enabled agents with the role tester, by name.
func (f *Fleet) Testers() []*Agent { return f.enabled((*Agent).IsTester) }

// Resolvers lists the enabled agents that can resolve review comments, by name: those with the skill pr-review-resolver
// or the role eng. A tester with the skill is listed only if there is no other, since it would then judge its own fix.
func (f *Fleet) Resolvers() []*Agent {
	if agents := f.enabled(func(a *Agent) bool { return a.resolves() && !a.IsTester() }); len(agents) > 0 {
		return agents
	}
	return f.enabled((*Agent).resolves)
}

// Resolver picks the agent for a pull request's review comments: the named one, such as its author, if that is enabled
// and can resolve, and else the first of Resolvers. It is nil if there is none.
func (f *Fleet) Resolver(preferred string) *Agent {
	named := f.enabled(func(a *Agent) bool { return a.Name == lower(preferred) && a.resolves() })
	if agents := append(named, f.Resolvers()...); len(agents) > 0 {
		return agents[0]
	}
	return nil
}

func (a *Agent) resolves() bool { return a.HasSkill(resolverSkill) || lower(a.Role) == engineerRole }

func (f *Fleet) enabled(keep func(*Agent) bool) []*Agent {
	return slices.DeleteFunc(f.AllAgents(), func(a *Agent) bool { return !a.Enabled || !keep(a) })
}

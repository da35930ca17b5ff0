package fleet

import (
	"slices"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// TaskSecret is a credential of the task system. It goes to no host, and an apply needs none.
type TaskSecret struct {
	Secret
	Agent string // whose own user it belongs to; empty for the account that serves all
}

// TaskSecrets lists them, the shared account's first.
func (f *Fleet) TaskSecrets() []TaskSecret { return f.taskSecrets }

// keep notes a credential of the agent's own user.
func (s *secretSet) keep(found Secret) {
	found.Optional = found.Variable == registry.LinearHookSecret // the poll does without
	s.account = append(s.account, TaskSecret{found, s.agent.Name})
}

// settleAccount takes the credentials that the agent's entry names, unless a plugin has.
func (s *secretSet) settleAccount() {
	for _, need := range registry.TaskSystems[s.Tasks.System].Own {
		named := slices.ContainsFunc(registry.Table[string](s.agent.entry.Secrets).Names(), func(key string) bool { return sameKey(key, need.EnvVar) })
		if named && !slices.ContainsFunc(s.account, func(kept TaskSecret) bool { return kept.Variable == need.EnvVar }) {
			s.keep(s.find(need, s.agent.At))
		}
	}
	s.taskSecrets = append(s.taskSecrets, s.account...)
}

// settleTaskSecrets adds the shared account, whose token is optional if an agent's can serve all.
func (l *loading) settleTaskSecrets(at yamlfile.Place) {
	system := registry.TaskSystems[l.Tasks.System]
	own := slices.DeleteFunc(l.taskSecrets, func(s TaskSecret) bool {
		return !slices.ContainsFunc(system.Own, func(need registry.Secret) bool { return need.EnvVar == s.Variable })
	})
	set := &secretSet{loading: l, agent: &Agent{entry: &Entry{}}}
	var shared []TaskSecret
	for _, need := range system.Shared {
		found := set.find(need, at)
		found.Optional = found.Optional || slices.ContainsFunc(own, func(s TaskSecret) bool { return s.Variable == need.EnvVar })
		shared = append(shared, TaskSecret{Secret: found})
	}
	l.taskSecrets = append(shared, own...)
}

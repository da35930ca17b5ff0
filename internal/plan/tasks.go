package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/registry"
)

const systemSetting = "tasks.system"

func systemName(system string) string { return registry.TaskSystems[system].DisplayName }

// compareTasks adds the changes to the board and to the agents' queues. A fleet with no board works no ticket, whatever else it says.
func compareTasks(base, head *fleet.Fleet, add func(c WorkChange, before, after []string)) {
	add(WorkChange{Setting: systemSetting}, some(base.Tasks.System), some(head.Tasks.System))
	if head.Tasks.System == "" {
		return
	}
	before := taskSettings(base)
	for i, now := range taskSettings(head) {
		add(WorkChange{Setting: "tasks." + now.key}, before[i].values, now.values)
	}
	queues := map[string]*fleet.Queue{}
	for _, a := range base.AllAgents() {
		queues[a.Name] = &a.Queue
	}
	for _, a := range head.AllAgents() {
		was, is := cmp.Or(queues[a.Name], queues[a.RenamedFrom]), &a.Queue
		if was == nil {
			continue // all of it is new, which the plan says
		}
		of := func(setting string) WorkChange { return WorkChange{Setting: setting, Agent: a.Name} }
		add(of("stateActions"), differing(was.StateActions, is.StateActions), differing(is.StateActions, was.StateActions))
		add(of("teamIds"), was.Teams, is.Teams)
		add(of("queue handler"), some(was.Skill), some(is.Skill))
		add(of("pull requests for tickets"), []string{strconv.FormatBool(was.Builds)}, []string{strconv.FormatBool(is.Builds)})
	}
}

type taskSetting struct {
	key    string
	values []string
}

func taskSettings(f *fleet.Fleet) []taskSetting {
	t := &f.Tasks
	count := func(n int) []string { return some(strconv.Itoa(n)) }
	var secrets []string
	for _, s := range f.TaskSecrets() {
		name := cmp.Or(s.Name, s.Variable+" in the clear")
		if s.Agent != "" {
			name += " for " + s.Agent
		}
		if !s.Optional {
			secrets = append(secrets, name)
		}
	}
	slices.Sort(secrets)
	return []taskSetting{
		{"team", some(t.Team)}, {"project", some(t.Project)}, {"board", some(t.Board)}, {"lists", differing(t.Lists, nil)},
		{"repo", some(t.Repo)}, {"branch", some(t.Branch)}, {"folder", some(t.Folder)}, {"secrets", secrets}, {"inbox", some(t.Inbox)},
		{"states.inProgress", some(t.InProgress)}, {"states.inReview", some(t.InReview)}, {"states.done", some(t.Done)},
		{"poll", some(span(t.Poll))}, {"checkEvery", some(span(t.CheckEvery))},
		{"stallChecks", count(t.StallChecks)}, {"attempts", count(t.Attempts)}, {"errors", count(t.Errors)}, {"handOffs", count(t.HandOffs)},
	}
}

func some(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

// differing lists the pairs that the other map lacks.
func differing(pairs, other map[string]string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if pairs[key] != other[key] {
			lines = append(lines, key+"="+pairs[key])
		}
	}
	return lines
}

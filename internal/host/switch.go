package host

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/release"
)

const (
	volumeDir  = "/var/lib/clawup"
	pendingDir = volumeDir + "/record/pending/"
	nextDir    = "/etc/clawup/next/"
)

// Change is the way from what a host holds to a payload.
type Change struct {
	Commit      string
	WorkingTree bool
	// Restart stops the gateway for the switch. A caller sets it too if the gateway is down.
	Restart bool

	// What differs.
	Runtime, Config, Secrets, Schedules bool
	Tools                               bool
	Programs                            []release.Program // that the machine lacks

	state State
	from  *Record
	to    *Payload
}

// Compare works out the change from a host's state to the payload.
func Compare(state State, to *Payload) Change {
	from := Record{Release: &release.Release{}}
	if state.Record != nil {
		from = *state.Record
	}
	from.Seeded = slices.Concat(from.Seeded, state.spentSeeds)
	old, sealed := from.Release, to.Sealed
	c := Change{
		Runtime:   state.runtime != runtimeName(sealed.Runtime),
		Config:    state.configHash != hash(string(to.Release.Config)),
		Secrets:   !state.Installed() || !slices.EqualFunc(old.Secrets, sealed.Secrets, sameJSON),
		Schedules: state.SchedulesDue || !slices.Equal(old.Schedules, sealed.Schedules) || !maps.Equal(old.Budgets(), sealed.Budgets()),
		Tools:     !sameJSON(old.Tools, sealed.Tools),
		Programs:  state.missingPrograms(sealed.Tools),
		state:     state,
		from:      &from,
		to:        to,
	}
	// When one lone agent takes another's place the link moves, and a run under way would write to the wrong memory.
	swap := len(old.Agents) == 1 && len(sealed.Agents) == 1 && old.Agents[0].Name != sealed.Agents[0].Name
	c.Restart = !state.Installed() || c.Runtime || swap || sealed.NeedsRestart(old) ||
		len(c.Programs) > 0 || slices.ContainsFunc(sealed.Tools.Hooks, state.provisions)
	return c
}

func (c Change) runs(h release.Hook) bool { return c.Restart && (!h.Once() || c.state.provisions(h)) }

// Hooks lists those that the switch will run.
func (c Change) Hooks() []release.Hook {
	return slices.DeleteFunc(slices.Clone(c.to.Release.Tools.Hooks), func(h release.Hook) bool { return !c.runs(h) })
}

// Untouched names the agents for whom nothing differs, where the change is to their teammates alone.
func (c Change) Untouched() (names []string) {
	old, now := c.from.Release, c.to.Sealed
	if c.Restart || c.Secrets || c.Tools {
		return nil
	}
	schedules := func(r *release.Release, agent string) []release.Schedule {
		return slices.DeleteFunc(slices.Clone(r.Schedules), func(s release.Schedule) bool { return s.Agent != agent })
	}
	before, explained := map[string]release.Agent{}, false
	for _, a := range old.Agents {
		before[a.Name] = a
	}
	for _, a := range now.Agents {
		sameProfile := sameJSON(before[a.Name].Profile, a.Profile)
		explained = explained || !sameProfile
		if sameProfile && slices.Equal(before[a.Name].Files, a.Files) && slices.Equal(schedules(old, a.Name), schedules(now, a.Name)) {
			names = append(names, a.Name)
		}
	}
	if len(names) == len(now.Agents) || c.Config && !explained { // the change is the host's
		return nil
	}
	return names
}

// Untidy reports whether the change may leave programs that no release names, whether it is committed or not.
func (c Change) Untidy() bool {
	old, tools := c.from.Release.Tools, c.to.Sealed.Tools
	return c.state.Untidy || len(c.Programs) > 0 || c.Restart && len(tools.Packages) > 0 ||
		!sameJSON(old.Programs, tools.Programs) || !slices.Equal(old.Packages, tools.Packages)
}

// archive holds only what the host lacks, and the means to finish or take back the switch without a controller.
func (c Change) archive() []byte {
	var files archive
	stored, data := c.from.hashes(), contents(c.to.Release, c.to.Sealed)
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if !stored[name] {
			files.add(volumeDir+"/files/"+name, data[name])
		}
	}
	record := c.from.next(c.to.Sealed)
	record.Commit, record.WorkingTree = c.Commit, c.WorkingTree
	first, last := workspacePlans(c.from, c.to.Sealed)
	var keep, hooks, provisioned strings.Builder
	for i, hook := range c.to.Release.Tools.Hooks {
		if c.runs(hook) {
			fmt.Fprintf(&hooks, "%d %s hook of %s\n", i, hook.Name, hook.Agent)
		}
		if hook.Once() {
			provisioned.WriteString(hook.Digest + "\n")
		}
	}
	for name := range record.hashes() {
		keep.WriteString(name + "\n")
	}
	for _, file := range []struct {
		wanted     bool
		path, data string
	}{
		{c.Restart, nextDir + "runtime", runtimeName(c.to.Release.Runtime) + "\n"},
		{c.Restart, nextDir + "env", c.to.env},
		{c.Restart || c.Secrets, nextDir + "secrets.json", c.to.secrets},
		{c.Restart || c.Secrets || c.Tools, nextDir + "tools", c.to.tools},
		{c.Restart, nextDir + "provisioned", provisioned.String()},
		{c.Config, nextDir + "openclaw.json", string(c.to.Release.Config)},

		{c.Restart, pendingDir + "restart", ""},
		{c.Secrets, pendingDir + "secrets", ""},
		{c.Schedules, pendingDir + "schedules", ""},
		{c.Untidy(), pendingDir + "untidy", ""},
		{c.Restart, pendingDir + "hooks", hooks.String()},
		{c.Restart, pendingDir + "snapshot.sh", script("snapshot")},
		{c.Restart, pendingDir + "state.sh", script("state")},
		{c.Restart || c.Tools, pendingDir + "equip.sh", script("equip")},
		{true, pendingDir + "id", newID() + "\n"},
		{true, pendingDir + "first.plan", first},
		{true, pendingDir + "last.plan", last},
		{true, pendingDir + "keep", keep.String()},
		{true, pendingDir + "record.staged", string(must(json.Marshal(record))) + "\n"},
	} {
		if file.wanted {
			files.add(file.path, file.data)
		}
	}
	for _, name := range []string{"lib", "workspace", "guard", "undo"} {
		files.add(pendingDir+name+".sh", script(name))
	}
	files.add(pendingDir+"complete", "")
	return files.bytes()
}

// Switch puts the change in place and leaves it pending. After it, failed or not, call Commit or Undo.
// If neither comes, the host takes the switch back by itself.
func (s *Session) Switch(ctx context.Context, c Change) ([]Edit, error) {
	plugins := len(c.from.Release.Tools.Plugins) + len(c.to.Sealed.Tools.Plugins)
	limit := longStep + time.Duration(len(c.Hooks()))*HookLimit + time.Duration(plugins)*pluginLimit
	told, err := s.run(ctx, step{script: "switch", input: c.archive(), limit: limit})
	return savedEdits(told), err
}

// Commit makes the pending switch final.
func (s *Session) Commit(ctx context.Context) error {
	_, err := s.run(ctx, step{script: "commit", limit: longStep})
	return err
}

// Undo takes back the pending switch, if there is one, and does not wait for the gateway.
// Of the edits that Switch saved it returns those that did not go back, and adds those made since.
func (s *Session) Undo(ctx context.Context, saved []Edit) ([]Edit, error) {
	told, err := s.run(ctx, step{script: "undo", limit: longStep})
	restored := savedEdits(facts{"saved": told["restored"]})
	saved = slices.DeleteFunc(slices.Clone(saved), func(e Edit) bool { return slices.Contains(restored, e) || e.Agent == stateOwner })
	return append(saved, savedEdits(told)...), err
}

// Settle ends a switch that an earlier controller left pending, as the host would by itself, and takes back a Place that was cut short.
func (s *Session) Settle(ctx context.Context) ([]Edit, error) {
	if err := s.unplace(ctx); err != nil {
		return nil, err
	}
	told, err := s.run(ctx, step{script: "settle", limit: longStep})
	return savedEdits(told), err
}

// SchedulesDone notes that the gateway has the record's schedules.
func (s *Session) SchedulesDone(ctx context.Context) error {
	_, err := s.run(ctx, step{script: "schedules-done"})
	return err
}

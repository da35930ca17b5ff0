package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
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
	Upgrade                             bool // the volume's state is that of another OpenClaw version

	from *Record
	to   *Payload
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
		Schedules: state.SchedulesDue || !slices.Equal(old.Schedules, sealed.Schedules),
		Upgrade:   state.Record != nil && old.Runtime.OpenClawVersion != sealed.Runtime.OpenClawVersion,
		from:      &from,
		to:        to,
	}
	// When one lone agent takes another's place the link moves, and a run under way would write to the wrong memory.
	swap := len(old.Agents) == 1 && len(sealed.Agents) == 1 && old.Agents[0].Name != sealed.Agents[0].Name
	c.Restart = !state.Installed() || c.Runtime || swap || sealed.NeedsRestart(old)
	return c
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
	var keep strings.Builder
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
		{c.Config, nextDir + "openclaw.json", string(c.to.Release.Config)},

		{c.Restart, pendingDir + "restart", ""},
		{c.Secrets, pendingDir + "secrets", ""},
		{c.Schedules, pendingDir + "schedules", ""},
		{c.Upgrade, pendingDir + "upgrade", strconv.Itoa(release.GatewayPort)},
		{true, pendingDir + "id", time.Now().UTC().Format("20060102T150405Z-") + rand.Text()[:4] + "\n"},
		{true, pendingDir + "first.plan", first},
		{true, pendingDir + "last.plan", last},
		{true, pendingDir + "keep", keep.String()},
		{true, pendingDir + "record.staged", string(must(json.Marshal(record))) + "\n"},
	} {
		if file.wanted {
			files.add(file.path, file.data)
		}
	}
	for _, name := range []string{"lib", "workspace", "guard", "undo", "commit"} {
		files.add(pendingDir+name+".sh", script(name))
	}
	files.add(pendingDir+"complete", "")
	return files.bytes()
}

// Switch puts the change in place and leaves it pending. After it, failed or not, call Commit or Undo.
// If neither comes, the host takes the switch back by itself.
func (s *Session) Switch(ctx context.Context, c Change) ([]Edit, error) {
	told, err := s.run(ctx, step{script: "switch", input: c.archive(), limit: longStep})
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
	saved = slices.DeleteFunc(slices.Clone(saved), func(e Edit) bool { return slices.Contains(restored, e) })
	return append(saved, savedEdits(told)...), err
}

// Settle ends a switch that an earlier controller left pending, as the host would by itself.
func (s *Session) Settle(ctx context.Context) ([]Edit, error) {
	told, err := s.run(ctx, step{script: "settle", limit: longStep})
	return savedEdits(told), err
}

// SchedulesDone notes that the gateway has the record's schedules.
func (s *Session) SchedulesDone(ctx context.Context) error {
	_, err := s.run(ctx, step{script: "schedules-done"})
	return err
}

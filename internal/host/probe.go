package host

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// State is what a host holds.
type State struct {
	Arch    string // as Node names it
	Mounted bool
	Record  *Record // nil while the volume is not mounted or has had no release
	Pending bool    // a switch, or the placing of memory, is neither committed nor taken back
	// SchedulesDue says that the gateway's schedules may not be the record's yet.
	SchedulesDue bool
	Untidy       bool // the machine may have programs that its release does not name

	setup, runtime, configHash string
	rejected                   string   // the fingerprint of the last release that failed
	programs                   []string // their folders
	provisioned                []string // the digests of the postProvision hooks that have run
	spentSeeds                 []string // seeded by a switch that was taken back, and then changed by the agent
}

// Probe reads the host's state.
func (s *Session) Probe(ctx context.Context) (State, error) {
	told, err := s.run(ctx, step{script: "probe"})
	if err != nil {
		return State{}, err
	}
	state := State{
		Arch:         strings.NewReplacer("x86_64", "x64", "aarch64", "arm64").Replace(told.last("arch")),
		Mounted:      told.last("mounted") != "",
		Pending:      told.last("pending") != "",
		SchedulesDue: told.last("schedules-due") != "",
		Untidy:       told.last("untidy") != "",
		rejected:     told.last("rejected"),
		programs:     told["program"],
		provisioned:  told["provisioned"],
		setup:        told.last("setup"),
		runtime:      told.last("runtime"),
	}
	if lines, ok := told["config"]; ok {
		state.configHash = hash(strings.Join(lines, "\n"))
	}
	if lines, ok := told["record"]; ok {
		if state.Record, err = parseRecord(strings.Join(lines, "\n")); err != nil {
			return State{}, err
		}
	}
	state.spentSeeds = told["spent"]
	return state, nil
}

// Installed reports whether the machine has a release, which a new one with an old volume has not.
func (s State) Installed() bool { return s.Record != nil && s.configHash != "" }

// Rejected reports whether this is the release that last failed its install, check or proof here, with no commit since.
func (s State) Rejected(p *Payload) bool { return s.rejected != "" && s.rejected == p.fingerprint() }

// Reject notes on the volume that the release has failed.
func (s *Session) Reject(ctx context.Context, p *Payload) error {
	_, err := s.run(ctx, step{script: "reject", args: []string{p.fingerprint()}})
	return err
}

// Holds reports whether the machine and its volume both hold the sealed release, with its config and the link of a lone agent.
func (s *Session) Holds(ctx context.Context, state State, sealed *release.Release, config []byte) (bool, error) {
	holds := state.Installed() && sameJSON(state.Record.Release, sealed) &&
		state.configHash == hash(string(config)) && state.runtime == runtimeName(sealed.Runtime) &&
		len(state.missingPrograms(sealed.Tools)) == 0
	if !holds || len(sealed.Agents) != 1 {
		return holds, nil
	}
	told, err := s.run(ctx, step{script: "link", args: []string{release.LoneWorkspace, release.WorkspaceDir(sealed.Agents[0].Name)}})
	return told.last("linked") != "", err
}

// Release returns the record's release with its config and files. What equals wanted, which may be nil, is taken from there.
// A variable whose value differs from wanted's has its stamp for a value.
func (s *Session) Release(ctx context.Context, record *Record, wanted *release.Release, keys secret.Keyring) (*release.Release, error) {
	live := *record.Release
	known := map[string]string{}
	if wanted != nil {
		sealed := Seal(wanted, keys)
		known = contents(wanted, sealed)
		for i, variable := range wanted.Env {
			known[sealed.Env[i].Value] = variable.Value
		}
		if live.Runtime == sealed.Runtime {
			live.Runtime = wanted.Runtime
		}
	}
	live.Env = slices.Clone(live.Env)
	for i, variable := range live.Env {
		if value, ok := known[variable.Value]; ok {
			live.Env[i].Value = value
		}
	}

	missing := (&Record{Release: &live}).hashes()
	maps.DeleteFunc(missing, func(hash string, _ bool) bool { _, ok := known[hash]; return ok })
	told, err := s.run(ctx, step{script: "files", args: slices.Collect(maps.Keys(missing))})
	if err != nil {
		return nil, err
	}
	if live.Config, err = base64.StdEncoding.DecodeString(told.last("config")); err != nil {
		return nil, fmt.Errorf("reading the host's config: %w", err)
	}
	for _, encoded := range told["file"] {
		data, _ := base64.StdEncoding.DecodeString(encoded) // damage shows below, as a hash that is not found
		known[hash(string(data))] = string(data)
	}
	live.Agents = slices.Clone(live.Agents)
	for i, agent := range live.Agents {
		live.Agents[i].Files = slices.Clone(agent.Files)
		for j, file := range agent.Files {
			data, ok := known[file.Data]
			if !ok {
				return nil, fmt.Errorf("%w: its copy of %s/%s is damaged", ErrBrokenRecord, agent.Name, file.Path)
			}
			live.Agents[i].Files[j].Data = data
		}
	}
	return &live, nil
}

// contents maps the hash of each of a release's files to its data.
func contents(r, sealed *release.Release) map[string]string {
	data := map[string]string{}
	for i, agent := range r.Agents {
		for j, file := range agent.Files {
			data[sealed.Agents[i].Files[j].Data] = file.Data
		}
	}
	return data
}

func setOf(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, v := range values {
		set[v] = true
	}
	return set
}

// Agents names those of the record's release.
func (s State) Agents() (names []string) {
	if s.Record != nil {
		for _, agent := range s.Record.Release.Agents {
			names = append(names, agent.Name)
		}
	}
	return names
}

// Serves reports whether the agent is in the release that is installed.
func (s State) Serves(agent string) bool { return s.Installed() && slices.Contains(s.Agents(), agent) }

// Departed reports whether the agent has left the host, and its memory has stayed.
func (s State) Departed(agent string) bool {
	return s.Record != nil && slices.ContainsFunc(s.Record.Departed, func(a release.Agent) bool { return a.Name == agent })
}

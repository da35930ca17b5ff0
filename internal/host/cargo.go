package host

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

// ErrDamagedCopy means that what arrived on a host is not what was packed.
var ErrDamagedCopy = errors.New("the copy differs from the original")

// Cargo describes a .tar.gz of agents' memory. Backups hold its JSON form, so that is a stored format.
type Cargo struct {
	Digest string `json:"digest"` // of the names and content of its files
	// Home says that it has the whole home folder of a host that ran exactly the agents in Running.
	Home            bool     `json:"home,omitempty"`
	Running         []string `json:"running,omitempty"`
	OpenClawVersion string   `json:"openclawVersion,omitempty"`
	// Workspace, if set, is the archive's only folder: one agent's workspace.
	Workspace string `json:"workspace,omitempty"`

	// The rest is what the record knew, by which the next host tells git's files from the agents' own.
	Agents []release.Agent   `json:"agents,omitempty"` // sealed
	Seeded []string          `json:"seeded,omitempty"`
	Files  map[string][]byte `json:"files,omitempty"` // by hash

	Ledgers map[string][]byte `json:"ledgers,omitempty"` // by agent
}

// Reach says how much goes with the agents.
type Reach int

// Each reach includes the one before.
const (
	OwnMemory    Reach = iota
	SharedFolder       // the squad's
	WholeHome
)

var homePaths = []string{"home", "saved"}

func agentPaths(agents []string) (patterns []string) {
	for _, agent := range agents {
		patterns = append(patterns, "home/"+release.WorkspaceDir(agent), "home/"+release.StateDir+"/agents/"+agent, "saved/*/"+agent)
	}
	return patterns
}

func (s *Session) carry(ctx context.Context, args ...string) (facts, error) {
	return s.run(ctx, step{script: "carry", args: append([]string{script("cargo")}, args...), limit: longStep})
}

// Halt stops the gateway until Resume or the next release, also across a reboot.
func (s *Session) Halt(ctx context.Context) error {
	err := s.Stop(ctx)
	if err == nil {
		_, err = s.run(ctx, step{script: "halt", args: []string{"halt"}})
	}
	return err
}

// Resume takes a Halt back, and before that whatever was cut short during it.
func (s *Session) Resume(ctx context.Context) error {
	if _, err := s.Settle(ctx); err != nil {
		return err
	}
	if _, err := s.run(ctx, step{script: "halt", args: []string{"resume"}}); err != nil {
		return err
	}
	return s.Start(ctx)
}

// Pack writes the memory of these agents to w, and what else is in reach. The gateway must be stopped.
func (s *Session) Pack(ctx context.Context, state State, agents []string, reach Reach, w io.Writer) (Cargo, error) {
	cargo, err := s.describe(ctx, state, agents)
	if err != nil {
		return cargo, err
	}
	// This waits for a swap that is under way, whose mirror would change the digest.
	if cargo.Ledgers, err = s.readLedgers(ctx, "pack", agents); err != nil {
		return cargo, err
	}
	patterns := agentPaths(agents)
	if cargo.Home = reach == WholeHome; cargo.Home {
		patterns = homePaths
	} else if reach == SharedFolder {
		patterns = append(patterns, "home/"+release.SharedDir)
	}
	if cargo.Digest, err = s.digest(ctx, patterns); err != nil {
		return cargo, err
	}
	return cargo, stream(ctx, s.link, nil, w, "carry", append([]string{script("cargo"), "pack"}, patterns...)...)
}

func (s *Session) digest(ctx context.Context, patterns []string) (string, error) {
	told, err := s.carry(ctx, append([]string{"digest"}, patterns...)...)
	digest, _, _ := strings.Cut(told.last("digest"), " ")
	return digest, err
}

// CheckHome fails if the home folder has changed since it was packed.
func (s *Session) CheckHome(ctx context.Context, cargo Cargo) error {
	digest, err := s.digest(ctx, homePaths)
	if err == nil && digest != cargo.Digest {
		return fmt.Errorf("%w: files changed while the gateway was stopped, so end what a hook left running", ErrDamagedCopy)
	}
	return err
}

func (s *Session) describe(ctx context.Context, state State, agents []string) (cargo Cargo, err error) {
	record := state.Record
	if record == nil {
		return cargo, nil
	}
	cargo.OpenClawVersion, cargo.Running, cargo.Files = record.Release.Runtime.OpenClawVersion, state.Agents(), map[string][]byte{}
	for _, agent := range record.workspaces() {
		if slices.Contains(agents, agent.Name) {
			cargo.Agents = append(cargo.Agents, agent)
		}
	}
	for _, seed := range slices.Concat(record.Seeded, state.spentSeeds) {
		if agent, _, _ := strings.Cut(seed, "/"); slices.Contains(agents, agent) {
			cargo.Seeded = append(cargo.Seeded, seed)
		}
	}
	hashes := (&Record{Release: &release.Release{Agents: cargo.Agents}}).hashes()
	told, err := s.run(ctx, step{script: "files", args: slices.Collect(maps.Keys(hashes))})
	for _, encoded := range told["file"] {
		data, _ := base64.StdEncoding.DecodeString(encoded) // Place passes over a file whose hash is not found
		cargo.Files[hash(string(data))] = data
	}
	return cargo, err
}

// Unpack stores an archive beside the host's own files, and returns the digest of what is on the disk then.
func (s *Session) Unpack(ctx context.Context, archive io.Reader) (digest string, err error) {
	var output strings.Builder
	err = stream(ctx, s.link, archive, &output, "carry", script("cargo"), "unpack")
	digest, _, _ = strings.Cut(strings.TrimPrefix(output.String(), "digest\t"), " ")
	return digest, err
}

// Place gives agents the memory that was unpacked, and takes what else is in reach.
// names maps an agent's name here to its name in the cargo. What is displaced goes to saved/.
func (s *Session) Place(ctx context.Context, state State, cargo Cargo, names map[string]string, reach Reach) error {
	id := newID() + "-displaced"
	var calls [][]string
	for to, from := range names {
		calls = append(calls, []string{"place-agent", id, cmp.Or(cargo.Workspace, "home/"+release.WorkspaceDir(from)), from, to})
	}
	switch reach {
	case SharedFolder:
		calls = append(calls, []string{"place-shared", id, "home/" + release.SharedDir})
	case WholeHome:
		calls = [][]string{append([]string{"place-home", id}, slices.Collect(maps.Keys(names))...)}
	}
	for _, call := range append(calls, []string{"placed"}, []string{"erase", "incoming/*"}) {
		if _, err := s.carry(ctx, call...); err != nil {
			_ = s.unplace(ctx) // or else Settle does
			return err
		}
	}
	for to, from := range names {
		if err := s.placeLedger(ctx, to, cargo.Ledgers[from], id); err != nil {
			return err
		}
	}

	record := state.without(slices.Collect(maps.Keys(names)))
	if reach == WholeHome || state.Record == nil {
		record.Release.Runtime.OpenClawVersion = cargo.OpenClawVersion
	}
	for to, from := range names {
		var agent release.Agent
		known := slices.IndexFunc(cargo.Agents, func(a release.Agent) bool { return a.Name == from })
		if known >= 0 {
			agent = cargo.Agents[known]
		}
		agent.Name = to
		agent.Files = slices.DeleteFunc(slices.Clone(agent.Files), func(f release.File) bool { _, ok := cargo.Files[f.Data]; return !ok })
		// The record goes on naming an agent that the gateway would serve if it were resumed.
		if i := slices.Index(state.Agents(), to); i >= 0 {
			served := state.Record.Release.Agents[i]
			served.Files = agent.Files
			record.Release.Agents = append(record.Release.Agents, served)
		} else if known >= 0 {
			record.Departed = append(record.Departed, agent)
		}
		for _, seed := range cargo.Seeded {
			if path, ok := strings.CutPrefix(seed, from+"/"); ok {
				record.Seeded = append(record.Seeded, to+"/"+path)
			}
		}
	}
	slices.SortFunc(record.Release.Agents, func(a, b release.Agent) int { return cmp.Compare(a.Name, b.Name) })
	return s.writeRecord(ctx, record, cargo.Files)
}

// unplace puts back what a Place has displaced, unless that had put all memory in place.
func (s *Session) unplace(ctx context.Context) error {
	_, err := s.carry(ctx, "take-back")
	return err
}

// Erase deletes the memory of agents that have left the host.
func (s *Session) Erase(ctx context.Context, state State, agents []string) error {
	patterns := agentPaths(agents)
	for _, agent := range agents {
		displaced := "saved/*/home/"
		patterns = append(patterns, "snapshots/*/agents/"+agent, displaced+release.WorkspaceDir(agent), displaced+release.StateDir+"/agents/"+agent)
	}
	if _, err := s.run(ctx, step{script: "run-ledger", args: append([]string{"erase"}, agents...)}); err != nil {
		return err
	}
	if _, err := s.carry(ctx, append([]string{"erase"}, patterns...)...); err != nil || state.Record == nil {
		return err
	}
	return s.writeRecord(ctx, state.without(agents), nil)
}

package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// recordVersion covers the record and the layout of the volume.
const recordVersion = 1

// Why a record cannot be used. Either way the host is left as it is.
var (
	ErrNewerRecord  = errors.New("a newer clawup wrote the host's record")
	ErrBrokenRecord = errors.New("the host's record cannot be read")
)

// Record is what a volume knows of the release that its host holds. It is a stored format.
type Record struct {
	Version     int              `json:"version"`
	Commit      string           `json:"commit"`
	WorkingTree bool             `json:"workingTree,omitempty"`
	Release     *release.Release `json:"release"` // sealed
	// Departed are agents that have left the host, sealed, with git's files as they left them.
	Departed []release.Agent `json:"departed,omitempty"`
	// Seeded lists, as agent/path, each file that was ever seeded.
	Seeded []string `json:"seeded,omitempty"`
}

func parseRecord(text string) (*Record, error) {
	var record Record
	err := json.Unmarshal([]byte(text), &record)
	switch {
	case record.Version > recordVersion:
		return nil, fmt.Errorf("%w: it has version %d, and this clawup reads up to %d", ErrNewerRecord, record.Version, recordVersion)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrBrokenRecord, err)
	case record.Version < 1 || record.Release == nil:
		return nil, fmt.Errorf("%w: it has no version or no release", ErrBrokenRecord)
	}
	return &record, nil
}

// Seal returns a release as a record holds it: each file's SHA-256 in place of its data, a stamp in place of each
// variable's value, no password in an address, and of the machine only its provider, which knows the rest.
// The config is left out too, as users may have put a credential in it. The machine's own disk has it.
func Seal(r *release.Release, keys secret.Keyring) *release.Release {
	sealed := *r
	sealed.Config = nil
	sealed.Machine = release.Machine{Provider: r.Machine.Provider}
	sealed.Runtime.NodeURL = secret.Redactor{}.Redact(r.Runtime.NodeURL)
	sealed.Runtime.NPMRegistry = secret.Redactor{}.Redact(r.Runtime.NPMRegistry)
	sealed.Env = slices.Clone(r.Env)
	for i, variable := range sealed.Env {
		sealed.Env[i].Value = keys.Stamp(variable.Value)
	}
	sealed.Agents = slices.Clone(r.Agents)
	for i := range sealed.Agents {
		files := slices.Clone(r.Agents[i].Files)
		for j := range files {
			files[j].Data = hash(files[j].Data)
		}
		sealed.Agents[i].Files = files
	}
	return &sealed
}

func sameJSON[T any](a, b T) bool { return bytes.Equal(must(json.Marshal(a)), must(json.Marshal(b))) }

// workspaces are all that the volume has: those of the release's agents, and of the departed.
func (r *Record) workspaces() []release.Agent { return slices.Concat(r.Release.Agents, r.Departed) }

// hashes are the names of the stored files that the record refers to.
func (r *Record) hashes() map[string]bool {
	hashes := map[string]bool{}
	for _, agent := range r.workspaces() {
		for _, file := range agent.Files {
			hashes[file.Data] = true
		}
	}
	return hashes
}

// next is the record after a switch to the sealed release.
func (r *Record) next(sealed *release.Release) *Record {
	next := &Record{Version: recordVersion, Release: sealed, Seeded: slices.Clone(r.Seeded)}
	for _, agent := range r.workspaces() {
		if !slices.ContainsFunc(sealed.Agents, func(a release.Agent) bool { return a.Name == agent.Name }) {
			next.Departed = append(next.Departed, agent)
		}
	}
	for _, agent := range sealed.Agents {
		for _, file := range agent.Files {
			if file.Seeded() {
				next.Seeded = append(next.Seeded, agent.Name+"/"+file.Path)
			}
		}
	}
	slices.Sort(next.Seeded)
	next.Seeded = slices.Compact(next.Seeded)
	return next
}

// without is a copy of the record that knows nothing of these agents.
func (s State) without(agents []string) *Record {
	record := *cmp.Or(s.Record, &Record{Version: recordVersion, Release: &release.Release{}})
	named := func(a release.Agent) bool { return slices.Contains(agents, a.Name) }
	record.Release = new(*record.Release)
	record.Release.Agents = slices.DeleteFunc(slices.Clone(record.Release.Agents), named)
	record.Departed = slices.DeleteFunc(slices.Clone(record.Departed), named)
	record.Seeded = slices.DeleteFunc(slices.Clone(record.Seeded), func(seed string) bool {
		agent, _, _ := strings.Cut(seed, "/")
		return slices.Contains(agents, agent)
	})
	return &record
}

func (s *Session) writeRecord(ctx context.Context, record *Record, stored map[string][]byte) error {
	var files archive
	for _, data := range stored {
		files.add(volumeDir+"/files/"+hash(string(data)), string(data))
	}
	files.add(volumeDir+"/record/record.new", string(must(json.Marshal(record)))+"\n")
	files.add(volumeDir+"/record/record.whole", "")
	_, err := s.run(ctx, step{script: "record", input: files.bytes(), limit: longStep})
	return err
}

// Equals reports whether the record is of the payload's release. The config is not compared, as a volume does not keep it.
func (r *Record) Equals(p *Payload) bool { return sameJSON(r.Release, p.Sealed) }

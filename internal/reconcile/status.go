package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// State sums up a host.
type State string

// The states.
const (
	StateCurrent     State = "current"     // it holds the wanted release, on the wanted machine
	StateOutdated    State = "outdated"    // an apply would change it
	StateMissing     State = "missing"     // it is wanted and has no machine
	StateUnwanted    State = "unwanted"    // an apply would retire it
	StateRetired     State = "retired"     // only its volume is left
	StateMoved       State = "moved"       // only its volume is left, and newer memory of its agents is elsewhere
	StateUnreachable State = "unreachable" // it has a machine that could not be read
)

// Status is the live fleet, sorted by host.
type Status struct {
	Hosts []HostStatus `json:"hosts"`
}

// HostStatus is one host as it is now. It holds addresses and names that agents chose, so it is not for a public repo.
type HostStatus struct {
	Host     string         `json:"host"`
	Provider string         `json:"provider"`
	State    State          `json:"state"`
	Agents   []string       `json:"agents"` // those that it runs; if that is unknown, those wanted, or else those on its volume
	Machine  *MachineStatus `json:"machine,omitempty"`
	Volume   *VolumeStatus  `json:"volume,omitempty"`
	// Commit is the one that last changed the host. Later commits with an equal release leave it.
	Commit      string       `json:"commit,omitempty"`
	WorkingTree bool         `json:"workingTree,omitempty"`
	Healthy     bool         `json:"healthy"` // the gateway answers, from the config that is on the host
	Edited      []EditedFile `json:"editedFiles,omitempty"`
	Saved       []SavedEdit  `json:"savedEdits,omitempty"` // by earlier applies
	Problem     string       `json:"problem,omitempty"`    // why it is unreachable or not healthy

	repairable bool
}

// MachineStatus is a host's machine.
type MachineStatus struct {
	ID      string `json:"id"`
	Region  string `json:"region"`
	Type    string `json:"type"`
	Address string `json:"address"`
	Running bool   `json:"running"`
	Private bool   `json:"private,omitempty"` // only the tailnet reaches it
}

// VolumeStatus is a host's volume.
type VolumeStatus struct {
	Name   string   `json:"name"`
	ID     string   `json:"id"`
	Region string   `json:"region"`
	SizeGB int      `json:"sizeGB"`
	Agents []string `json:"agents"` // whose memory it holds
}

// EditedFile is one of git's files that an agent has changed or deleted.
type EditedFile struct {
	Agent string `json:"agent"`
	Path  string `json:"path"`
}

// Status reads the live fleet and changes nothing. A secret with no value here counts as unchanged.
func (r *Reconciler) Status(ctx context.Context, set *release.Set) (Status, error) {
	secrets, err := r.resolve(set)
	if err != nil {
		return Status{}, err
	}
	v, err := r.observe(ctx, secrets.set)
	if err != nil {
		return Status{}, err
	}
	hosts := each(v.sites, func(s *site) HostStatus {
		status := cloudStatus(v, s)
		status.repairable = v.isHome(s) && (s.machine == nil || !s.machine.Running || s.machine.BootNonce != "")
		if s.machine == nil && s.unread == nil {
			return status
		}
		err := r.look(ctx, s, func(session *host.Session, state host.State) error {
			if current, err := r.isCurrent(ctx, s, session, state); err != nil {
				return err
			} else if current {
				status.State = StateCurrent
			}
			err := r.inspect(ctx, session, state, &status)
			status.repairable = v.isHome(s) && !status.Healthy && !state.Pending
			return err
		})
		if err != nil {
			status.State, status.Problem = StateUnreachable, err.Error()
		}
		status.Problem = secrets.redactor.Redact(status.Problem)
		return status
	})
	return Status{Hosts: hosts}, ctx.Err()
}

func cloudStatus(view *view, s *site) HostStatus {
	status := HostStatus{Host: s.name, Provider: s.at.provider, Agents: s.agents()}
	switch {
	case s.machine == nil && s.want == nil && len(view.owned(s)) == 0:
		status.State = StateMoved
	case s.machine == nil && s.want == nil:
		status.State = StateRetired
	case s.machine == nil:
		status.State = StateMissing
	case s.want == nil:
		status.State = StateUnwanted
	default:
		status.State = StateOutdated
	}
	if m := s.machine; m != nil {
		status.Machine = &MachineStatus{ID: m.ID, Region: m.Region, Type: m.Type, Address: m.Address, Running: m.Running, Private: m.Private}
	}
	if v := s.volume; v != nil {
		status.Volume = &VolumeStatus{Name: v.Name(), ID: v.ID, Region: v.Region, SizeGB: v.SizeGB, Agents: v.Agents.Names()}
	}
	return status
}

func (r *Reconciler) isCurrent(ctx context.Context, s *site, session *host.Session, state host.State) (bool, error) {
	if s.want == nil || !state.Installed() || state.Pending || state.SchedulesDue || liveMachine(s, state) != s.want.Machine {
		return false, nil
	}
	sealed := host.Seal(s.want, r.Keys)
	sealed.Secrets = slices.Clone(sealed.Secrets)
	held := state.Record.Release.Secrets
	for i, wanted := range sealed.Secrets {
		if wanted.Stamp == "" && !wanted.Optional && i < len(held) {
			sealed.Secrets[i].Stamp = held[i].Stamp
		}
	}
	return session.Holds(ctx, state, sealed, s.want.Config)
}

func (r *Reconciler) inspect(ctx context.Context, session *host.Session, state host.State, status *HostStatus) error {
	if !state.Installed() {
		status.Problem = "the machine has no release"
		return nil
	}
	record := state.Record
	status.Agents, status.Commit, status.WorkingTree = agentNames(record.Release), record.Commit, record.WorkingTree
	if err := r.checkGateway(ctx, session, status.Host); err != nil {
		status.Problem = err.Error()
	} else {
		status.Healthy = true
	}
	if state.Pending {
		// The workspaces are partly the next release's, which would show as edits.
		status.Problem = "a release is being switched in or taken back"
		return nil
	}
	edited, saved, err := session.Edits(ctx, record)
	if err != nil {
		status.Problem = fmt.Sprint("the workspaces could not be read: ", err)
	}
	for _, edit := range edited {
		status.Edited = append(status.Edited, EditedFile{Agent: edit.Agent, Path: edit.Path})
	}
	status.Saved = savedEdits(saved)
	return ctx.Err()
}

func (r *Reconciler) checkGateway(ctx context.Context, session *host.Session, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	client, err := gateway.Connect(ctx, session.DialGateway, r.Keys.GatewayToken(name))
	if err != nil {
		return err
	}
	defer client.Close()
	config, err := client.Config(ctx)
	if err == nil && !config.Live() {
		err = errors.New("the gateway does not serve the config that is on the host")
	}
	return err
}

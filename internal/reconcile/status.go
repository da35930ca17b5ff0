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

// Fault says why agents that were deployed do not run. It holds no address and nothing that an agent wrote.
type Fault string

// The faults.
const (
	MachineGone Fault = "its machine is gone"
	MachineOff  Fault = "its machine is off"
	OutOfReach  Fault = "its machine cannot be reached or read"
	NoRelease   Fault = "its machine has no release"
	GatewayDown Fault = "its gateway does not answer"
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
	Fault       Fault        `json:"fault,omitempty"`

	remedy remedy
}

// MachineStatus is a host's machine.
type MachineStatus struct {
	ID      string `json:"id"`
	Region  string `json:"region,omitempty"`
	Type    string `json:"type,omitempty"`
	Address string `json:"address,omitempty"`
	Running bool   `json:"running"`
	Private bool   `json:"private,omitempty"` // only the tailnet reaches it
}

// VolumeStatus is a host's volume.
type VolumeStatus struct {
	Name   string   `json:"name"`
	ID     string   `json:"id"`
	Region string   `json:"region,omitempty"`
	SizeGB int      `json:"sizeGB,omitempty"`
	Agents []string `json:"agents"` // whose memory it holds
}

// EditedFile is one of git's files that an agent has changed or deleted.
type EditedFile struct {
	Agent string `json:"agent"`
	Path  string `json:"path"`
}

// Status reads the live fleet and changes nothing. A secret with no value here counts as unchanged.
func (r *Reconciler) Status(ctx context.Context, set *release.Set) (Status, error) {
	a, err := r.visit(ctx, set, Run{})
	if err != nil {
		return Status{}, err
	}
	return a.status(ctx), ctx.Err()
}

// status has a host for each of the view's sites, in their order.
func (a *apply) status(ctx context.Context) Status {
	return Status{Hosts: each(a.view.sites, func(s *site) HostStatus {
		status := cloudStatus(a.view, s)
		ail := func(fault Fault, remedy remedy, safe bool) {
			if status.Fault = fault; safe {
				status.remedy = remedy
			}
		}
		home := a.view.isHome(s)
		if s.machine == nil && s.unread == nil {
			if home {
				ail(MachineGone, rebuild, true)
			}
			return status
		}
		err := a.look(ctx, s, func(session *host.Session, state host.State) error {
			if current, err := a.isCurrent(ctx, s, session, state); err != nil {
				return err
			} else if current {
				status.State = StateCurrent
			}
			err := a.inspect(ctx, session, state, &status)
			switch {
			case status.Healthy || state.Mounted && state.Record == nil: // a first release is an apply's to bring
			case state.Installed():
				ail(GatewayDown, start, !state.Pending && !s.destroyed() && a.view.holdsNewest(s, state.Agents()))
			case s.want != nil:
				ail(NoRelease, rebuild, home)
			}
			return err
		})
		if err != nil {
			status.State, status.Problem = StateUnreachable, err.Error()
			if status.Fault, status.remedy = OutOfReach, noRemedy; s.machine != nil && !s.machine.Running {
				ail(MachineOff, start, home)
			}
		}
		status.Problem = a.redactor.Redact(status.Problem)
		return status
	})}
}

func cloudStatus(view *view, s *site) HostStatus {
	status := HostStatus{Host: s.name, Provider: s.at.provider, Agents: s.agents()}
	switch {
	case s.machine == nil && s.want == nil && len(view.owned(s)) == 0:
		status.State = StateMoved
	case s.machine == nil && (s.want == nil || s.destroyed()):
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
	client, err := gateway.Connect(ctx, session.DialGateway, r.Keys.GatewayTokens(name)...)
	if err != nil {
		return err
	}
	defer client.Close()
	config, err := client.Config(ctx)
	if err == nil && !config.Live() {
		err = errors.New("the gateway does not serve the config that is on the host")
	}
	if err == nil && isWedged(ctx, session, client) {
		err = fmt.Errorf("the gateway fails its turns with %q, and needs a restart", gateway.Wedged)
	}
	return err
}

// isWedged takes no failure from before the gateway's start for one, and a call that fails proves nothing.
func isWedged(ctx context.Context, session *host.Session, client *gateway.Client) bool {
	seen, err := client.WedgedAt(ctx)
	if err != nil || seen.IsZero() {
		return false
	}
	unit, err := session.Unit(ctx)
	return err == nil && time.Since(seen) < unit.Age
}

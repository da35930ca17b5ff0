// Package owned is what the providers ssh and local share: hosts in places that the user already has, which hold their
// own labels. A volume is a folder there, and a host has a machine for as long as its labels call it active.
package owned

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/fan"
	"github.com/clawup/clawup/internal/host"
)

const placesAtOnce = 64

// Place is where one host can be.
type Place struct {
	Host    string
	Name    string // for errors, such as "the machine at 192.0.2.1:22"
	Address string
	Folder  string // the volume's ID
	Port    int    // the gateway's
	Arch    string // as Node names it

	// Connect returns ErrAbsent if the place must be made first, and create is not set.
	Connect func(ctx context.Context, create bool) (host.Link, error)
	// Check, which may be nil, can refuse the place before it is claimed or becomes active.
	Check func(ctx context.Context, link host.Link) error
	// Rekey, which may be nil, takes the fleet's former deploy keys off the place.
	Rekey func(ctx context.Context) (changed bool, err error)
}

// ErrAbsent means that a place has not been made yet.
var ErrAbsent = errors.New("it does not exist")

// Places are all that a provider has.
type Places interface {
	// All lists those that may hold a host of the fleet.
	All(fleet string) ([]Place, error)
	Of(owner cloud.Owner) (Place, error)
}

// Provider is a cloud.Provider and a reconcile.Opener. It is safe for concurrent use.
type Provider struct {
	places Places
	idle   idleLinks
}

// New returns the provider of these places.
func New(places Places) *Provider { return &Provider{places: places} }

// Observe asks every place for its labels.
func (p *Provider) Observe(ctx context.Context, fleet string) (cloud.Inventory, error) {
	var inventory cloud.Inventory
	if fleet == "" {
		return inventory, errors.New("the fleet has no id")
	}
	places, err := p.places.All(fleet)
	if err != nil {
		return inventory, err
	}
	type reading struct {
		labels labels
		fault  error
	}
	readings := fan.Out(places, placesAtOnce, func(at Place) (r reading) {
		r.fault = p.withLabels(ctx, at, false, func(_ host.Link, _ string, l labels) error {
			if l.Fleet != fleet {
				return nil
			}
			r.labels = l
			return l.refuse(cloud.Owner{Fleet: fleet, Stack: l.Stack, Host: at.Host})
		})
		return r
	})
	for i, at := range places {
		switch l, fault := readings[i].labels, readings[i].fault; {
		case fault != nil:
			if inventory.Unread == nil {
				inventory.Unread = map[string]error{}
			}
			inventory.Unread[at.Host] = fault
		case !l.none():
			inventory.Volumes = append(inventory.Volumes, l.volume(at))
			if l.Machine != "" {
				inventory.Machines = append(inventory.Machines, l.machine(at))
			}
		}
	}
	return inventory, ctx.Err()
}

// withLabels hands use the place's labels, as text and parsed. An absent place has none, and no link.
func (p *Provider) withLabels(ctx context.Context, at Place, create bool, use func(host.Link, string, labels) error) error {
	var text string
	link, err := p.idle.borrow(ctx, at, create, func(link host.Link) (err error) {
		text, err = host.ReadLabels(ctx, link)
		return err
	})
	if err == nil {
		defer p.idle.keep(at, link)
	} else if errors.Is(err, ErrAbsent) {
		err = nil
	}
	var l labels
	if err == nil {
		l, err = parseLabels(text)
	}
	if err == nil {
		err = use(link, text, l)
	}
	if step, ok := errors.AsType[*host.StepError](err); ok && step.Reason != "" {
		err = errors.New(step.Reason)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", at.Name, err)
	}
	return nil
}

// Open starts a session on the host's place.
func (p *Provider) Open(ctx context.Context, m cloud.Machine, intent host.Intent) (session *host.Session, err error) {
	at, err := p.places.Of(m.Owner)
	if err != nil {
		return nil, err
	}
	_, err = p.idle.borrow(ctx, at, false, func(link host.Link) (err error) {
		session, err = host.Start(ctx, link, intent)
		return err
	})
	return session, err
}

// Rekey goes to every place that is entered with a key, whatever its labels say.
func (p *Provider) Rekey(ctx context.Context, fleet string, done func(host string, changed bool, err error)) {
	places, _ := p.places.All(fleet) // Observe has reported that
	var telling sync.Mutex
	var group errgroup.Group
	group.SetLimit(placesAtOnce)
	for _, at := range places {
		if at.Rekey != nil {
			group.Go(func() error {
				changed, err := at.Rekey(ctx)
				telling.Lock()
				defer telling.Unlock()
				done(at.Host, changed, err)
				return nil
			})
		}
	}
	_ = group.Wait()
}

// Strangers finds none: a place that is not clawup's is refused when it is claimed.
func (*Provider) Strangers(context.Context, string) ([]cloud.Stranger, error) { return nil, nil }

// CheckStock succeeds, since nothing is bought.
func (*Provider) CheckStock(context.Context, string, string) error { return nil }

// ForgetBootKey succeeds, since there is no boot key.
func (*Provider) ForgetBootKey(context.Context, cloud.Machine) error { return nil }

// SetPrivate fails to close a machine, whose ports are the user's.
func (*Provider) SetPrivate(_ context.Context, m cloud.Machine, private bool) (cloud.Machine, error) {
	if private {
		return m, errors.New("clawup closes no port of a machine that is your own")
	}
	return m, nil
}

// Resize fails for any type.
func (*Provider) Resize(_ context.Context, m cloud.Machine, machineType string) (cloud.Machine, error) {
	return m, fmt.Errorf("a machine that is your own cannot become a %s", machineType)
}

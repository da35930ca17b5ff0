package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"net"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// Reconciler acts on one fleet. It keeps no state, and is safe for concurrent use.
type Reconciler struct {
	Cloud cloud.Provider
	Keys  secret.Keyring
	// Secrets finds the value of a release.Secret by its Name.
	Secrets func(name string) (value string, ok bool, err error)
	// Dial reaches a host's SSH server. The default honours ALL_PROXY and NO_PROXY.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	Log  *slog.Logger // optional
}

// Apply makes the live fleet equal to set.
func (r *Reconciler) Apply(context.Context, *release.Set, Run) (Report, error) {
	return Report{}, errors.ErrUnsupported
}

// Status reads the live fleet and changes nothing.
func (r *Reconciler) Status(context.Context, *release.Set) (Status, error) {
	return Status{}, errors.ErrUnsupported
}

// Live returns the releases that the hosts hold, and set in a form that compares with them.
func (r *Reconciler) Live(context.Context, *release.Set) (live, wanted *release.Set, err error) {
	return nil, nil, errors.ErrUnsupported
}

package reconcile

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/fan"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

const hostsAtOnce = 64

// Reconciler acts on one fleet. It keeps no state, and is safe for concurrent use.
type Reconciler struct {
	// Clouds has each provider that there are credentials for, by its name in a manifest.
	Clouds map[string]cloud.Provider
	// Network is needed once a fleet uses a private network, and until its last host has left that.
	Network Network
	// Formerly, if set, tells on which providers earlier versions of the manifest had each agent.
	Formerly func(ctx context.Context) (map[string][]string, error)
	Keys     secret.Keyring
	// Secrets finds the value of a release.Secret by its Name.
	Secrets func(name string) (value string, ok bool, err error)
	// Dial reaches a host's SSH server. The default honours ALL_PROXY and NO_PROXY.
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	Log      *slog.Logger // optional
	Patience Patience
}

// Patience is how long an apply waits for things. A zero field has its default.
type Patience struct {
	Boot   time.Duration // for SSH on a machine that was just started: 10 minutes
	Reach  time.Duration // for SSH on any other: 30 seconds
	Lock   time.Duration // for another controller to finish with a host: 30 minutes
	Start  time.Duration // for a gateway to start, which may migrate its state first: 10 minutes
	Reload time.Duration // for a running gateway to answer, or take in a config: 1 minute
	Runs   time.Duration // for agents' runs to finish before their gateway stops: 10 minutes
}

func (p Patience) withDefaults() Patience {
	return Patience{
		Boot:   cmp.Or(p.Boot, 10*time.Minute),
		Reach:  cmp.Or(p.Reach, 30*time.Second),
		Lock:   cmp.Or(p.Lock, 30*time.Minute),
		Start:  cmp.Or(p.Start, 10*time.Minute),
		Reload: cmp.Or(p.Reload, time.Minute),
		Runs:   cmp.Or(p.Runs, 10*time.Minute),
	}
}

func agentNames(r *release.Release) []string {
	names := make([]string, len(r.Agents))
	for i, agent := range r.Agents {
		names[i] = agent.Name
	}
	return names
}

// each calls do for every site, several at a time, and returns the results in order.
func each[S, T any](sites []S, do func(S) T) []T {
	return fan.Out(sites, hostsAtOnce, do)
}

// pause spaces out attempts: closely at first, then by longest. It reports whether to go on.
func pause(ctx context.Context, attempt int, longest time.Duration) bool {
	return nap.For(ctx, nap.Growing(attempt, longest))
}

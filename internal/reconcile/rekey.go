package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Rekey gives each machine the host key, deploy key and gateway token of r.Keys, and proves that the former ones are refused.
// It deploys nothing. Unless it returns an error or a failed host, no machine that this controller can see has a former key.
func (r *Reconciler) Rekey(ctx context.Context, set *release.Set, run Run) (Report, error) {
	run.repair = true
	a, err := r.visit(ctx, set, run)
	if err != nil {
		return Report{}, err
	}
	a.work = "a rotation of the key"
	hosts := map[string]*hostApply{}
	add := func(s *site) *hostApply {
		h := a.newHost(s)
		h.began, hosts[s.at.provider+" "+s.at.Name()] = time.Now(), h
		return h
	}
	for _, s := range a.view.sites {
		if s.machine != nil || s.unread != nil {
			add(s)
		}
	}
	// The user's own machines have the deploy key also while they are retired, or not yet in use.
	for provider, c := range r.Clouds {
		if own, ok := c.(Rekeyer); ok {
			own.Rekey(ctx, set.FleetID, func(name string, changed bool, err error) {
				at := place{provider: provider}
				at.Stack, at.Host = set.Stack, name
				h := hosts[provider+" "+at.Name()]
				if h == nil {
					h = add(&site{at: at, name: name})
					h.report.Host = name
				}
				if changed {
					h.changed()
				}
				if err != nil {
					h.err = &failure{"the machine did not get the new deploy key", "Mend that, or remove its entry if it is gone for good. Then run the command again.", err}
				}
			})
		}
	}
	report := Report{}.FollowedBy(each(slices.Collect(maps.Values(hosts)), func(h *hostApply) HostReport {
		if h.machine != nil || h.unread != nil {
			h.do(ctx, h.reachAsItIs, h.rekeyLogin, h.rekeyGateway)
		}
		h.finish()
		return h.report
	}))
	return report, errors.Join(ctx.Err(), a.view.blindSpots())
}

func (h *hostApply) reachAsItIs(ctx context.Context) error {
	switch {
	case h.unread != nil:
		return unreachable(h.unread)
	case !h.machine.Running:
		return &failure{what: "the machine is off", next: "Start it with `clawup drift --repair`, or delete it at the provider. Then run the command again."}
	}
	if err := h.connect(ctx); err != nil || !h.state.Pending {
		return err
	}
	return h.prepare(ctx) // or the rollback would bring the old token back
}

func (h *hostApply) rekeyLogin(ctx context.Context) error {
	if _, ownWay := h.cloud.(Opener); ownWay {
		return nil
	}
	h.step("changing the SSH keys")
	// sshd takes a moment to show a new host key, and does not listen while it reloads.
	for attempt, deadline := 0, time.Now().Add(h.patience.Reach); ; attempt++ {
		changed, err := h.target(h.site, h.machine.Private).Rekey(ctx, h.Keys.FormerDeployKeys())
		if changed {
			h.changed()
		}
		if err == nil {
			return nil
		}
		if _, final := errors.AsType[*host.StepError](err); final || time.Now().After(deadline) || !pause(ctx, attempt, time.Second) {
			return hostFailure("changing the SSH keys", err)
		}
	}
}

func (h *hostApply) rekeyGateway(ctx context.Context) error {
	if !h.state.Installed() {
		return nil
	}
	const activity = "changing the gateway's token"
	h.step(activity)
	tokens := h.Keys.GatewayTokens(h.name)
	changed, err := h.session.SetToken(ctx, tokens)
	if err != nil {
		return hostFailure(activity, err)
	} else if changed {
		h.changed()
	}
	if unit, err := h.session.Unit(ctx); err != nil {
		return hostFailure(activity, err)
	} else if !unit.Running {
		return nil // it reads the new token when it starts
	}
	gw := h.watchGateway()
	defer gw.close()
	err = gw.call(ctx, func(ctx context.Context, client *gateway.Client) error {
		_, err := client.ReloadSecrets(ctx)
		return err
	})
	if err == nil {
		// A gateway has one token, so the old one is refused if the new one is taken.
		gw.restarting()
		gw.tokens = tokens[:1]
		err = gw.awaitLive(ctx, gateway.Config{})
	}
	if err != nil {
		f := hostFailure(activity, err)
		f.next = "Restart its gateway, which then reads the new token, and run the command again."
		return f
	}
	return nil
}

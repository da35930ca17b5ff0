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

// watch follows one host's gateway through a switch. It connects only once a call needs that.
type watch struct {
	session  *host.Session
	tokens   []string
	patience Patience

	client *gateway.Client
	before gateway.Config // ahead of the switch; zero across a restart
	last   gateway.Config
}

func (h *hostApply) watchGateway() *watch {
	return &watch{session: h.session, tokens: h.Keys.GatewayTokens(h.name), patience: h.patience}
}

func (w *watch) close() {
	if w.client != nil {
		w.client.Close()
		w.client = nil
	}
}

func (w *watch) restarting() {
	w.close()
	w.before, w.last = gateway.Config{}, gateway.Config{}
}

// up reports whether the gateway serves, and waits for one that is starting.
func (w *watch) up(ctx context.Context, willCall bool) bool {
	// Readiness is the cheapest sign of life. It can also fail for a plugin that is down, so that proves nothing.
	if !willCall {
		quick, cancel := context.WithTimeout(ctx, w.patience.Reload)
		defer cancel()
		if gateway.Ready(quick, w.session.DialGateway) == nil {
			return true
		}
	}
	err := w.awaitLive(ctx, gateway.Config{})
	w.before = w.last
	return err == nil
}

// prove waits until the gateway serves what the switch put in place.
func (w *watch) prove(ctx context.Context, change host.Change, want *release.Release) error {
	if change.Restart || change.Config {
		if err := w.awaitLive(ctx, w.before); err != nil {
			return err
		}
	}
	switch {
	case change.Restart:
		return w.call(ctx, func(ctx context.Context, client *gateway.Client) error {
			health, err := client.Health(ctx)
			for _, agent := range agentNames(want) {
				if err == nil && !slices.ContainsFunc(health.Agents, func(a gateway.AgentHealth) bool { return a.ID == agent }) {
					return &failure{what: "the gateway started without the agent " + agent, next: nextFix}
				}
			}
			for _, p := range slices.Concat(health.Plugins.Errors, health.Plugins.Unavailable) {
				if slices.ContainsFunc(want.Tools.Plugins, func(wanted release.Plugin) bool { return wanted.ID == p.ID }) {
					return w.withLog(ctx, "the gateway could not load the plugin "+p.ID, errors.New(p.Error))
				}
			}
			return err
		})
	case change.Secrets:
		return w.call(ctx, func(ctx context.Context, client *gateway.Client) error {
			_, err := client.ReloadSecrets(ctx)
			if err != nil && !gateway.Retryable(err) {
				return &failure{"the gateway did not take the new secrets", nextFix, err}
			}
			return err
		})
	}
	return nil
}

// proveBack waits until the gateway serves what a rollback put back.
func (w *watch) proveBack(ctx context.Context, restarted bool) error {
	if restarted {
		w.restarting()
	}
	if w.last.FileHash == w.before.FileHash { // it never saw another file
		return w.awaitLive(ctx, gateway.Config{})
	}
	return w.awaitLive(ctx, w.last)
}

// awaitLive waits until the gateway serves a config file other than before.
func (w *watch) awaitLive(ctx context.Context, before gateway.Config) error {
	return w.call(ctx, func(ctx context.Context, client *gateway.Client) (err error) {
		w.last, err = client.WaitLive(ctx, before)
		if _, rejected := errors.AsType[*gateway.ConfigError](err); rejected {
			return &failure{"the gateway rejected the config", nextFix, err}
		}
		if errors.Is(err, context.DeadlineExceeded) {
			what := fmt.Sprintf("the gateway still answered from the old config after %s", w.patience.Reload)
			return w.withLog(context.WithoutCancel(ctx), what, err)
		}
		return err
	})
}

// call runs do, and again on a new connection if the gateway went away, as it does to take in some settings.
// It waits for a gateway that is starting, and fails at once for one that has exited.
func (w *watch) call(ctx context.Context, do func(context.Context, *gateway.Client) error) error {
	began := time.Now()
	for attempt := 0; ; attempt++ {
		err := w.try(ctx, do)
		if _, final := errors.AsType[*failure](err); err == nil || final || !gateway.Retryable(err) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		w.close()
		unit, unitErr := w.session.Unit(ctx)
		switch waited := time.Since(began); {
		case unitErr != nil:
			return unitErr
		case !unit.Running:
			return w.withLog(ctx, fmt.Sprintf("the gateway exited with status %d", unit.ExitStatus), err)
		case waited > w.patience.Start || waited > w.patience.Reload && unit.Age > w.patience.Start:
			return w.withLog(ctx, fmt.Sprintf("the gateway did not answer within %s", waited.Round(time.Second)), err)
		case !pause(ctx, attempt, 500*time.Millisecond):
			return ctx.Err()
		}
	}
}

func (w *watch) try(ctx context.Context, do func(context.Context, *gateway.Client) error) (err error) {
	if w.client == nil {
		login, cancel := context.WithTimeout(ctx, w.patience.Reload)
		defer cancel()
		if w.client, err = gateway.Connect(login, w.session.DialGateway, w.tokens...); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, w.patience.Reload)
	defer cancel()
	return do(ctx, w.client)
}

func (w *watch) withLog(ctx context.Context, what string, err error) error {
	return &failure{
		what:  what,
		next:  "Its last lines are in the detail, and all in `journalctl -u clawup-gateway` on the host. " + nextFix,
		cause: fmt.Errorf("%w\n%s", err, w.session.Log(ctx)),
	}
}

package reconcile

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/host"
)

// connect leaves the apply with a locked session and the host's state, or with no session if a resize is to follow.
func (h *hostApply) connect(ctx context.Context) error {
	nonce := h.machine.BootNonce
	if h.booting = h.booting || nonce != ""; h.booting && h.machine.Type != "" {
		h.step("waiting for the machine to boot")
	}
	if nonce != "" {
		var boot []ed25519.PrivateKey
		for _, keys := range h.Keys.Trusted() {
			boot = append(boot, keys.BootKey(h.name, nonce))
		}
		err := h.persist(ctx, func() error { return h.target(h.site, false).ReplaceBootKey(ctx, boot...) })
		if err != nil {
			return unreachable(err)
		}
	}
	if err := h.enter(ctx); err != nil {
		if outOfReach(ctx, err) && !errors.Is(err, host.ErrWrongKey) && !h.retyped && !h.run.repair && h.outgoing == nil && h.machine.Type != h.wantedMachine().Type {
			h.disconnect()
			return nil
		}
		return err
	}
	if nonce != "" {
		// The session proves the lasting key, so the boot key is never accepted again.
		if err := h.cloud.ForgetBootKey(ctx, *h.machine); err != nil {
			return cloudFailure("labelling the machine", err)
		}
		h.machine = new(*h.machine)
		h.machine.BootNonce = ""
	}
	return h.probe(ctx)
}

// errOutOfReach marks a host that could not be entered, which a retirement or a resize can do without.
var errOutOfReach = errors.New("out of reach")

func unreachable(err error) error {
	if _, explained := errors.AsType[*failure](err); explained {
		return err
	}
	f := hostFailure("reaching the host over SSH", fmt.Errorf("%w: %w", errOutOfReach, err))
	if !errors.Is(err, context.Canceled) && !errors.Is(err, host.ErrWrongKey) {
		f.next = "Check at the provider that the machine runs, and that the controller may reach its port 22. Then apply again. " +
			"A machine that stays out of reach can be deleted there: the next apply makes a new one on the same volume."
	}
	return f
}

func outOfReach(ctx context.Context, err error) bool {
	return errors.Is(err, errOutOfReach) && ctx.Err() == nil
}

// enter logs in and takes the host's lock.
func (h *hostApply) enter(ctx context.Context) error {
	work := cmp.Or(h.work, "an apply of "+releaseName(h.run.Commit, h.run.WorkingTree))
	who := fmt.Sprintf("%s that began at %s", work, time.Now().UTC().Format(time.RFC3339))
	var locked bool
	var holder string
	err := h.persist(ctx, func() (err error) {
		h.disconnect()
		if h.session, err = h.open(ctx, h.site, host.Act); err == nil {
			locked, holder, err = h.session.Lock(ctx, who, 0)
		}
		return err
	})
	if err != nil {
		return unreachable(err)
	}
	if locked {
		return nil
	}
	h.waited = true
	h.step("waiting for %s", holder)
	if locked, holder, err = h.session.Lock(ctx, who, h.patience.Lock); err != nil {
		h.stale.Store(true) // the other controller may have resized or deleted the machine
		return hostFailure("waiting for the host's lock", err)
	}
	if !locked {
		return &failure{what: "the host is still locked by " + holder, next: "Wait for that apply to end, or end it, and apply again."}
	}
	// The other controller may have deployed a later commit.
	return h.confirmTip(ctx)
}

// persist repeats a login. A booting machine may show a key of its image's until cloud-init has set the right one.
func (h *hostApply) persist(ctx context.Context, login func() error) error {
	deadline := time.Now().Add(h.patience.Reach)
	if h.booting {
		deadline = time.Now().Add(h.patience.Boot)
	}
	for attempt := 0; ; attempt++ {
		err := login()
		if err == nil || !h.booting && errors.Is(err, host.ErrWrongKey) || time.Now().After(deadline) {
			return err
		}
		if !pause(ctx, attempt, 2*time.Second) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// tidy does what must be done also after an interruption, on a new session if the old one is lost.
// It does nothing if another controller holds the host.
func (h *hostApply) tidy(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.patience.Reload)
	defer cancel()
	if h.session != nil {
		if err := do(ctx); !errors.Is(err, host.ErrLost) {
			return err
		}
		h.disconnect()
	}
	session, err := h.open(ctx, h.site, host.Act)
	if err != nil {
		return err
	}
	h.session = session
	// The lost session needs a moment to end. No other controller gets through a move in that time.
	if locked, holder, err := session.Lock(ctx, "the end of an apply that failed", 5*time.Second); err != nil || !locked {
		h.disconnect()
		return errors.Join(err, errors.New("the host is locked by "+holder))
	}
	return do(ctx)
}

func (h *hostApply) disconnect() {
	if h.session != nil {
		h.session.Close()
		h.session = nil
	}
}

func (h *hostApply) probe(ctx context.Context) (err error) {
	if h.state, err = h.session.Probe(ctx); err != nil {
		return hostFailure("reading the host", err)
	}
	if h.state.Installed() {
		h.running = h.previous() + ", as this apply found it."
	} else if h.state.Mounted {
		h.running = runsNoRelease
	}
	return nil
}

// prepare sets the machine up, and settles a switch that a dead controller left.
func (h *hostApply) prepare(ctx context.Context) error {
	if volume := (host.Volume{Device: h.volume.Device, SizeGB: h.volume.SizeGB}); !h.state.SetUp(volume) {
		h.step("setting up the machine")
		h.changed()
		if err := h.session.Setup(ctx, volume); err != nil {
			return hostFailure("setting up the machine", err)
		}
		if err := h.probe(ctx); err != nil {
			return err
		}
	}
	if !h.state.Pending {
		return nil
	}
	h.step("settling a release that an earlier apply left half done")
	h.changed()
	edits, err := h.session.Settle(ctx)
	h.addEdits(edits)
	if err != nil {
		h.running = "Unknown: an earlier release is half taken back."
		return hostFailure("taking back an earlier release", err)
	}
	return h.probe(ctx)
}

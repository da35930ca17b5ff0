package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/gateway"
)

const (
	// How long past a turn's deadline the gateway has to end it, and how long it has to resume one after a crash.
	grace = time.Minute
	// How long one short call to the gateway may take.
	callLimit = 2 * time.Minute
)

// How the gateway tells of a turn that it ended at its deadline.
var timedOut = regexp.MustCompile(`status timeout|timed out`)

// intent is stored before a turn is sent. Whoever finds it asks the gateway what became of the turn, and does not just send it.
type intent struct {
	Key      string    `json:"key"`
	Deadline time.Time `json:"deadline"`
}

type turn struct {
	intent
	name, message string
	least         time.Duration // that it gets, however late it is sent

	stage     gateway.Stage
	reply     gateway.Reply
	idleSince time.Time // while the gateway means to resume it
}

func (t *turn) extend() {
	if floor := time.Now().Add(t.least); t.Deadline.Before(floor) {
		t.Deadline = floor
	}
}

func sessionOf(agent, subject string) gateway.Session {
	return gateway.Session{Agent: agent, Name: "clawup:" + subject}
}

func (r *Run) session() gateway.Session { return sessionOf(r.agent, r.record.Subject) }

// take sees one turn to its end, from wherever it stands.
func (r *Run) take(ctx context.Context, t *turn) (o outcome, err error) {
	sent, err := r.recorded(t.name+".sent", &t.intent)
	if err != nil {
		return o, err
	}
	if ended, err := r.recorded(t.name+".ended", &o); ended || err != nil {
		return o, err
	}
	t.stage, t.reply, t.idleSince = gateway.Busy, gateway.Reply{}, time.Time{}
	if !sent {
		if err := r.admitTurn(ctx); err != nil {
			return o, err
		}
		key := "clawup-" + rand.Text()
		t.Key = key
		t.extend()
		if err := keep(ctx, r, t.name+".sent", &t.intent, time.Until(t.Deadline)+grace); err != nil {
			return o, err
		}
		if t.Key == key {
			t.stage = gateway.Unsent
		}
	}
	err = r.call(ctx, cmp.Or(r.runner.Reconciler.Patience.Start, 10*time.Minute), r.renew(ctx), func(c *gateway.Client) (err error) {
		if err = r.follow(ctx, c, t); err == nil {
			o, err = r.conclude(ctx, c, t)
		}
		return err
	})
	if err != nil {
		return o, err
	}
	if err := keep(ctx, r, t.name+".tokens", &cost{Tokens: t.reply.Usage, At: time.Now().UTC()}, grace); err != nil {
		return o, err
	}
	return o, keep(ctx, r, t.name+".ended", &o, 0)
}

// follow returns once the turn has ended, was cut short for good, or is past its deadline.
func (r *Run) follow(ctx context.Context, c *gateway.Client, t *turn) error {
	var failure string // as the gateway replied, which is more than its history may show
	for attempt := 0; ; attempt++ {
		if t.stage == gateway.Unsent {
			t.stage = gateway.Busy
			reply, err := r.send(ctx, c, t)
			if err != nil {
				return err
			} else if reply != nil && reply.Failure == "" {
				t.stage, t.reply = gateway.Ended, *reply
				return nil
			} else if reply != nil {
				failure = reply.Failure
			}
		}
		// After a failure too, for its tokens, and in case it was a restart's.
		short, cancel := context.WithTimeout(ctx, callLimit)
		stage, reply, err := c.Recall(short, r.session(), t.Key)
		cancel()
		if err != nil && (failure == "" || gateway.Retryable(err) || ctx.Err() != nil) {
			return err
		} else if err != nil {
			stage = gateway.Ended // a gateway that has failed the turn may fail this too
		}
		if t.stage, t.reply = stage, reply; stage != gateway.Resuming || t.idleSince.IsZero() {
			t.idleSince = time.Now()
		}
		switch {
		case failure != "" && stage != gateway.Busy && stage != gateway.Resuming && reply.Text == "":
			t.stage, t.reply.Failure = gateway.Ended, failure
			return nil
		case stage == gateway.Ended || stage == gateway.Interrupted:
			return nil
		case time.Since(t.idleSince) > grace:
			t.stage, t.reply.Failure = gateway.Interrupted, failure
			return nil
		case stage != gateway.Unsent && time.Since(t.Deadline) > grace:
			return nil
		}
		if err := cmp.Or(pause(ctx, attempt), r.do(ctx, r.renew(ctx))); err != nil {
			return err
		}
	}
}

// send returns no reply if that went to another controller, or is overdue.
func (r *Run) send(ctx context.Context, c *gateway.Client, t *turn) (*gateway.Reply, error) {
	t.extend()
	waiting, cancel := context.WithDeadline(ctx, t.Deadline.Add(grace))
	defer cancel()
	reply, err := c.Send(waiting, gateway.Turn{Session: r.session(), Key: t.Key, Message: t.message, Timeout: time.Until(t.Deadline)}, func() {
		// A cancellation that came just before the turn found nothing to abort.
		if errors.Is(r.do(ctx, r.renew(ctx)), ErrCancelled) {
			_ = c.AbortTurn(waiting, r.session(), t.Key) // the turn's deadline holds in any case
		}
	})
	if refusal, ok := errors.AsType[*gateway.Error](err); ok &&
		(refusal.Code == gateway.CodeUnavailable && !refusal.Retryable || strings.Contains(refusal.Message, gateway.Wedged)) {
		return &gateway.Reply{Failure: refusal.Message}, nil
	} else if errors.Is(err, gateway.ErrInFlight) || waiting.Err() != nil && ctx.Err() == nil {
		return nil, nil
	}
	return &reply, err
}

// conclude reads the turn's answer, and leaves nothing of it running that could still change the working copy.
func (r *Run) conclude(ctx context.Context, c *gateway.Client, t *turn) (o outcome, err error) {
	// The session of a cancelled run may be another run's by now. A deploy may have brought new secrets.
	if err := cmp.Or(r.do(ctx, r.renew(ctx)), r.learnSecrets(ctx)); err != nil {
		return o, err
	}
	o = outcome{Failure: r.Clean(t.reply.Failure), Interrupted: t.stage == gateway.Interrupted, Boot: c.BootID}
	if t.stage != gateway.Ended || o.Failure != "" {
		o.TimedOut = time.Now().After(t.Deadline) && (!o.Interrupted || o.Failure != "") && (t.stage != gateway.Ended || timedOut.MatchString(o.Failure))
		short, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		if err := c.Abort(short, r.session()); o.Failure == "" || errors.Is(err, gateway.ErrUnreachable) {
			return o, err
		}
		return o, nil // a gateway that has failed the turn may fail this too
	}
	until := t.Deadline
	if o.Result, err = resultIn(t.reply.Text, r.Clean); err != nil {
		o.Problem = r.Clean(err.Error())
	} else if soon := time.Now().Add(cmp.Or(r.runner.BackgroundWait, time.Minute)); soon.Before(until) {
		until = soon // the agent is not waiting for it: it may be a server that never ends
	}
	for attempt := 0; ; attempt++ {
		if running, err := c.Background(ctx, r.session()); err != nil || !running {
			o.Awaited = o.Background && o.Result == nil
			return o, err
		}
		if o.Background = true; time.Now().After(until) {
			return o, c.Abort(ctx, r.session())
		}
		if err := cmp.Or(pause(ctx, attempt), r.do(ctx, r.renew(ctx))); err != nil {
			return o, err
		}
	}
}

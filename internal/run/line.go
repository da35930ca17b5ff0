package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
)

// line is the way to one agent's host and gateway. It connects again when it has to.
type line struct {
	runner *Runner
	agent  string

	stepping sync.Mutex // a session runs one step at a time
	entered  atomic.Pointer[entry]

	dialing sync.Mutex
	client  *gateway.Client
}

type entry struct {
	session *host.Session
	host    string
	machine string
	expiry  *time.Timer // while it is idle
}

// do runs steps on the host, and once more on a new connection if this one is lost or the agent has left.
func (l *line) do(ctx context.Context, steps func(*host.Session) error) (err error) {
	l.stepping.Lock()
	defer l.stepping.Unlock()
	for try := range 2 {
		e := l.entered.Load()
		if e == nil {
			if e, err = l.runner.enter(ctx, l.agent, try == 0); err != nil {
				return err
			}
		}
		l.entered.Store(e)
		if err = steps(e.session); errors.Is(err, host.ErrElsewhere) {
			e.session.Close()
			l.runner.forgetDirectory()
		} else if !errors.Is(err, host.ErrLost) {
			break
		}
		l.entered.Store(nil)
		// The idle sessions lead the same way. To a machine that has vanished, each would use up the time of one more call.
		l.runner.idle.lose(l.agent, e.machine)
		if ctx.Err() != nil {
			break
		}
	}
	if errors.Is(err, host.ErrElsewhere) {
		return blame(ctx, l.agent+" is being moved or deployed", err)
	}
	return blame(ctx, "the host of "+l.agent+" failed", err)
}

// gateway returns the client, which it connects if there is none.
func (l *line) gateway(ctx context.Context) (_ *gateway.Client, err error) {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	if l.client != nil {
		return l.client, nil
	}
	e := l.entered.Load()
	if e == nil {
		return nil, gateway.ErrUnreachable
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	l.client, err = gateway.Connect(ctx, e.session.DialGateway, l.runner.Reconciler.Keys.GatewayTokens(e.host)...)
	return l.client, err
}

func (l *line) hangUp() {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	if l.client != nil {
		l.client.Close()
		l.client = nil
	}
}

// call repeats calls to the gateway while it is down, for as long as patience. Between tries it runs check on the host,
// which also mends a lost connection.
func (l *line) call(ctx context.Context, patience time.Duration, check func(*host.Session) error, calls func(*gateway.Client) error) error {
	var downSince time.Time
	for attempt := 0; ; attempt++ {
		client, err := l.gateway(ctx)
		if err == nil {
			if err = calls(client); errors.Is(err, gateway.ErrUnreachable) {
				downSince = time.Time{} // it was up until now
			}
		}
		if err == nil || ctx.Err() != nil || !gateway.Retryable(err) && !errors.Is(err, context.DeadlineExceeded) {
			return blame(ctx, "the gateway of "+l.agent+" refused a call", err)
		}
		l.hangUp()
		if downSince.IsZero() {
			downSince = time.Now()
		}
		if time.Since(downSince) > patience {
			return blame(ctx, "the gateway of "+l.agent+" does not answer", err)
		}
		if err := errors.Join(pause(ctx, attempt), l.do(ctx, check)); err != nil {
			return blame(ctx, "", err)
		}
	}
}

func (l *line) close() {
	l.hangUp()
	if e := l.entered.Swap(nil); e != nil {
		l.runner.idle.put(l.agent, e)
	}
}

// once runs steps on the agent's host.
func (r *Runner) once(ctx context.Context, agent string, steps func(*host.Session) error) error {
	l := &line{runner: r, agent: agent}
	defer l.close()
	return l.do(ctx, steps)
}

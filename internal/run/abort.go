package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
)

// How long an aborted turn has to come to rest, so that its tokens can be counted.
const settling = 20 * time.Second

// briefly calls the gateway for one who cannot wait for it to start.
func (l *line) briefly(ctx context.Context, calls func(context.Context, *gateway.Client) error) error {
	return l.call(ctx, cmp.Or(l.runner.Reconciler.Patience.Reach, 30*time.Second), func(s *host.Session) error {
		_, err := s.Places(ctx)
		return err
	}, func(c *gateway.Client) error {
		short, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		return calls(short, c)
	})
}

// abortTurns ends the turns that a run has left open, and records their tokens. owner says that no other run has the session.
func (l *line) abortTurns(ctx context.Context, run Info, records host.Records, owner bool) error {
	for name, data := range records {
		if turn, sent := strings.CutSuffix(name, ".sent"); sent && records[turn+".ended"] == nil {
			// A gateway that does not know the agent runs nothing for it.
			if err := l.abort(ctx, run, turn, data, owner); err != nil && !gateway.HasCode(err, gateway.CodeInvalidRequest) {
				return err
			}
		}
	}
	return nil
}

func (l *line) abort(ctx context.Context, run Info, name string, record []byte, owner bool) error {
	var sent intent
	if err := json.Unmarshal(record, &sent); err != nil {
		return err
	}
	session, deadline := sessionOf(run.Agent, run.Subject), time.Now().Add(settling)
	var stage gateway.Stage
	var reply gateway.Reply
	err := l.briefly(ctx, func(ctx context.Context, c *gateway.Client) (err error) {
		if owner {
			err = c.Abort(ctx, session) // also reaches a turn that was resumed under another key
		} else {
			err = c.AbortTurn(ctx, session, sent.Key)
		}
		for attempt := 0; err == nil; attempt++ {
			if stage, reply, err = c.Recall(ctx, session, sent.Key); err != nil || stage != gateway.Busy || !owner || time.Now().After(deadline) {
				break
			}
			err = pause(ctx, attempt)
		}
		return err
	})
	if err != nil || stage == gateway.Busy {
		return err
	}
	return l.do(ctx, func(s *host.Session) error {
		if _, err := s.KeepRecord(ctx, run.name, name+".tokens", encode(cost{Tokens: reply.Usage, At: time.Now().UTC()}), 0); !errors.Is(err, ErrCancelled) {
			return err
		}
		return nil
	})
}

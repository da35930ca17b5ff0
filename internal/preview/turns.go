package preview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/release"
)

func (t *trial) serve(ctx context.Context, folder release.Preview, token string, questions [][2]string) error {
	var conn net.Conn
	err := t.visit.Do(ctx, func(s *host.Session) (err error) {
		conn, err = s.StartPreview(ctx, t.held, folder, hostWait, agentLimit+5*time.Minute) // the rest is for its start
		return err
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, agentLimit)
	defer cancel()
	client, err := gateway.Connect(ctx, func(context.Context) (net.Conn, error) { return conn, nil }, token)
	if err != nil {
		return fmt.Errorf("connecting to the preview's gateway: %w", err)
	}
	defer client.Close()

	var group errgroup.Group
	group.SetLimit(4)
	for i := range t.evals {
		r := &t.out.Results[i]
		group.Go(func() error { return t.ask(ctx, client, proposedID, i, questions[i][1], &r.Proposed) })
		if !r.Same && t.out.Joins == "" {
			group.Go(func() error { return t.ask(ctx, client, deployedID, i, questions[i][0], &r.Deployed) })
		}
	}
	if group.Wait() != nil {
		t.out.Notes = append(t.out.Notes, "Some of these tokens could not be put on record on the host.")
	}
	for i := range t.out.Results {
		t.out.Results[i].settle(t.out.Joins != "")
	}
	return nil
}

// ask fails only if the answer's tokens are not on record.
func (t *trial) ask(ctx context.Context, client *gateway.Client, side string, eval int, message string, answer *Answer) error {
	turn := gateway.Turn{Session: gateway.Session{Agent: side, Name: fmt.Sprint("preview-", eval)}, Key: rand.Text(), Message: message, Timeout: turnLimit}
	reply, err := client.Send(ctx, turn, func() {})
	switch answer.Tokens = reply.Usage; {
	case ctx.Err() != nil && err != nil:
		answer.Failure = fmt.Sprintf("the preview's %.0f minutes ran out", agentLimit.Minutes())
	case errors.Is(err, gateway.ErrUnreachable):
		answer.Failure = "the preview's gateway or its host went away"
	case err != nil:
		answer.Failure, answer.Cause = "the call to the model failed", t.visit.Clean(err.Error())
	case reply.Failure != "":
		answer.Failure, answer.Cause = "the model failed or ran out of time", t.visit.Clean(reply.Failure)
	case strings.TrimSpace(reply.Text) == "":
		answer.Failure = "the model said nothing"
	default: // it is judged as it is shown, or a verdict could spell out a secret
		answer.Text = markdown.Cut(strings.TrimSpace(t.visit.Clean(reply.Text)), maxAnswer)
		answer.judge(t.evals[eval])
	}
	if reply.Usage.Total() == 0 {
		return nil
	}
	paid, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	return t.visit.Spend(paid, t.spend, reply.Usage)
}

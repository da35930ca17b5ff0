package run

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/secret"
)

// Visit is a stay on an agent's host for work that is not the agent's, and so takes none of its places. Close it.
type Visit struct{ run Run }

// Visit enters the host that an agent is deployed on. The manifest need not have the agent.
func (r *Runner) Visit(ctx context.Context, agent string) (*Visit, error) {
	v := &Visit{run: Run{line: line{runner: r, agent: agent}}}
	if err := v.run.learnSecrets(ctx); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Admit is Runner.Admit, for the agent that pays.
func (v *Visit) Admit(ctx context.Context) error { return v.run.admit(ctx, "", true) }

// Do runs steps on the host, and once more if the connection is lost. A failure is a *HostError.
func (v *Visit) Do(ctx context.Context, steps func(*host.Session) error) error {
	return v.run.do(ctx, steps)
}

// Clean is Run.Clean. Whoever has read the host's secrets since the visit began passes them to Mask first.
func (v *Visit) Clean(text string) string { return v.run.Clean(text) }

// Mask has Clean hide these values too.
func (v *Visit) Mask(values ...string) {
	for _, value := range values {
		v.run.secrets.add(value, true)
	}
	v.run.secrets.redactor = secret.NewRedactor(v.run.secrets.values...)
}

// Spend puts tokens on record under a finished run, which List returns. Each call adds to the run's sum.
func (v *Visit) Spend(ctx context.Context, run Info, tokens Tokens) error {
	first := record{Version: recordVersion, Agent: run.Agent, Subject: run.Subject, ID: run.ID, Head: run.Head, Began: run.Began.UTC()}
	name, spent := rand.Text(), encode(cost{Tokens: tokens, At: time.Now().UTC(), Aside: true})
	return v.Do(ctx, func(s *host.Session) error {
		return s.RecordSpend(ctx, host.RunOf(run.Agent, run.Subject, run.ID, ""), encode(first), name, spent)
	})
}

// Close gives the connection back.
func (v *Visit) Close() { v.run.close() }

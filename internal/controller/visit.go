package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/secret"
)

// ErrNoHeartbeat means that an agent has no checklist, or that its schedule is off.
var ErrNoHeartbeat = errors.New("the agent has no heartbeat")

// Visit is a connection to one agent's host, which can be asked again and again with no call to a cloud. Close it.
type Visit struct {
	fleet       *Fleet
	agent, host string
	session     *host.Session
	client      *gateway.Client // nil until it is needed
	runs        *run.Runner
	redactor    secret.Redactor
	jobs        []gateway.StoredJob // as last listed
	brief       bool                // it lists them only once
}

// Visit enters the host that has an agent's newest memory.
func (f *Fleet) Visit(ctx context.Context, agent string) (*Visit, error) {
	if _, err := f.agent(agent); err != nil {
		return nil, err
	}
	directory, err := f.reconciler.Directory(ctx, f.releases)
	if err != nil {
		return nil, err
	}
	return f.visit(ctx, directory, agent)
}

func (f *Fleet) visit(ctx context.Context, directory *reconcile.Directory, agent string) (_ *Visit, err error) {
	v := &Visit{fleet: f, agent: agent, runs: f.Runs(), redactor: f.redactor()}
	if v.session, v.host, err = directory.Enter(ctx, agent); errors.Is(err, reconcile.ErrNotDeployed) {
		return nil, fmt.Errorf("%s is not deployed: run `clawup start`", agent)
	} else if err != nil {
		return nil, fmt.Errorf("reaching the host of %s: %w", agent, err)
	}
	return v, nil
}

// Close leaves the host.
func (v *Visit) Close() {
	if v.client != nil {
		v.client.Close()
	}
	v.session.Close()
}

func (v *Visit) gateway(ctx context.Context) (_ *gateway.Client, err error) {
	if v.client == nil {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if v.client, err = gateway.Connect(ctx, v.session.DialGateway, v.fleet.reconciler.Keys.GatewayTokens(v.host)...); err != nil {
			return nil, fmt.Errorf("reaching %s: %w", v.agent, err)
		}
	}
	return v.client, nil
}

func (v *Visit) clean(text string) string { return cleanOutput(v.redactor, text) }

// heartbeat finds the agent's job in the gateway.
func (v *Visit) heartbeat(ctx context.Context) (id string, err error) {
	schedule, has := v.fleet.schedule(v.agent)
	if !has {
		return "", ErrNoHeartbeat
	}
	client, err := v.gateway(ctx)
	if err != nil {
		return "", err
	}
	if v.jobs == nil || !v.brief {
		v.jobs, err = client.Jobs(ctx)
	}
	for _, job := range v.jobs {
		if job.Agent == v.agent && job.Key == schedule.Key {
			return job.ID, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("the heartbeat of %s is not deployed: run `clawup start`", v.agent))
}

// Activity is a heartbeat or a run. Its text is free of the fleet's secrets.
type Activity struct {
	ID      string    `json:"id"`
	Began   time.Time `json:"began"`
	Kind    string    `json:"kind"`    // heartbeat or run
	Outcome string    `json:"outcome"` // ok, error or skipped; or a run.State
	Tokens  int       `json:"tokens"`
	Detail  string    `json:"detail,omitempty"` // a heartbeat's answer, or a run's ticket or pull request
}

// Finding reports whether a heartbeat has something for the owner. NO_REPLY is OpenClaw's own word for silence.
func (a Activity) Finding() bool {
	answer := strings.Trim(a.Detail, " \n.*`")
	return a.Outcome == "ok" && answer != "" && answer != "NO_REPLY" && !strings.Contains(answer, release.HeartbeatOK)
}

func (v *Visit) beat(r gateway.JobRun) Activity {
	return Activity{fmt.Sprint("heartbeat-", r.Began.UnixMilli()), r.Began, "heartbeat", r.Status, r.Tokens, v.clean(r.Summary)}
}

// Trigger runs the agent's heartbeat now, and waits for its end.
func (v *Visit) Trigger(ctx context.Context) (Activity, error) {
	id, err := v.heartbeat(ctx)
	if err == nil {
		err = v.runs.Admit(ctx, v.agent)
	}
	if err != nil {
		return Activity{}, err
	}
	beat, err := v.client.RunJob(ctx, id)
	if err != nil {
		return Activity{}, fmt.Errorf("running the heartbeat of %s: %w", v.agent, err)
	}
	return v.beat(beat), nil
}

// Tell wakes the agent with a message in its main session.
func (v *Visit) Tell(ctx context.Context, message string) error {
	client, err := v.gateway(ctx)
	if err == nil {
		err = v.runs.Admit(ctx, v.agent)
	}
	if err != nil {
		return err
	}
	return client.Tell(ctx, v.agent, message)
}

// Heartbeats returns the agent's last heartbeats, oldest first.
func (v *Visit) Heartbeats(ctx context.Context, most int) (beats []Activity, err error) {
	id, err := v.heartbeat(ctx)
	if errors.Is(err, ErrNoHeartbeat) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	runs, err := v.client.JobRuns(ctx, id, most)
	for _, r := range slices.Backward(runs) {
		beats = append(beats, v.beat(r))
	}
	return beats, err
}

// Activity returns the agent's last heartbeats and runs, oldest first. With an error it still has those that could be read.
func (v *Visit) Activity(ctx context.Context, most int) ([]Activity, error) {
	all := []Activity{}
	runs, runsErr := v.runs.List(ctx, "", v.agent)
	for _, r := range runs {
		all = append(all, Activity{r.Subject + " " + r.ID, r.Began, "run", string(r.State), r.Tokens.Total(), v.clean(r.Subject)})
	}
	beats, err := v.Heartbeats(ctx, most)
	all = append(all, beats...)
	slices.SortFunc(all, func(a, b Activity) int { return cmp.Or(a.Began.Compare(b.Began), strings.Compare(a.ID, b.ID)) })
	return all[max(0, len(all)-most):], errors.Join(runsErr, err)
}

// GatewayLog returns the gateway's last lines, as Fleet.Logs does.
func (v *Visit) GatewayLog(ctx context.Context, most int) ([]string, error) {
	lines, err := v.session.Journal(ctx, most)
	for i, line := range lines {
		lines[i] = v.clean(line)
	}
	return lines, err
}

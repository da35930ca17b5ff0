package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/clawup/clawup/internal/nap"
)

var jobsPerPage = 200 // the most that the gateway allows

// Job is a message that an agent gets on a schedule, in its main session. Agent and Key identify it.
type Job struct {
	Key      string
	Agent    string
	Cron     string
	Timezone string // empty for the host's
	Message  string
	Model    string // empty for the agent's own
	// Channel, if set, is where the answer is sent, unless it is a silent one.
	Channel, Account, To string
}

// StoredJob is a job in the gateway, which also keeps some of its own.
type StoredJob struct {
	Job
	ID      string
	Enabled bool

	spec jobSpec
}

// IsGateways reports whether the gateway keeps the job for itself, and lets nobody change it.
func (j StoredJob) IsGateways() bool {
	kind, _, _ := strings.Cut(j.Key, ":")
	return kind != j.Key && (kind == "heartbeat" || kind == "heartbeat-task" || kind == "skill-collection-review")
}

type jobSpec struct {
	Key      string `json:"declarationKey"`
	Agent    string `json:"agentId"`
	Enabled  bool   `json:"enabled"`
	Schedule struct {
		Kind     string `json:"kind"`
		Cron     string `json:"expr"`
		Timezone string `json:"tz,omitempty"`
	} `json:"schedule"`
	Payload struct {
		Kind    string `json:"kind"`
		Message string `json:"message"`
		Model   string `json:"model,omitempty"`
	} `json:"payload"`
	Delivery struct {
		Mode    string `json:"mode"`
		Channel string `json:"channel,omitempty"`
		Account string `json:"accountId,omitempty"`
		To      string `json:"to,omitempty"`
		// BestEffort keeps a chat that is down from counting as the job's failure, of which ten disable it.
		BestEffort bool `json:"bestEffort,omitempty"`
	} `json:"delivery"`
	Session string `json:"sessionTarget"`
}

// spec is the job as the gateway will store it, so that the two compare equal.
func (j Job) spec() jobSpec {
	s := jobSpec{Key: trim(j.Key), Agent: j.Agent, Enabled: true}
	s.Schedule.Kind, s.Schedule.Cron, s.Schedule.Timezone = "cron", trim(j.Cron), trim(j.Timezone)
	s.Payload.Kind, s.Payload.Message = "agentTurn", trim(j.Message)
	// The target "main" would only queue an event there, and keep no answer in the job's history.
	s.Session, s.Payload.Model = "session:agent:"+j.Agent+":main", j.Model
	s.Delivery.Mode = "none"
	if d := &s.Delivery; j.Channel != "" {
		d.Mode, d.Channel, d.Account, d.To, d.BestEffort = "announce", j.Channel, j.Account, j.To, true
	}
	return s
}

// trim removes all that JavaScript's trim does.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// Jobs lists every job, disabled ones too.
func (c *Client) Jobs(ctx context.Context) ([]StoredJob, error) {
	params := struct {
		IncludeDisabled bool `json:"includeDisabled"`
		Limit           int  `json:"limit"`
		Offset          int  `json:"offset"`
	}{IncludeDisabled: true, Limit: jobsPerPage}
	var jobs []StoredJob
	for {
		var page struct {
			Jobs []struct {
				ID string `json:"id"`
				jobSpec
			} `json:"jobs"`
			HasMore bool `json:"hasMore"`
		}
		if err := c.call(ctx, "cron.list", params, &page); err != nil {
			return nil, err
		}
		for _, j := range page.Jobs {
			job := Job{j.Key, j.Agent, j.Schedule.Cron, j.Schedule.Timezone, j.Payload.Message, j.Payload.Model, j.Delivery.Channel, j.Delivery.Account, j.Delivery.To}
			jobs = append(jobs, StoredJob{job, j.ID, j.Enabled, j.jobSpec})
		}
		if !page.HasMore || len(page.Jobs) == 0 {
			return jobs, nil
		}
		params.Offset = len(jobs)
	}
}

// AddJob stores and enables the job, in place of any with its agent and key. The agent must be live.
func (c *Client) AddJob(ctx context.Context, job Job) error { return c.addJob(ctx, job.spec()) }

func (c *Client) addJob(ctx context.Context, job jobSpec) error {
	params := struct {
		jobSpec
		Name     string `json:"name"`
		WakeMode string `json:"wakeMode"`
	}{job, job.Key, "now"}
	if err := c.write(ctx, "cron.add", params); err != nil {
		return fmt.Errorf("scheduling %s: %w", job.Key, err)
	}
	return nil
}

// RemoveJob removes a job by its ID. One that is gone already is no error.
func (c *Client) RemoveJob(ctx context.Context, id string) error {
	err := c.write(ctx, "cron.remove", struct {
		ID string `json:"id"`
	}{id})
	if HasCode(err, codeJobNotFound) {
		return nil
	}
	return err
}

// write waits out the gateway's limit of 30 calls a minute for each method, unless ctx would end first.
func (c *Client) write(ctx context.Context, method string, params any) error {
	for {
		err := c.call(ctx, method, params, &struct{}{})
		refusal, ok := errors.AsType[*Error](err)
		if !ok || refusal.RetryAfterMs <= 0 {
			return err
		}
		wait := time.Duration(refusal.RetryAfterMs) * time.Millisecond
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
			return err
		}
		if !nap.For(ctx, wait) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// SyncJobs makes the jobs whose key starts with prefix equal to want, and reports whether that took a write.
// Allow it a minute for each 30 jobs that change, after the first 30. The jobs of the agents in off are stored turned off.
func (c *Client) SyncJobs(ctx context.Context, prefix string, want []Job, off ...string) (changed bool, err error) {
	type identity struct{ agent, key string }
	wanted := map[identity]bool{}
	for _, job := range want {
		id := identity{job.Agent, job.spec().Key}
		if !strings.HasPrefix(id.key, prefix) || wanted[id] {
			return false, fmt.Errorf("the key of schedule %q must start with %q and be unique for agent %s", job.Key, prefix, job.Agent)
		}
		wanted[id] = true
	}
	stored, err := c.Jobs(ctx)
	if err != nil {
		return false, err
	}
	present := map[jobSpec]bool{}
	for _, job := range stored {
		present[job.spec] = true
		if strings.HasPrefix(job.Key, prefix) && !wanted[identity{job.Agent, job.Key}] {
			changed = true
			if err := c.RemoveJob(ctx, job.ID); err != nil {
				return changed, fmt.Errorf("unscheduling %s: %w", job.Key, err)
			}
		}
	}
	for _, job := range want {
		spec := job.spec()
		if spec.Enabled = !slices.Contains(off, job.Agent); !present[spec] {
			changed = true
			if err := c.addJob(ctx, spec); err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

// EnableJob turns a job on or off by its ID.
func (c *Client) EnableJob(ctx context.Context, id string, on bool) error {
	type patch struct {
		Enabled bool `json:"enabled"`
	}
	return c.write(ctx, "cron.update", struct {
		ID    string `json:"id"`
		Patch patch  `json:"patch"`
	}{id, patch{on}})
}

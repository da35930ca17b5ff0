package gateway

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// JobRun is one run of a job that has ended.
type JobRun struct {
	ID      string // may be empty for one that the schedule started
	Began   time.Time
	Status  string // ok, error or skipped
	Summary string // the agent's answer, or why there is none
	Tokens  int
}

// JobRuns returns a job's last runs, newest first. The gateway gives 200 at most.
func (c *Client) JobRuns(ctx context.Context, id string, most int) ([]JobRun, error) {
	var page struct {
		Entries []struct {
			RunID   string `json:"runId"`
			Ended   int64  `json:"ts"`
			Began   int64  `json:"runAtMs"`
			Status  string `json:"status"`
			Summary string `json:"summary"`
			Error   string `json:"error"`
			Usage   struct {
				Input      int `json:"input_tokens"`
				Output     int `json:"output_tokens"`
				CacheRead  int `json:"cache_read_tokens"`
				CacheWrite int `json:"cache_write_tokens"`
			} `json:"usage"`
		} `json:"entries"`
	}
	err := c.call(ctx, "cron.runs", struct {
		ID    string `json:"id"`
		Limit int    `json:"limit"`
	}{id, min(most, 200)}, &page)
	var runs []JobRun
	for _, e := range page.Entries {
		runs = append(runs, JobRun{e.RunID, time.UnixMilli(cmp.Or(e.Began, e.Ended)), e.Status, cmp.Or(e.Error, e.Summary), Usage(e.Usage).Total()})
	}
	return runs, err
}

// RunJob runs a job now, and waits for its end. The run outlives ctx.
func (c *Client) RunJob(ctx context.Context, id string) (JobRun, error) {
	var started struct {
		RunID  string `json:"runId"`
		Reason string `json:"reason"`
	}
	err := c.call(ctx, "cron.run", struct {
		ID   string `json:"id"`
		Mode string `json:"mode"`
	}{id, "force"}, &started)
	if err == nil && started.RunID == "" {
		err = fmt.Errorf("the gateway did not start it: %s", started.Reason)
	}
	for attempt := 0; err == nil; attempt++ {
		var runs []JobRun
		if runs, err = c.JobRuns(ctx, id, 10); err != nil {
			break
		}
		for _, run := range runs {
			if run.ID == started.RunID {
				return run, nil
			}
		}
		err = pause(ctx, attempt)
	}
	return JobRun{}, err
}

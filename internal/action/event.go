package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// The events that a workflow treats in a way of its own.
const (
	pullRequest = "pull_request"
	mergeGroup  = "merge_group"
	scheduled   = "schedule"
	dispatched  = "workflow_dispatch"
)

const dependabot = "dependabot[bot]"

// jobs calls nobody. It returns none for a schedule or a dispatch, which have no webhook's meaning.
func (r *run) jobs() ([]flow.Job, error) {
	payload := r.payload
	switch r.event {
	case "pull_request_target":
		return nil, errors.New("clawup does not run on pull_request_target, which gives a stranger's pull request the repo's secrets: " +
			"use pull_request, on which a fork gets its plan too")
	case scheduled, dispatched:
		return nil, nil
	case pullRequest:
		payload = r.readPull()
	}
	return r.jobsIn(payload, dispatch.Standing{IsFleet: true})
}

func (r *run) jobsIn(payload []byte, standing dispatch.Standing) (jobs []flow.Job, _ error) {
	event, err := github.Parse(r.event, payload)
	if errors.Is(err, github.ErrIgnored) {
		return nil, nil
	} else if err != nil {
		return nil, err
	} else if from := event.From().Repo; !strings.EqualFold(from, r.repo) {
		return nil, fmt.Errorf("the event is from %s, and the workflow runs in %s", from, r.repo)
	}
	return admitted(standing, event), nil
}

// likelyBranch is the default branch as the event knew it. That of a schedule names none.
func (r *run) likelyBranch() string {
	var event struct {
		Repository struct {
			DefaultBranch string `json:"default_branch"`
		}
	}
	_ = json.Unmarshal(r.payload, &event)
	return cmp.Or(event.Repository.DefaultBranch, "main")
}

func admitted(standing dispatch.Standing, event github.Event) (jobs []flow.Job) {
	for _, job := range dispatch.JobsFor(event) {
		if job, ok := standing.Admit(job); ok {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// readPull returns the payload as that of a push to the pull request, whatever happened to it. Each run of the job
// replaces its result on the commit, so one that ended at once on a new title would pass a broken fleet.
func (r *run) readPull() []byte {
	var p struct {
		Action     string          `json:"action"`
		Number     int             `json:"number"`
		Repository json.RawMessage `json:"repository"`
		Pull       struct {
			User struct{ Login string }
			Head struct {
				Repo struct {
					FullName string `json:"full_name"`
				}
			}
		} `json:"pull_request"`
	}
	if json.Unmarshal(r.payload, &p) != nil || p.Action == "closed" {
		return r.payload
	}
	r.readOnly = !strings.EqualFold(p.Pull.Head.Repo.FullName, r.repo) || p.Pull.User.Login == dependabot || r.env["GITHUB_ACTOR"] == dependabot
	p.Action = "synchronize"
	payload, _ := json.Marshal(p) // it was JSON a moment ago
	return payload
}

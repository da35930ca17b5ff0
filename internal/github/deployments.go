package github

import (
	"context"

	gh "github.com/google/go-github/v62/github"
)

// The environment and task under which clawup's deployments appear.
const environment, deployTask = "clawup", "deploy:clawup"

// DeploymentState is how far a deployment has come.
type DeploymentState string

// The states that clawup gives. A deployment that has had none yet has the empty state.
const (
	Queued     DeploymentState = "queued"
	Deploying  DeploymentState = "in_progress"
	Deployed   DeploymentState = "success"
	Failed     DeploymentState = "failure"
	Superseded DeploymentState = "inactive"
)

// Deployment is GitHub's record of one apply.
type Deployment struct {
	ID     int64 // zero until it is posted
	Commit string
	State  DeploymentState
}

// Unfinished reports whether the deployment was begun and has no outcome.
func (d Deployment) Unfinished() bool {
	return d.ID != 0 && (d.State == "" || d.State == Queued || d.State == Deploying)
}

// LatestDeployment returns clawup's newest deployment. Its ID is zero if there is none.
func (c *Client) LatestDeployment(ctx context.Context) (Deployment, error) {
	newest := gh.ListOptions{PerPage: 1}
	list, _, err := c.sdk.Repositories.ListDeployments(ctx, c.owner, c.name,
		&gh.DeploymentsListOptions{Environment: environment, Task: deployTask, ListOptions: newest})
	if err != nil || len(list) == 0 {
		return Deployment{}, doing("reading the last deployment", err)
	}
	d := Deployment{ID: list[0].GetID(), Commit: list[0].GetSHA()}
	statuses, _, err := c.sdk.Repositories.ListDeploymentStatuses(ctx, c.owner, c.name, d.ID, &newest)
	if len(statuses) > 0 {
		d.State = DeploymentState(statuses[0].GetState())
	}
	return d, doing("reading the last deployment's state", err)
}

// PostDeployment brings a deployment to a state, creating it first if it has no ID.
func (c *Client) PostDeployment(ctx context.Context, d *Deployment, state DeploymentState, description string) error {
	if d.ID == 0 {
		// By default GitHub would merge the default branch into the ref, and wait for every check, clawup/apply included.
		created, _, err := c.sdk.Repositories.CreateDeployment(ctx, c.owner, c.name, &gh.DeploymentRequest{
			Ref: &d.Commit, Task: new(deployTask), Environment: new(environment), AutoMerge: new(false), RequiredContexts: &[]string{},
		})
		if err != nil {
			return doing("creating the deployment", err)
		}
		d.ID = created.GetID()
	}
	if d.State == state {
		return nil
	}
	_, _, err := c.sdk.Repositories.CreateDeploymentStatus(ctx, c.owner, c.name, d.ID, &gh.DeploymentStatusRequest{
		State: new(string(state)), Description: new(clip(description, 140)),
		LogURL: new(c.Server + "/" + c.Repo() + "/commit/" + d.Commit + "/checks"),
	})
	if err == nil {
		d.State = state
	}
	return doing("setting the deployment's state", err)
}

package github

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

const maxStatusDescription = 140

var deploymentStates = []string{"error", "failure", "inactive", inProgress, "queued", "pending", "success"}

// DeploymentStatus is one step of a deployment.
type DeploymentStatus struct {
	ID          int64     `json:"id"`
	State       string    `json:"state"`
	Description string    `json:"description"`
	LogURL      string    `json:"log_url"`
	CreatedAt   time.Time `json:"created_at"`
}

// Deployment is a request to deploy a commit.
type Deployment struct {
	ID          int64              `json:"id"`
	SHA         string             `json:"sha"`
	Ref         string             `json:"ref"`
	Task        string             `json:"task"`
	Environment string             `json:"environment"`
	Description string             `json:"description"`
	Payload     json.RawMessage    `json:"payload"`
	CreatedAt   time.Time          `json:"created_at"`
	Statuses    []DeploymentStatus `json:"-"` // oldest first

	creator string
}

// Deployments lists the repo's deployments, oldest first.
func (r *Repo) Deployments() []Deployment {
	defer r.server.read()()
	return copies(r.deployments)
}

func (r *Repo) deploymentJSON(d *Deployment) any {
	return struct {
		*Deployment
		Creator userJSON `json:"creator"`
	}{d, r.server.userJSON(d.creator)}
}

func (r *Repo) createDeployment(q *request) response {
	in := struct {
		Deployment
		AutoMerge        bool      `json:"auto_merge"`
		RequiredContexts *[]string `json:"required_contexts"`
	}{Deployment: Deployment{Task: "deploy", Environment: "production", Payload: []byte("{}")}, AutoMerge: true}
	if !q.decode(&in) {
		return badJSON
	}
	commit := r.resolve(in.Ref)
	if commit == nil {
		return invalid("No ref found for: %s", in.Ref)
	}
	if tip := r.ref("HEAD"); in.AutoMerge && tip != nil && !holds(commit, tip) {
		if r.refs[heads+in.Ref] != nil {
			if _, err := r.mergeInto(in.Ref, r.DefaultBranch); err == nil {
				return refuse(http.StatusAccepted, "Auto-merged "+r.DefaultBranch+" into "+in.Ref+" on deployment.")
			}
		}
		return refuse(http.StatusConflict, "Conflict merging "+r.DefaultBranch+" into "+in.Ref+".")
	}
	if !r.passes(commit.sha(), in.RequiredContexts) {
		return refuse(http.StatusConflict, "Conflict: Commit status checks failed for "+in.Ref+".")
	}
	d := &in.Deployment
	d.ID, d.SHA, d.CreatedAt, d.creator = r.server.nextID(), commit.sha(), r.server.now(), q.token.user
	r.deployments = append(r.deployments, d)
	return created(r.deploymentJSON(d))
}

// passes reports whether the named checks of a commit have succeeded; with nil, all of them.
func (r *Repo) passes(sha string, names *[]string) bool {
	passed := map[string]bool{}
	var all []string
	for _, c := range r.checkRuns {
		if c.HeadSHA == sha {
			passed[c.Name] = c.Conclusion == "success"
			all = append(all, c.Name)
		}
	}
	return !slices.ContainsFunc(*cmp.Or(names, &all), func(name string) bool { return !passed[name] })
}

func (r *Repo) listDeployments(q *request) response {
	return paged(q, newestFirst(r.deployments, func(d *Deployment) bool {
		return q.wants("sha", d.SHA) && q.wants("ref", d.Ref) && q.wants("task", d.Task) && q.wants("environment", d.Environment)
	}), r.deploymentJSON)
}

func (r *Repo) deploymentOf(q *request) *Deployment {
	return find(r.deployments, func(d *Deployment) bool { return d.ID == q.number("id") })
}

func (r *Repo) createDeploymentStatus(q *request) response {
	var status DeploymentStatus
	d := r.deploymentOf(q)
	switch {
	case d == nil:
		return notFound
	case !q.decode(&status):
		return badJSON
	case !slices.Contains(deploymentStates, status.State):
		return invalid("%q is not a state", status.State)
	case utf8.RuneCountInString(status.Description) > maxStatusDescription:
		return invalid("description is too long (maximum is %d characters)", maxStatusDescription)
	}
	status.ID, status.CreatedAt = r.server.nextID(), r.server.now()
	d.Statuses = append(slices.Clip(d.Statuses), status)
	return created(status)
}

func (r *Repo) listDeploymentStatuses(q *request) response {
	d := r.deploymentOf(q)
	if d == nil {
		return notFound
	}
	statuses := slices.Clone(d.Statuses)
	slices.Reverse(statuses)
	return paged(q, statuses, func(s DeploymentStatus) DeploymentStatus { return s })
}

package github

import (
	"cmp"
	"maps"
	"slices"
)

// Need is a permission that the App must have, with the events that GitHub sends only to an App that has it.
type Need struct {
	Name, Title string // as the API and the settings page call it
	Level       string
	Events      []Subscription
	For         string
	Optional    bool    // only what For names stops without it
	OrgOnly     bool    // a personal account has no such permission
	Since       Version // the first Enterprise Server that knows it
}

// Subscription is an event, as the API and the settings page call it.
type Subscription struct{ Name, Title string }

// Needs is all that the App is registered with. Workflows must stay out: with it, the App's key could reach a repo's Actions secrets.
var Needs = []Need{
	{Name: "metadata", Title: "Metadata", Level: "read", For: "the default branch, and who has write access"},
	{
		Name: "contents", Title: "Contents", Level: "write", Events: []Subscription{{"push", "Push"}},
		For: "fetching commits, the agents' commits, tickets in files, and the branches of `rollback`, `adopt` and `lock`",
	},
	{
		Name: "pull_requests", Title: "Pull requests", Level: "write", Events: []Subscription{
			{"pull_request", "Pull request"}, {"pull_request_review", "Pull request review"}, {"pull_request_review_comment", "Pull request review comment"},
		},
		For: "comments, reviews, and the pull requests that commands open",
	},
	{
		Name: "checks", Title: "Checks", Level: "write", Events: []Subscription{{"check_run", "Check run"}, {"check_suite", "Check suite"}},
		For: "`clawup/plan`, `clawup/apply` and `clawup/test`",
	},
	{Name: "deployments", Title: "Deployments", Level: "write", For: "the `clawup` environment"},
	{
		Name: "issues", Title: "Issues", Level: "write", Events: []Subscription{{"issue_comment", "Issue comment"}, {"issues", "Issues"}},
		For: "commands, tickets, the issues that a tester reads, and alerts in a private repo with no `notify`",
	},
	{
		Name: "merge_queues", Title: "Merge queues", Level: "read", Events: []Subscription{{"merge_group", "Merge group"}},
		For: "a merge queue", Optional: true, Since: Version{3, 12},
	},
	{Name: "members", Title: "Members", Level: "read", For: "work repos and private identities in an organisation", Optional: true, OrgOnly: true},
}

// NeedsOf leaves out what an account or its server cannot grant.
func NeedsOf(inOrg bool, server Version) []Need {
	return slices.DeleteFunc(slices.Clone(Needs), func(n Need) bool { return n.OrgOnly && !inOrg || server.Before(n.Since) })
}

// Access is the level in the settings page's words.
func (n Need) Access() string {
	if n.Level == "write" {
		return "Read and write"
	}
	return "Read"
}

// Rights are what an App asks for, or an installation has accepted.
type Rights struct {
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

func rank(level string) int { return slices.Index([]string{"read", "write", "admin"}, level) }

// Lacks names the part of a need that is not met, as the settings page does.
func (r Rights) Lacks(n Need) (titles []string) {
	if rank(r.Permissions[n.Name]) < rank(n.Level) {
		titles = append(titles, n.Title+" ("+n.Access()+")")
	}
	for _, event := range n.Events {
		if !slices.Contains(r.Events, event.Name) {
			titles = append(titles, "the "+event.Title+" event")
		}
	}
	return titles
}

// Surplus names the permissions and events that clawup has no use for.
func (r Rights) Surplus() (names []string) {
	needed := rightsFor(Needs)
	for _, name := range slices.Sorted(maps.Keys(r.Permissions)) {
		if level := r.Permissions[name]; rank(level) > rank(needed.Permissions[name]) {
			names = append(names, name+" ("+level+")")
		}
	}
	for _, event := range r.Events {
		if !slices.Contains(needed.Events, event) {
			names = append(names, "the "+event+" event")
		}
	}
	return names
}

func rightsFor(needs []Need) Rights {
	r := Rights{Permissions: map[string]string{}}
	for _, n := range needs {
		r.Permissions[n.Name] = n.Level
		for _, event := range n.Events {
			r.Events = append(r.Events, event.Name)
		}
	}
	return r
}

// Version is an Enterprise Server's. It is zero for a GitHub that tells none, which is then taken to be the newest.
type Version struct{ Major, Minor int }

// Before reports whether the server is known to be older than other.
func (v Version) Before(other Version) bool {
	return v != Version{} && cmp.Or(v.Major-other.Major, v.Minor-other.Minor) < 0
}

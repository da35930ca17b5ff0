package github

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Issue is an issue. Its first text is its body, and the others are its comments.
type Issue struct {
	Title string
	Texts []string

	repo              *Repo
	id, number        int64
	author            string
	comments          []Comment // one for each text after the first
	labels, assignees []string
	closedAs          string // "" while it is open
	parent            *Issue
	blockers          []*Issue
	created, updated  time.Time
}

// Issues are those of all repos.
type Issues struct {
	server *Server
	all    []*Issue
}

type issueJSON struct {
	Number int64    `json:"number"`
	Title  string   `json:"title"`
	Body   string   `json:"body"`
	User   userJSON `json:"user"`
}

type wholeIssueJSON struct {
	issueJSON
	ID        int64       `json:"id"`
	HTMLURL   string      `json:"html_url"`
	RepoURL   string      `json:"repository_url"`
	State     string      `json:"state"`
	Reason    *string     `json:"state_reason"`
	Labels    []labelJSON `json:"labels"`
	Assignees []userJSON  `json:"assignees"`
	CreatedAt time.Time   `json:"created_at"`
	Comments  int         `json:"comments"`
	Pull      *struct{}   `json:"pull_request,omitempty"`
}

// ServeIssues is ServeTickets for those who only look. The result lists the issues, oldest first.
func (s *Server) ServeIssues() func() []Issue { return s.ServeTickets().List }

// ServeTickets adds the calls on issues. Call it once.
func (s *Server) ServeTickets() *Issues {
	is := &Issues{server: s}
	s.forRepo("GET", "/issues", "issues", Read, is.list)
	s.forRepo("POST", "/issues", "issues", Write, func(r *Repo, q *request) response {
		var in struct {
			Title, Body string
			Labels      []string
		}
		if !q.decode(&in) {
			return badJSON
		} else if in.Title == "" {
			return invalid("Title cannot be blank")
		}
		return created(is.open(r, q.token.user, in.Title, in.Body, in.Labels).json())
	})
	return is
}

// List lists the issues, oldest first.
func (is *Issues) List() []Issue {
	defer is.server.read()()
	list := copies(is.all)
	for i := range list {
		list[i].Texts = slices.Clone(list[i].Texts)
	}
	return list
}

// Open has a person open an issue, and returns its number. A template can give anyone's issue labels.
func (is *Issues) Open(r *Repo, author, title string, labels ...string) int64 {
	defer is.server.write()()
	return is.open(r, author, title, "", labels).number
}

// Comment has a person comment.
func (is *Issues) Comment(number int64, author, body string) {
	defer is.server.write()()
	find(is.all, func(i *Issue) bool { return i.number == number }).comment(author, body)
}

// Age makes every change so far an hour old.
func (is *Issues) Age() {
	defer is.server.write()()
	for _, i := range is.all {
		i.updated = i.updated.Add(-time.Hour)
	}
}

func (is *Issues) open(r *Repo, author, title, body string, labels []string) *Issue {
	s := is.server
	i := &Issue{Title: title, Texts: []string{body}, repo: r, number: s.nextID(), id: s.nextID(), author: author, labels: slices.Clone(labels), created: s.now(), updated: s.now()}
	is.all = append(is.all, i)
	is.route(i)
	i.raise("opened", author, nil)
	return i
}

// list has the repo's pull requests too, as GitHub's does.
func (is *Issues) list(r *Repo, q *request) response {
	query := q.URL.Query()
	since, _ := time.Parse(time.RFC3339, query.Get("since"))
	wanted := func(author, state string, updated time.Time) bool {
		return q.wants("creator", author) && !updated.Before(since) && (query.Get("state") == "all" || state == cmp.Or(query.Get("state"), "open"))
	}
	found := newestFirst(is.all, func(i *Issue) bool { return i.repo == r && wanted(i.author, i.state(), i.updated) })
	for _, p := range newestFirst(r.pulls, func(p *Pull) bool { return wanted(p.opts.Author, p.state(), p.updated) }) {
		found = append(found, &Issue{Title: p.opts.Title, Texts: []string{""}, repo: r, number: int64(p.Number), author: p.opts.Author})
	}
	if query.Get("direction") == "asc" {
		slices.Reverse(found)
	}
	return paged(q, found, (*Issue).json)
}

// Closed reports whether the issue is closed.
func (i *Issue) Closed() bool { return i.closedAs != "" }

func (i *Issue) state() string {
	if i.closedAs != "" {
		return "closed"
	}
	return "open"
}

func (i *Issue) comment(author, body string) {
	s := i.repo.server
	i.Texts, i.comments, i.updated = append(i.Texts, body), append(i.comments, Comment{ID: s.nextID(), Author: author, Body: body, created: s.now()}), s.now()
	i.raise("created", author, &commentJSON{ID: i.comments[len(i.comments)-1].ID, Body: body, User: s.userJSON(author)})
}

// raise sends the event issues, or with a comment issue_comment.
func (i *Issue) raise(action, sender string, comment *commentJSON) {
	event := "issues"
	if comment != nil {
		event = "issue_comment"
	}
	i.repo.raise(event, action, struct {
		Action  string         `json:"action"`
		Issue   wholeIssueJSON `json:"issue"`
		Comment *commentJSON   `json:"comment,omitempty"`
		envelope
	}{action, i.json(), comment, i.repo.envelope(sender)})
}

func (i *Issue) json() wholeIssueJSON {
	s := i.repo.server
	out := wholeIssueJSON{
		issueJSON: issueJSON{i.number, i.Title, i.Texts[0], s.userJSON(i.author)}, ID: i.id, State: i.state(), Reason: orNull(i.closedAs), CreatedAt: i.created,
		HTMLURL: fmt.Sprintf("%s/issues/%d", i.repo.page(), i.number), RepoURL: s.URL + "/repos/" + i.repo.FullName, Comments: len(i.comments),
	}
	if i.id == 0 { // list made it from a pull request
		out.Pull = &struct{}{}
	}
	for _, name := range i.labels {
		out.Labels = append(out.Labels, labelJSON{name})
	}
	for _, login := range i.assignees {
		out.Assignees = append(out.Assignees, s.userJSON(login))
	}
	return out
}

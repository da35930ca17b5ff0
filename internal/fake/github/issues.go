package github

import (
	"fmt"
	"slices"
)

// Issue is an open issue. Its first text is its body, and the others are its comments.
type Issue struct {
	Title string
	Texts []string

	repo   *Repo
	number int64
	author string
}

type issueJSON struct {
	Number int64    `json:"number"`
	Title  string   `json:"title"`
	Body   string   `json:"body"`
	User   userJSON `json:"user"`
}

// ServeIssues adds the calls that list and open issues and comment on them. Call it once. The result lists the issues, oldest first.
func (s *Server) ServeIssues() func() []Issue {
	var issues []*Issue
	render := func(i *Issue) issueJSON { return issueJSON{i.number, i.Title, i.Texts[0], s.userJSON(i.author)} }
	s.forRepo("GET", "/issues", "issues", Read, func(r *Repo, q *request) response {
		return paged(q, newestFirst(issues, func(i *Issue) bool { return i.repo == r && q.wants("creator", i.author) }), render)
	})
	s.forRepo("POST", "/issues", "issues", Write, func(r *Repo, q *request) response {
		var in issueJSON
		if !q.decode(&in) {
			return badJSON
		} else if in.Title == "" {
			return invalid("Title cannot be blank")
		}
		issue := &Issue{Title: in.Title, Texts: []string{in.Body}, repo: r, number: s.nextID(), author: q.token.user}
		issues = append(issues, issue)
		// A comment on an issue takes another permission than one on a pull request.
		s.forRepo("POST", fmt.Sprintf("/issues/%d/comments", issue.number), "issues", Write, func(_ *Repo, q *request) response {
			return withCommentBody(q, func(body string) response {
				issue.Texts = append(issue.Texts, body)
				return created(struct{}{})
			})
		})
		return created(render(issue))
	})
	return func() []Issue {
		defer s.read()()
		list := copies(issues)
		for i := range list {
			list[i].Texts = slices.Clone(list[i].Texts)
		}
		return list
	}
}

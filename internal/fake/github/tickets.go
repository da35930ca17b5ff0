package github

import (
	"cmp"
	"fmt"
	"slices"
)

// issueInput is the body of any call that changes an issue.
type issueInput struct {
	Body              *string
	Title, State      string
	Reason            string `json:"state_reason"`
	Labels, Assignees []string
	Child             int64 `json:"sub_issue_id"`
	Blocker           int64 `json:"issue_id"`
}

// route gives each issue routes of its own, since the same calls on a pull request take another permission.
func (is *Issues) route(i *Issue) {
	s := is.server
	on := func(method, path string, needed Permission, handler func(*request) response) {
		s.forRepo(method, fmt.Sprintf("/issues/%d%s", i.number, path), "issues", needed, func(r *Repo, q *request) response {
			if r != i.repo {
				return notFound
			}
			return handler(q)
		})
	}
	edit := func(method, path string, change func(*request, issueInput) (valid bool)) {
		on(method, path, Write, func(q *request) response {
			var in issueInput
			if !q.decode(&in) {
				return badJSON
			} else if !change(q, in) {
				return invalid("Validation Failed")
			}
			i.updated = s.now()
			i.raise("edited", q.token.user, nil) // GitHub has an action for each kind of change
			return ok(i.json())
		})
	}
	byID := func(id int64) *Issue {
		return find(is.all, func(other *Issue) bool { return other.id == id && other != i })
	}

	on("GET", "", Read, func(*request) response { return ok(i.json()) })
	on("GET", "/dependencies/blocked_by", Read, func(q *request) response { return paged(q, i.blockers, (*Issue).json) })
	on("GET", "/parent", Read, func(*request) response {
		if i.parent == nil {
			return notFound
		}
		return ok(i.parent.json())
	})
	on("GET", "/comments", Read, func(q *request) response {
		return paged(q, i.comments, func(c Comment) commentJSON {
			return commentJSON{ID: c.ID, Body: c.Body, User: s.userJSON(c.Author), CreatedAt: c.created}
		})
	})
	on("POST", "/comments", Write, func(q *request) response {
		return withCommentBody(q, func(body string) response {
			i.comment(q.token.user, body)
			return created(struct{}{})
		})
	})
	edit("PATCH", "", func(_ *request, in issueInput) bool { return i.patch(in) })
	edit("POST", "/labels", func(_ *request, in issueInput) bool {
		i.labels = append(without(i.labels, in.Labels...), in.Labels...)
		return true
	})
	edit("DELETE", "/labels/{name...}", func(q *request, _ issueInput) bool {
		had := slices.Contains(i.labels, q.PathValue("name"))
		i.labels = without(i.labels, q.PathValue("name"))
		return had
	})
	edit("POST", "/assignees", func(_ *request, in issueInput) bool {
		eligible := slices.DeleteFunc(in.Assignees, func(login string) bool { return !i.repo.rights[login].allows(Read) })
		i.assignees = append(without(i.assignees, eligible...), eligible...)
		return true
	})
	edit("DELETE", "/assignees", func(_ *request, in issueInput) bool {
		i.assignees = without(i.assignees, in.Assignees...)
		return true
	})
	edit("POST", "/sub_issues", func(_ *request, in issueInput) bool {
		child := byID(in.Child)
		if child == nil || child.parent != nil {
			return false
		}
		child.parent = i
		return true
	})
	edit("POST", "/dependencies/blocked_by", func(_ *request, in issueInput) bool {
		blocker := byID(in.Blocker)
		if blocker == nil || slices.Contains(i.blockers, blocker) {
			return false
		}
		i.blockers = append(i.blockers, blocker)
		return true
	})
}

func (i *Issue) patch(in issueInput) (valid bool) {
	if in.Body != nil {
		if len([]rune(*in.Body)) > maxCommentLength {
			return false
		}
		i.Texts[0] = *in.Body
	}
	i.Title = cmp.Or(in.Title, i.Title)
	switch in.State {
	case "open":
		i.closedAs = ""
	case "closed":
		i.closedAs = cmp.Or(in.Reason, "completed")
	}
	return true
}

func without(set []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(set), func(name string) bool { return slices.Contains(names, name) })
}

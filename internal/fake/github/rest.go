package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

func (s *Server) route() {
	s.forApp("GET /app", s.getApp)
	s.forApp("GET /repos/{owner}/{repo}/installation", s.getInstallation)
	s.forApp("POST /app/installations/{id}/access_tokens", s.createToken)
	s.forToken("GET /user", s.getUser)
	s.forToken("/", func(*request) response { return notFound })

	s.forRepo("GET", "", "metadata", Read, (*Repo).get)
	s.forRepo("GET", "/collaborators/{user}/permission", "metadata", Read, (*Repo).getPermission)
	s.forRepo("GET", "/collaborators", "metadata", Read, (*Repo).listCollaborators)
	s.forRepo("GET", "/branches/{branch...}", "contents", Read, (*Repo).getBranch)
	s.forRepo("GET", "/activity", "contents", Read, (*Repo).listActivity)
	s.forRepo("GET", "/git/ref/{ref...}", "contents", Read, (*Repo).getRef)

	s.forRepo("GET", "/pulls", "pull_requests", Read, (*Repo).listPulls)
	s.forRepo("GET", "/pulls/{number}", "pull_requests", Read, (*Repo).getPull)
	s.forRepo("GET", "/commits/{ref}/pulls", "pull_requests", Read, (*Repo).listPullsOfCommit)
	s.forRepo("GET", "/issues/{number}/comments", "pull_requests", Read, (*Repo).listComments)
	s.forRepo("POST", "/issues/{number}/comments", "pull_requests", Write, (*Repo).createComment)
	s.forRepo("PATCH", "/issues/comments/{id}", "pull_requests", Write, (*Repo).editComment)

	s.forRepo("POST", "/check-runs", "checks", Write, (*Repo).createCheckRun)
	s.forRepo("GET", "/check-runs/{id}", "checks", Read, (*Repo).getCheckRun)
	s.forRepo("PATCH", "/check-runs/{id}", "checks", Write, (*Repo).updateCheckRun)
	s.forRepo("GET", "/commits/{ref}/check-runs", "checks", Read, (*Repo).listCheckRuns)

	s.forRepo("POST", "/deployments", "deployments", Write, (*Repo).createDeployment)
	s.forRepo("GET", "/deployments", "deployments", Read, (*Repo).listDeployments)
	s.forRepo("POST", "/deployments/{id}/statuses", "deployments", Write, (*Repo).createDeploymentStatus)
	s.forRepo("GET", "/deployments/{id}/statuses", "deployments", Read, (*Repo).listDeploymentStatuses)

	s.forRepo("POST", "/actions/workflows/{file}/dispatches", "actions", Write, (*Repo).startWorkflow)

	s.routeReviews()
	s.routeEdits()
	s.routeReferences()
	s.routeDeliveries()
	s.routeRegistration()
	s.routeActions()
	s.routeUserFlow()
}

func (s *Server) handle(pattern string, handler func(*request) response) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		defer s.write()()
		handler(&request{Request: r, site: s.URL}).send(w)
	})
}

func (s *Server) forApp(pattern string, handler func(*request) response) {
	s.handle(pattern, func(q *request) response {
		if wrong := s.checkJWT(q.Request); wrong != "" {
			return refuse(http.StatusUnauthorized, wrong)
		}
		return handler(q)
	})
}

func (s *Server) forToken(pattern string, handler func(*request) response) {
	s.handle(pattern, func(q *request) response {
		var valid bool
		if q.token, valid = s.authenticate(q.Request); !valid {
			return refuse(http.StatusUnauthorized, "Bad credentials")
		}
		return handler(q)
	})
}

func (s *Server) forRepo(method, path, scope string, needed Permission, handler func(*Repo, *request) response) {
	s.forToken(method+" /repos/{owner}/{repo}"+path, func(q *request) response {
		r := s.repoNamed(q.PathValue("owner") + "/" + q.PathValue("repo"))
		personal := q.token != nil && q.token.installation == 0
		switch {
		case r == nil || q.token.rightTo(r, "metadata") == None:
			return notFound
		case needed == Write && q.token == nil:
			return needsToken
		case personal && needed == Write && scope == "checks":
			return refuse(http.StatusForbidden, "You must authenticate via a GitHub App.")
		case personal && scope == "pull_requests": // whoever can read can comment
		case !q.token.rightTo(r, scope).allows(needed):
			return notForApps
		}
		return handler(r, q)
	})
}

type request struct {
	*http.Request
	site  string
	token *token
}

// decode reads the body, which may be empty.
func (q *request) decode(into any) bool {
	err := json.NewDecoder(q.Body).Decode(into)
	return err == nil || errors.Is(err, io.EOF)
}

// number returns a part of the path, or 0, which names nothing.
func (q *request) number(name string) int64 {
	n, _ := strconv.ParseInt(q.PathValue(name), 10, 64)
	return n
}

// wants reports whether a filter in the query is absent or has this value.
func (q *request) wants(filter, value string) bool {
	return cmp.Or(q.URL.Query().Get(filter), value) == value
}

type response struct {
	status int
	body   any
	link   string
}

func (r response) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	if r.link != "" {
		w.Header().Set("Link", r.link)
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(encode(r.body)) // into memory
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

type messageJSON struct {
	Message string `json:"message"`
}

func ok(body any) response      { return response{status: http.StatusOK, body: body} }
func created(body any) response { return response{status: http.StatusCreated, body: body} }

func refuse(status int, message string) response {
	return response{status: status, body: messageJSON{cmp.Or(message, http.StatusText(status))}}
}

func invalid(format string, args ...any) response {
	return refuse(http.StatusUnprocessableEntity, fmt.Sprintf(format, args...))
}

var (
	notFound   = refuse(http.StatusNotFound, "")
	badJSON    = refuse(http.StatusBadRequest, "Problems parsing JSON")
	needsToken = refuse(http.StatusUnauthorized, "Requires authentication")
	notForApps = refuse(http.StatusForbidden, "Resource not accessible by integration")
)

// paged answers with the page of items that the query asks for.
func paged[T, J any](q *request, items []T, render func(T) J) response {
	query := q.URL.Query()
	positive := func(name string, otherwise int) int {
		n, _ := strconv.Atoi(query.Get(name))
		return cmp.Or(max(n, 0), otherwise)
	}
	size := min(positive("per_page", 30), 100)
	last := max(1, (len(items)+size-1)/size)
	page := min(positive("page", 1), last+1)

	var links []string
	link := func(rel string, page int) {
		query.Set("page", strconv.Itoa(page))
		path, _, _ := strings.Cut(q.RequestURI, "?")
		links = append(links, fmt.Sprintf(`<%s%s?%s>; rel="%s"`, q.site, path, query.Encode(), rel))
	}
	if page < last {
		link("next", page+1)
		link("last", last)
	}
	if page > 1 {
		link("prev", page-1)
		link("first", 1)
	}
	body := []J{}
	for _, item := range items[min((page-1)*size, len(items)):min(page*size, len(items))] {
		body = append(body, render(item))
	}
	return response{status: http.StatusOK, body: body, link: strings.Join(links, ", ")}
}

// newestFirst returns the items that keep accepts, from last to first.
func newestFirst[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for i := len(items) - 1; i >= 0; i-- {
		if keep(items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, matches func(*T) bool) *T {
	for _, item := range items {
		if matches(item) {
			return item
		}
	}
	return nil
}

// orNull leaves a zero value out of JSON as GitHub does, with null.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

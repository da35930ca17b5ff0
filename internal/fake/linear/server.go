// Package linear is a stateful stand-in for Linear's GraphQL API: one workspace with the teams ENG and OPS,
// and the project Shop in the first. Its Go methods play the people.
package linear

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Server is one workspace.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	requests []Request
	drop     int
	limited  time.Time
	lastID   int
	tokens   map[string]node // users by the header that they send

	users, teams, projects, labels, issues, comments, relations []node
}

// Request is one call.
type Request struct {
	Query     string
	Variables map[string]any
}

// Start serves a new stand-in on a loopback port, with any further teams of these keys.
func Start(teams ...string) *Server {
	s := &Server{tokens: map[string]node{}}
	for _, key := range append([]string{"ENG", "OPS"}, teams...) {
		var states []node
		for position, state := range []string{
			"Triage:triage", "Backlog:backlog", "Todo:unstarted", "In Progress:started", "In Review:started", "Done:completed", "Canceled:canceled", "Duplicate:duplicate",
		} {
			name, kind, _ := strings.Cut(state, ":")
			states = slices.Insert(states, 0, node{"id": s.newID(), "name": name, "type": kind, "position": position})
		}
		s.teams = append(s.teams, node{"id": s.newID(), "key": key, "states": states})
	}
	s.projects = []node{{"id": s.newID(), "name": "Shop", "teams": s.teams[:1]}}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

func (s *Server) newID() string {
	s.lastID++
	return fmt.Sprintf("00000000-0000-4000-8000-%012d", s.lastID)
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// AddUser adds a member, and returns an API key.
func (s *Server) AddUser(name string) string {
	unlock := s.lock()
	s.users = append(s.users, node{"id": s.newID(), "displayName": name, "name": name, "email": name + "@example.com", "active": true, "app": false})
	unlock()
	return s.AddKey(name)
}

// AddKey returns another API key of a member.
func (s *Server) AddKey(name string) string {
	defer s.lock()()
	key := "lin_api_" + rand.Text()
	s.tokens[key] = find(s.users, "name", name)
	return key
}

// Revoke ends an API key.
func (s *Server) Revoke(key string) {
	defer s.lock()()
	delete(s.tokens, key)
}

// RemoveTeam takes a team out of the workspace.
func (s *Server) RemoveTeam(key string) {
	defer s.lock()()
	s.teams = slices.DeleteFunc(slices.Clone(s.teams), func(team node) bool { return team["key"] == key })
}

// Open has someone open an issue in a team's Todo, and returns its id. One who is no member does so through an integration.
func (s *Server) Open(team, author, title string, labels ...string) string {
	defer s.lock()()
	t, user := find(s.teams, "key", team), find(s.users, "name", author)
	var ids []any
	for _, name := range labels {
		if find(s.labels, "name", name) == nil {
			s.labels = append(s.labels, node{"id": s.newID(), "name": name, "team": nil})
		}
		ids = append(ids, find(s.labels, "name", name)["id"])
	}
	issue := must(s.createIssue(user, node{"teamId": t["id"], "title": title, "labelIds": ids}))
	if user == nil {
		issue["externalUserCreator"] = node{"id": s.newID()}
	}
	return issue["id"].(string)
}

// OpenIn has a member open an issue in the Todo of a project of ENG's, which is made if need be, and returns its id.
func (s *Server) OpenIn(project, author, title string) string {
	id := s.Open("ENG", author, title)
	defer s.lock()()
	find(s.issues, "id", id)["project"] = s.project(project)
	return id
}

// AddProject gives ENG a project.
func (s *Server) AddProject(name string) {
	defer s.lock()()
	s.project(name)
}

func (s *Server) project(name string) node {
	if find(s.projects, "name", name) == nil {
		s.projects = append(s.projects, node{"id": s.newID(), "name": name, "teams": s.teams[:1]})
	}
	return find(s.projects, "name", name)
}

// Comment has someone comment. An integration relays the words of one who is no member under the first member's name.
func (s *Server) Comment(issue, author, body string) {
	defer s.lock()()
	comment := must(s.createComment(find(s.users, "name", author), node{"issueId": issue, "body": body}))
	if find(s.users, "name", author) == nil {
		comment["user"], comment["externalUser"] = s.users[0], node{"id": s.newID()}
	}
}

// Delete puts an issue in the trash.
func (s *Server) Delete(id string) {
	defer s.lock()()
	issue := find(s.issues, "id", id)
	issue["trashed"], issue["archivedAt"] = true, time.Now()
}

// Age makes all that has happened an hour old.
func (s *Server) Age() {
	defer s.lock()()
	for _, n := range slices.Concat(s.issues, s.comments) {
		for field, value := range n {
			if at, ok := value.(time.Time); ok {
				n[field] = at.Add(-time.Hour)
			}
		}
	}
}

// DropReplies has the next n mutations act, and then close the connection with no reply.
func (s *Server) DropReplies(n int) {
	defer s.lock()()
	s.drop = n
}

// Limit refuses all calls until a time.
func (s *Server) Limit(until time.Time) {
	defer s.lock()()
	s.limited = until
}

// Requests lists the calls so far.
func (s *Server) Requests() []Request {
	defer s.lock()()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	defer s.lock()()
	var in Request
	err := json.NewDecoder(r.Body).Decode(&in)
	s.requests = append(s.requests, in)
	var data node
	status, user := http.StatusBadRequest, s.tokens[r.Header.Get("Authorization")]
	switch {
	case err != nil:
	case user == nil:
		err = refusal{"Authentication required, not authenticated", "AUTHENTICATION_ERROR"}
	case time.Now().Before(s.limited):
		w.Header().Set("X-RateLimit-Requests-Remaining", "0")
		w.Header().Set("X-RateLimit-Requests-Reset", strconv.FormatInt(s.limited.UnixMilli(), 10))
		err = refusal{"Rate limit exceeded", "RATELIMITED"}
	default:
		status = http.StatusOK
		data, err = execute(s.root(user), in)
	}
	if s.drop > 0 && strings.HasPrefix(in.Query, "mutation") {
		s.drop--
		panic(http.ErrAbortHandler)
	}
	out := node{"data": data}
	if err != nil {
		known, _ := err.(refusal) //nolint:errorlint // never wrapped
		out = node{"data": nil, "errors": []node{{"message": err.Error(), "extensions": node{"code": known.code, "userError": known.code != ""}}}}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(out) // the client may have left
}

type refusal struct{ message, code string }

func (r refusal) Error() string { return r.message }

func badInput(message string) error { return refusal{message, "INPUT_ERROR"} }

func must(n node, err error) node {
	if err != nil {
		panic("Linear stand-in: " + err.Error())
	}
	return n
}

package trello

import (
	"net/http"
	"slices"
)

type hook struct{ token, callback string }

// createHook first asks the address whether it listens, as Trello does.
func (s *Server) createHook(q request) any {
	made := hook{q.by.token, q.in["callbackURL"]}
	if q.in["idModel"] != s.boardID {
		return invalid("idModel")
	} else if slices.Contains(s.hooks, made) {
		return refusal{http.StatusBadRequest, "A webhook with that callback, model, and token already exists"}
	}
	reply, err := http.Head(made.callback)
	if err == nil {
		reply.Body.Close()
	}
	if err != nil || reply.StatusCode != http.StatusOK {
		return refusal{http.StatusBadRequest, "URL (" + made.callback + ") did not return 200 status code"}
	}
	s.hooks = append(s.hooks, made)
	return named{ID: s.newID()}
}

// Hooks lists the addresses of the webhooks. Nothing is sent to them.
func (s *Server) Hooks() (addresses []string) {
	defer s.lock()()
	for _, h := range s.hooks {
		addresses = append(addresses, h.callback)
	}
	return addresses
}

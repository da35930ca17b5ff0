// Package clawhub stands in for the part of ClawHub that says which version of a skill is the newest.
package clawhub

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
)

// Server is a registry on loopback.
type Server struct {
	*httptest.Server

	mu     sync.Mutex
	latest map[string]map[string]string // by slug, then by owner
}

// Start returns an empty registry.
func Start() *Server {
	s := &Server{latest: map[string]map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/skills/{slug}", s.detail)
	s.Server = httptest.NewServer(mux)
	return s
}

// Publish makes a version the newest. An empty one lists the skill with none.
func (s *Server) Publish(owner, slug, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest[slug] == nil {
		s.latest[slug] = map[string]string{}
	}
	s.latest[slug][owner] = version
}

func (s *Server) detail(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slug, wanted := r.PathValue("slug"), r.FormValue("ownerHandle")
	var found []map[string]any
	for owner, version := range s.latest[slug] {
		if wanted != "" && wanted != owner {
			continue
		}
		detail := map[string]any{"skill": map[string]string{"slug": slug}, "owner": map[string]string{"handle": owner}, "latestVersion": nil}
		if version != "" {
			detail["latestVersion"] = map[string]string{"version": version}
		}
		found = append(found, detail)
	}
	switch len(found) {
	case 0:
		http.Error(w, "Skill not found", http.StatusNotFound)
	case 1:
		_ = json.NewEncoder(w).Encode(found[0])
	default: // a slug is unique only for one owner
		http.Error(w, `{"code":"AMBIGUOUS_SKILL_SLUG"}`, http.StatusConflict)
	}
}

package github

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// eventScopes has the permission without which an App cannot subscribe to an event.
var eventScopes = map[string]string{
	"push": "contents", "check_run": "checks", "check_suite": "checks", "merge_group": "merge_queues", "issue_comment": "issues", "issues": "issues",
	"pull_request": "pull_requests", "pull_request_review": "pull_requests", "pull_request_review_comment": "pull_requests",
	"pull_request_review_thread": "pull_requests",
}

type manifestJSON struct {
	Name, URL   string
	Public      bool
	Hook        struct{ URL string }  `json:"hook_attributes"`
	Redirect    string                `json:"redirect_url"`
	Callbacks   []string              `json:"callback_urls"`
	Permissions map[string]Permission `json:"default_permissions"`
	Events      []string              `json:"default_events"`
}

func (s *Server) routeManifests() {
	s.mux.HandleFunc("POST /settings/apps/new", s.register)
	s.mux.HandleFunc("POST /organizations/{org}/settings/apps/new", s.register)
	s.handle("POST /app-manifests/{code}/conversions", s.redeem)
	for _, path := range []string{"/apps/", "/github-apps/"} {
		s.mux.HandleFunc("GET "+path+"{slug}/installations/new", func(w http.ResponseWriter, r *http.Request) {
			defer s.read()()
			if path != s.appsPath() || r.PathValue("slug") != s.AppSlug {
				http.NotFound(w, r)
				return
			}
			fmt.Fprintln(w, "Install", s.AppSlug)
		})
	}
}

// register is the page that takes a manifest, with Maintainer logged in and pressing its button. The new App replaces the old.
func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	defer s.write()()
	org := r.PathValue("org")
	if org != "" && !s.registration.orgs[org] {
		http.NotFound(w, r)
		return
	}
	var m manifestJSON
	err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &m)
	if err == nil {
		err = s.checkManifest(m)
	}
	if err != nil {
		http.Error(w, "Invalid GitHub App configuration: "+err.Error(), http.StatusUnprocessableEntity)
		return
	}
	rights := Rights{m.Permissions, m.Events}
	s.registration.Settings = Settings{Asked: rights, Accepted: rights.clone()}
	s.registration.owner, s.registration.code = cmp.Or(org, Maintainer), rand.Text()
	s.AppSlug, s.webhooks.url = strings.ToLower(strings.ReplaceAll(m.Name, " ", "-")), m.Hook.URL
	s.userFlow.callbacks = m.Callbacks
	back := url.Values{"code": {s.registration.code}, "state": {r.URL.Query().Get("state")}}
	http.Redirect(w, r, m.Redirect+"?"+back.Encode(), http.StatusFound)
}

func (s *Server) checkManifest(m manifestJSON) error {
	switch {
	case m.URL == "" || m.Hook.URL == "" || m.Redirect == "":
		return fmt.Errorf("%q, %q and %q must be supplied", "url", "hook_attributes", "redirect_url")
	case len(m.Name) > 34:
		return fmt.Errorf("the name %q is too long", m.Name)
	case m.Permissions["merge_queues"] != "" && s.olderThan(12):
		return fmt.Errorf("the resource %q is not included in the list", "merge_queues")
	}
	for _, event := range m.Events {
		if !m.Permissions[eventScopes[event]].allows(Read) {
			return fmt.Errorf("default events are not supported by permissions: %s", event)
		}
	}
	return nil
}

func (s *Server) redeem(q *request) response {
	if q.PathValue("code") != s.registration.code {
		return notFound
	}
	s.registration.code = ""
	return created(struct {
		registrationJSON
		PEM           string `json:"pem"`
		WebhookSecret string `json:"webhook_secret"`
		ClientSecret  string `json:"client_secret"`
	}{s.registrationJSON(), string(s.PrivateKey()), s.WebhookSecret, s.ClientSecret})
}

package github

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Rights are an App's permissions and events, by GitHub's names for them.
type Rights struct {
	Permissions map[string]Permission `json:"permissions"`
	Events      []string              `json:"events"`
}

func (r Rights) clone() Rights { return Rights{maps.Clone(r.Permissions), slices.Clone(r.Events)} }

// Settings are what the App's owner and its installations have chosen. Webhooks are raised whatever the events.
type Settings struct {
	Asked, Accepted     Rights // by the App, and by every installation
	Suspended, AllRepos bool

	FormEncoded, NoSecret, InsecureSSL bool // as the API describes the webhook
}

type registration struct {
	Settings
	owner string
	orgs  map[string]bool
	code  string // that has not been redeemed yet
	rules map[string][]Rule
}

func newRegistration() registration {
	rights := Rights{maps.Clone(appScopes), []string{
		"check_run", "check_suite", "issue_comment", "issues", "merge_group", "pull_request", "pull_request_review", "pull_request_review_comment", "push",
	}}
	rights.Permissions["merge_queues"] = Read
	return registration{Settings: Settings{Asked: rights, Accepted: rights.clone()}, owner: Maintainer, orgs: map[string]bool{}, rules: map[string][]Rule{}}
}

func (s *Server) routeRegistration() {
	s.forApp("GET /app/hook/config", s.getHook)
	s.forToken("GET /users/{login}", s.getAccount)
	s.forRepo("GET", "/rules/branches/{branch...}", "metadata", Read, (*Repo).listRules)
	s.routeManifests()
}

// EditApp changes the settings. The function must not call the Server.
func (s *Server) EditApp(edit func(*Settings)) {
	defer s.write()()
	edit(&s.registration.Settings)
}

// NewOrg makes an account an organisation, as far as Apps are concerned.
func (s *Server) NewOrg(login string) {
	defer s.write()()
	s.registration.orgs[login] = true
}

// Install adds the repo to its owner's installation.
func (r *Repo) Install() {
	s := r.server
	defer s.write()()
	s.installations[r.Owner] = cmp.Or(s.installations[r.Owner], s.nextID())
	r.InstallationID = s.installations[r.Owner]
}

func (s *Server) accountJSON(login string) userJSON {
	account := s.userJSON(login)
	if s.registration.orgs[login] {
		account.Type = "Organization"
	}
	return account
}

func (s *Server) getAccount(q *request) response {
	login := q.PathValue("login")
	if s.version != "" && q.token == nil {
		return refuse(http.StatusUnauthorized, "Must authenticate to access this API.") // private mode
	}
	for _, r := range s.repos {
		if strings.EqualFold(r.Owner, login) {
			return ok(s.accountJSON(r.Owner))
		}
	}
	return notFound
}

type registrationJSON struct {
	appJSON
	ClientID string   `json:"client_id"`
	Owner    userJSON `json:"owner"`
	Rights
}

func (s *Server) registrationJSON() registrationJSON {
	app := s.appJSON()
	app.HTMLURL = s.URL + s.appsPath() + s.AppSlug
	return registrationJSON{app, ClientID, s.accountJSON(s.registration.owner), s.registration.Asked}
}

func (s *Server) getApp(*request) response { return ok(s.registrationJSON()) }

func (s *Server) getInstallation(q *request) response {
	r := s.repoNamed(q.PathValue("owner") + "/" + q.PathValue("repo"))
	if r == nil || r.InstallationID == 0 {
		return notFound
	}
	body := struct {
		ID        int64    `json:"id"`
		AppID     int64    `json:"app_id"`
		AppSlug   string   `json:"app_slug"`
		Account   userJSON `json:"account"`
		HTMLURL   string   `json:"html_url"`
		Selection string   `json:"repository_selection"`
		Suspended *string  `json:"suspended_at"`
		Rights
	}{
		r.InstallationID, s.AppID, s.AppSlug, s.accountJSON(r.Owner),
		fmt.Sprintf("%s/settings/installations/%d", s.URL, r.InstallationID), "selected", nil, s.registration.Accepted,
	}
	if s.registration.AllRepos {
		body.Selection = "all"
	}
	if s.registration.Suspended {
		body.Suspended = new("2026-01-02T03:04:05Z")
	}
	return ok(body)
}

func (s *Server) getHook(*request) response {
	if s.webhooks.url == "" {
		return notFound
	}
	config := map[string]string{"url": s.webhooks.url, "content_type": "json", "insecure_ssl": "0", "secret": "********"}
	if s.registration.FormEncoded {
		config["content_type"] = "form"
	}
	if s.registration.InsecureSSL {
		config["insecure_ssl"] = "1"
	}
	if s.registration.NoSecret {
		delete(config, "secret")
	}
	return ok(config)
}

// Rule is one rule of a ruleset, which the API describes and nothing enforces.
type Rule struct {
	Type   string
	Checks []string // for required_status_checks
}

// AllBranches stands for each branch in SetRules, also one that does not exist.
const AllBranches = "~ALL"

func (r *Repo) rulesOf(branch string) []Rule {
	rules := r.server.registration.rules
	return slices.Concat(rules[r.FullName+":"+branch], rules[r.FullName+":"+AllBranches])
}

// SetRules replaces the rules of a branch.
func (r *Repo) SetRules(branch string, rules ...Rule) {
	defer r.server.write()()
	r.server.registration.rules[r.FullName+":"+branch] = rules
}

func (r *Repo) listRules(q *request) response {
	if r.server.olderThan(11) {
		return notFound
	}
	type check struct {
		Context string `json:"context"`
	}
	type ruleJSON struct {
		Type       string `json:"type"`
		Parameters struct {
			Checks []check `json:"required_status_checks,omitempty"`
		} `json:"parameters,omitzero"`
	}
	return paged(q, r.rulesOf(q.PathValue("branch")), func(rule Rule) ruleJSON {
		body := ruleJSON{Type: rule.Type}
		for _, name := range rule.Checks {
			body.Parameters.Checks = append(body.Parameters.Checks, check{name})
		}
		return body
	})
}

package github

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/oauth2"
)

// ClientID is the App's, for its user flow.
const ClientID = "Iv23liStandIn"

// userFlow is the state of the App's user flow.
type userFlow struct {
	visitor   string
	callbacks []string
	grants    map[string]grant // by code
}

type grant struct{ user, challenge, callback string }

// AllowCallback registers an address to which the user flow may lead back.
func (s *Server) AllowCallback(address string) {
	defer s.write()()
	s.userFlow.callbacks = append(s.userFlow.callbacks, address)
}

// LogIn says who is logged in to GitHub in every browser, and authorizes the App when asked. With "" they decline.
func (s *Server) LogIn(user string) {
	defer s.write()()
	s.userFlow.visitor = user
}

func (s *Server) routeUserFlow() {
	s.userFlow.grants = map[string]grant{}
	s.mux.HandleFunc("GET /login/oauth/authorize", s.authorize)
	s.mux.HandleFunc("POST /login/oauth/access_token", s.exchange)
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	defer s.write()()
	query := r.URL.Query()
	g := grant{s.userFlow.visitor, query.Get("code_challenge"), query.Get("redirect_uri")}
	back := url.Values{"state": {query.Get("state")}}
	switch {
	case query.Get("client_id") != ClientID:
		http.NotFound(w, r)
		return
	case !slices.Contains(s.userFlow.callbacks, g.callback):
		http.Error(w, "The redirect_uri is not associated with this application.", http.StatusBadRequest)
		return
	case g.challenge != "" && query.Get("code_challenge_method") != "S256":
		back.Set("error", "invalid_request")
	case g.user == "":
		back.Set("error", "access_denied")
	default:
		back.Set("code", rand.Text())
		s.userFlow.grants[back.Get("code")] = g
	}
	http.Redirect(w, r, g.callback+"?"+back.Encode(), http.StatusFound)
}

// exchange answers as a form, and with 200 even when it refuses.
func (s *Server) exchange(w http.ResponseWriter, r *http.Request) {
	defer s.write()()
	g, found := s.userFlow.grants[r.FormValue("code")]
	delete(s.userFlow.grants, r.FormValue("code"))
	answer := url.Values{}
	switch {
	case r.FormValue("client_id") != ClientID || r.FormValue("client_secret") != s.ClientSecret:
		answer.Set("error", "incorrect_client_credentials")
	case !found || g.challenge != "" && g.challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")):
		answer.Set("error", "bad_verification_code")
	case r.FormValue("redirect_uri") != g.callback:
		answer.Set("error", "redirect_uri_mismatch")
	default:
		text := "ghu_" + rand.Text() + rand.Text()[:10]
		s.tokens[text] = &token{user: g.user}
		answer = url.Values{"access_token": {text}, "token_type": {"bearer"}}
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	fmt.Fprint(w, answer.Encode())
}

package dashboard

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/github"
)

// The cookie ties GitHub's answer to the browser that asked, whichever replica gets it.
const signInCookie, signInLife = "clawup_sign_in", 10 * time.Minute

// onward lets a sign-in lead only to a page of the dashboard.
func onward(path string) string {
	if regexp.MustCompile(`^/fleets(/\.*[\w-][\w.-]*)+$`).MatchString(path) {
		return path
	}
	return "/"
}

func (d *Dashboard) signInPage(w http.ResponseWriter, r *http.Request) error {
	return d.render(w, http.StatusForbidden, "signin", frame{Title: "Sign in", Page: struct {
		GitHub, Link, Local bool
		URL, Next           string
	}{d.SignIn != nil, d.LinkKey != nil, d.MayView == nil, cmp.Or(d.URL, "URL"), onward(strings.TrimPrefix(r.URL.Path, Path))}})
}

func (d *Dashboard) toGitHub(w http.ResponseWriter, r *http.Request) error {
	if d.SignIn == nil {
		return errNoPage
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	d.setCookie(w, r, signInCookie, state+":"+verifier+":"+onward(r.FormValue("next")), signInLife)
	http.Redirect(w, r, d.SignIn.Page(state, verifier), http.StatusSeeOther)
	return nil
}

func refusal(login string) error {
	return &notice{http.StatusForbidden, "No access", "The dashboard is for people with write access to a fleet repo. " +
		login + " has none, or is the login of an agent."}
}

func (d *Dashboard) fromGitHub(w http.ResponseWriter, r *http.Request) error {
	if d.SignIn == nil {
		return errNoPage
	}
	var parts []string
	if cookie, err := r.Cookie(signInCookie); err == nil {
		parts = strings.Split(cookie.Value, ":")
	}
	if len(parts) != 3 || parts[0] == "" || subtle.ConstantTimeCompare([]byte(parts[0]), []byte(r.FormValue("state"))) != 1 {
		return &notice{http.StatusForbidden, "Not signed in", "This sign-in began in another browser or at another address, or took too long. Start again."}
	}
	d.setCookie(w, r, signInCookie, "", -time.Second)
	if r.FormValue("code") == "" {
		return &notice{http.StatusForbidden, "Not signed in", "The App was not authorized on GitHub."}
	}
	login, err := d.SignIn.Login(r.Context(), r.FormValue("code"), parts[1])
	if errors.Is(err, github.ErrSignIn) {
		d.Log.Warn("a sign-in failed", "error", err)
		return &notice{http.StatusForbidden, "Not signed in", "GitHub refused the sign-in. Start again. If it goes on, check CLAWUP_CLIENT_ID and CLAWUP_CLIENT_SECRET."}
	} else if err != nil {
		return err
	}

	fleets := make([]string, len(d.Fleets))
	var group errgroup.Group
	group.SetLimit(8)
	for i, fleet := range d.Fleets {
		group.Go(func() error {
			may, err := d.ask(r.Context(), fleet, Visitor{Login: login})
			if may {
				fleets[i] = strings.ToLower(fleet)
			}
			return err
		})
	}
	doubt := group.Wait() // one fleet's trouble keeps nobody from another
	if fleets = slices.DeleteFunc(fleets, func(fleet string) bool { return fleet == "" }); len(fleets) == 0 {
		return cmp.Or(doubt, refusal(login))
	}
	d.Log.Info("signed in to the dashboard", "login", login)
	return d.begin(w, r, session{Visitor{Login: login}, fleets}, onward(parts[2]))
}

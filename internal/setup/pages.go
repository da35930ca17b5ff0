package setup

import (
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/github"
)

var (
	//go:embed start.html
	startHTML string
	startPage = template.Must(template.New("start").Funcs(template.FuncMap{"plain": strings.NewReplacer("`", "").Replace}).Parse(startHTML))
)

const returnPath = "/created"

func (f *Flow) pages() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", f.start)
	mux.HandleFunc("GET "+returnPath, f.created)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "strict-origin")
		here := url.URL{Host: r.Host}
		if !isLoopback(here.Hostname()) || subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(f.state)) != 1 {
			http.Error(w, "This address is not from this run of `clawup app create`. Open the one that it printed.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// start offers one form, or both if GitHub has not told what type the owner is.
func (f *Flow) start(w http.ResponseWriter, r *http.Request) {
	type form struct {
		Action, Manifest string
		InOrg            bool
	}
	page := struct {
		Name, Owner, Webhook string
		Needs                []github.Need
		Forms                []form
	}{Name: f.Name, Owner: f.owner.Login, Webhook: f.webhook, Needs: github.NeedsOf(f.owner.Type != github.Person, f.server)}
	for _, kind := range []string{github.Organisation, github.Person} {
		if f.owner.Type != "" && f.owner.Type != kind {
			continue
		}
		inOrg := kind == github.Organisation
		manifest, err := json.Marshal(github.Manifest{
			Name: f.Name, Homepage: f.GitHub.Server + "/" + f.Repos[0], Webhook: f.webhook, Needs: github.NeedsOf(inOrg, f.server),
			Redirect: "http://" + r.Host + returnPath, // through a tunnel, the browser's port is not this one
			Callback: f.root() + dashboard.CallbackPath,
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		action := f.GitHub.AppsPage(github.Account{Login: f.owner.Login, Type: kind}) + "/new?state=" + f.state
		page.Forms = append(page.Forms, form{action, string(manifest), inOrg})
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = startPage.Execute(w, page) // the browser may have left
}

func (f *Flow) created(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	if code == "" {
		http.Error(w, "GitHub sent no code. Go back, and create the App there.", http.StatusBadRequest)
		return
	}
	app, err := f.redeem(r.Context(), code)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	http.Redirect(w, r, app.InstallPage(), http.StatusSeeOther)
}

// Package dashboard shows fleets in a browser, and changes nothing. A page is made from records, and so waits for no host.
// docs/dashboard.md describes the whole.
package dashboard

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/store"
)

// Path is where the dashboard is served.
const Path = "/dashboard"

// CallbackPath is where GitHub sends a visitor back to.
const CallbackPath = Path + "/callback"

// Records are the shelves of a store.Store, which replicas share, or of a store.Folder.
type Records interface {
	Put(ctx context.Context, shelf store.Shelf, records ...store.Record) error
	First(ctx context.Context, shelf store.Shelf, id string) (bool, error)
	Heads(ctx context.Context, shelf store.Shelf) ([]store.Record, error)
	Get(ctx context.Context, shelf store.Shelf, id string) (store.Record, error)
}

// Config is what a Dashboard needs.
type Config struct {
	Fleets  []string // as owner/name, in any letter case
	Records Records
	// Open opens a fleet as it is now. The dashboard closes it.
	Open     func(ctx context.Context, fleet string) (*controller.Fleet, error)
	Queues   func(ctx context.Context, fleet string) (map[string]*queue.Ledger, error)
	Redactor secret.Redactor
	Log      *slog.Logger

	// The rest is optional. With neither LinkKey nor SignIn, nobody gets in.
	URL     string // at which a browser finds the server's root, with no final slash
	GitHub  string // the site, for links to commits and pull requests
	LinkKey *secret.Key
	SignIn  *github.SignIn
	// MayView says whether a visitor may see a fleet. Without it, any key of LinkKey opens every fleet, and no login does.
	MayView func(ctx context.Context, fleet string, v Visitor) (bool, error)
}

// Visitor is who vouches for a session. One of the fields is set.
type Visitor struct {
	Login string `json:"login,omitempty"` // that GitHub has signed in
	Key   string `json:"key,omitempty"`   // the recipient of the key that made a link
}

// Dashboard serves all below Path. It does nothing while nobody asks.
type Dashboard struct {
	Config
	base    string // Path as a browser sees it
	handler func() http.Handler

	life context.Context // of what outlasts its request
	end  context.CancelFunc
	work sync.WaitGroup

	mu       sync.Mutex // guards the maps, their values and each start of work
	lookouts map[string]*lookout
	rights   map[claim]*right
	logs     chan struct{} // a place for each log that is being read
}

// New returns a Dashboard. Close it after use.
func New(config Config) *Dashboard {
	d := &Dashboard{Config: config, base: Path, lookouts: map[string]*lookout{}, rights: map[claim]*right{}, logs: make(chan struct{}, 4)}
	if u, err := url.Parse(d.URL); err == nil {
		d.base = u.EscapedPath() + Path
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.handler = sync.OnceValue(d.routes)
	return d
}

// Close ends the looks at hosts that are under way.
func (d *Dashboard) Close() {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.work.Wait()
}

// background is called with the lock held.
func (d *Dashboard) background(work func()) {
	if d.life.Err() == nil {
		d.work.Go(work)
	}
}

func (d *Dashboard) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(method, path string, page func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(method+" "+Path+path, func(w http.ResponseWriter, r *http.Request) { d.explain(w, r, page(w, r)) })
	}
	handle("GET", "", d.home)
	handle("GET", "/{$}", d.home)
	handle("GET", "/", func(http.ResponseWriter, *http.Request) error { return errNoPage })
	handle("GET", "/assets/{name}", serveAsset)
	handle("GET", "/github", d.toGitHub)
	handle("GET", strings.TrimPrefix(CallbackPath, Path), d.fromGitHub)
	handle("GET", linkPath, d.offerLink)
	handle("POST", linkPath, d.spendLink)
	handle("POST", "/sign-out", d.signOut)
	for path, page := range map[string]func(*visit) error{
		"":                   d.fleetPage,
		"/agents/{name}":     d.agentPage,
		"/agents/{name}/log": d.logPage,
		"/deployments":       d.deploymentsPage,
		"/deployments/{id}":  d.deploymentPage,
		"/plans/{commit}":    d.planPage,
	} {
		handle("GET", "/fleets/{owner}/{repo}"+path, d.guarded(page))
	}
	forms := http.NewCrossOriginProtection()
	if u, err := url.Parse(d.URL); err == nil && u.Host != "" {
		_ = forms.AddTrustedOrigin(u.Scheme + "://" + u.Host) // for a proxy that rewrites Host; it has both parts
	}
	return forms.Handler(mux)
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Robots-Tag", "noindex")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	r.Body = http.MaxBytesReader(w, r.Body, 8<<10)
	d.handler().ServeHTTP(w, r)
}

// Answered reports whether a response is a dashboard's.
func Answered(r *http.Response) bool {
	return slices.Contains(r.Header.Values("Content-Security-Policy"), policy)
}

// Welcome leads from the server's root to the dashboard.
func (d *Dashboard) Welcome(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, d.base+"/", http.StatusFound)
}

// Root takes a server's address as a person writes it, with or without Path, and returns it as Config.URL has it.
func Root(address string) (_ string, ok bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(address, "?#<>") {
		return "", false
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), Path), true
}

// served returns a fleet's name as the settings spell it, or nothing.
func (d *Dashboard) served(name string) string {
	if i := slices.IndexFunc(d.Fleets, func(fleet string) bool { return strings.EqualFold(fleet, name) }); i >= 0 {
		return d.Fleets[i]
	}
	return ""
}

func fleetPath(fleet string) string { return "/fleets/" + strings.ToLower(fleet) }

// shelfName holds the version of the records' form, so that releases which differ in that pass each other's by.
func shelfName(kind, fleet string) string { return kind + " v1 " + strings.ToLower(fleet) }

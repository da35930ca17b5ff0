package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strconv"
	"sync"

	"github.com/clawup/clawup/internal/store"
)

//go:embed pages assets
var files embed.FS

// templates are parsed for the first visitor, so a server that nobody looks at does not hold them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(files, "pages/*.html"))
})

// assetName changes with the file, so a browser can keep that for good.
func assetName(name string) (string, error) {
	data, err := files.ReadFile("assets/" + name)
	return fmt.Sprintf("%s?v=%.6x", name, sha256.Sum256(data)), err
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := "assets/" + r.PathValue("name")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		return errNoPage
	}
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, name)
	return nil
}

// frame is what every template gets.
type frame struct {
	Title, Tab string
	Every      int // seconds after which the page asks for itself again; zero for never
	Session    *session
	Page       any

	Base        string // the dashboard's path
	Fleet, Home string // the fleet's name, and its path
	Repo        string // its address on GitHub; may be empty
}

// commitView is what the template "commit" gets.
type commitView struct{ Repo, Commit string }

// Commit pairs a commit with where it can be seen.
func (f frame) Commit(commit string) commitView { return commitView{f.Repo, commit} }

func (d *Dashboard) show(v *visit, name string, f frame) error {
	f.Session, f.Fleet, f.Home = &v.session, v.fleet, d.base+fleetPath(v.fleet)
	if d.GitHub != "" {
		f.Repo = d.GitHub + "/" + v.fleet
	}
	return d.render(v.w, http.StatusOK, name, f)
}

func (d *Dashboard) render(w http.ResponseWriter, status int, name string, f frame) error {
	f.Base = d.base
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name+".html", f); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the browser may have left
	return nil
}

// notice is an error that is fit to show to anyone.
type notice struct {
	status      int
	Title, Text string
}

func (n *notice) Error() string { return n.Text }

var errNoPage = &notice{http.StatusNotFound, "Nothing here", "There is no such page, or it is not yours to see. If you have just been given access, sign in again."}

// explain shows why a page could not be made.
func (d *Dashboard) explain(w http.ResponseWriter, r *http.Request, cause error) {
	n, fit := errors.AsType[*notice](cause)
	var err error
	switch {
	case cause == nil:
		return
	case errors.Is(cause, errSignedOut):
		err = d.signInPage(w, r)
	case errors.Is(cause, store.ErrNoRecord):
		n = errNoPage
	case !fit:
		d.Log.Warn("could not make a page of the dashboard", "error", d.Redactor.Redact(cause.Error()))
		n = &notice{http.StatusInternalServerError, "This page could not be made", "Try again in a moment. clawup's log has the cause."}
	}
	if n != nil {
		f := frame{Title: n.Title, Page: n}
		if s, err := d.sessionOf(r); err == nil {
			f.Session = &s
		}
		err = d.render(w, n.status, "notice", f)
	}
	if err != nil {
		http.Error(w, "This page could not be made.", http.StatusInternalServerError)
	}
}

const rowsPerPage = 100

// pager leads through a long list.
type pager struct {
	Number, Of     int
	Previous, Next string // empty at the ends
}

func pageNumber(v *visit) int {
	number, _ := strconv.Atoi(v.FormValue("page")) // anything else means the first
	return max(number, 1)
}

func newPager(v *visit, pages int) pager {
	p := pager{Number: max(min(pageNumber(v), pages), 1), Of: pages}
	to := func(number int) string {
		if number < 1 || number > pages {
			return ""
		}
		query := v.URL.Query()
		query.Set("page", strconv.Itoa(number))
		return "?" + query.Encode()
	}
	p.Previous, p.Next = to(p.Number-1), to(p.Number+1)
	return p
}

func paged[T any](v *visit, rows []T) ([]T, pager) {
	p := newPager(v, (len(rows)+rowsPerPage-1)/rowsPerPage)
	rows = rows[(p.Number-1)*rowsPerPage:]
	return rows[:min(len(rows), rowsPerPage)], p
}

package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/store"
)

const (
	sessionCookie = "clawup_session"
	sessionLife   = 12 * time.Hour

	// From the first age on, a right is asked for again beside the page. From the second on, the page waits for the answer.
	rightFresh, rightStale = 2 * time.Minute, 5 * time.Minute
)

func sessionShelf() store.Shelf {
	return store.Shelf{Name: shelfName("session", ""), Life: sessionLife, Most: 2000, Room: 8 << 20}
}

// session is stored under the hash of its cookie, so the records let nobody in.
type session struct {
	Visitor
	Fleets []string `json:"fleets"` // that it could see when it began; it never gains one
}

func sessionID(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// setCookie removes the cookie for a life below zero.
func (d *Dashboard) setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: d.base, MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(d.URL, "https:") || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// begin starts a session, and leads to a path below the dashboard's.
func (d *Dashboard) begin(w http.ResponseWriter, r *http.Request, s session, next string) error {
	token := rand.Text()
	if err := d.Records.Put(r.Context(), sessionShelf(), store.Record{ID: sessionID(token), Body: encode(s)}); err != nil {
		return err
	}
	d.setCookie(w, r, sessionCookie, token, sessionLife)
	http.Redirect(w, r, d.base+next, http.StatusSeeOther)
	return nil
}

var errSignedOut = errors.New("not signed in")

func (d *Dashboard) sessionOf(r *http.Request) (s session, _ error) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return s, errSignedOut
	}
	record, err := d.Records.Get(r.Context(), sessionShelf(), sessionID(cookie.Value))
	if err != nil && !errors.Is(err, store.ErrNoRecord) {
		return s, err
	} else if json.Unmarshal([]byte(record.Body), &s) != nil {
		return s, errSignedOut
	} else if s.Login == "" && (d.LinkKey == nil || d.LinkKey.Only(s.Key) == nil) {
		return s, errSignedOut // the key of its link has been taken away
	}
	return s, nil
}

func (d *Dashboard) signOut(w http.ResponseWriter, r *http.Request) error {
	if _, err := d.sessionOf(r); err == nil {
		cookie, _ := r.Cookie(sessionCookie) // it has just been read
		if err := d.Records.Put(r.Context(), sessionShelf(), store.Record{ID: sessionID(cookie.Value)}); err != nil {
			return err
		}
	} else if !errors.Is(err, errSignedOut) {
		return err
	}
	d.setCookie(w, r, sessionCookie, "", -time.Second)
	http.Redirect(w, r, d.base+"/", http.StatusSeeOther)
	return nil
}

type claim struct {
	fleet string
	Visitor
}

// right is MayView's last word on a claim.
type right struct {
	granted bool
	asked   time.Time
	asking  bool
}

var errUnknownAccess = &notice{http.StatusServiceUnavailable, "Your access cannot be checked",
	"clawup could not find out whether you may see this, so it shows nothing. Try again in a moment. If it goes on, the App's log has the cause."}

func (d *Dashboard) ask(ctx context.Context, fleet string, v Visitor) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	asked := time.Now()
	granted, err := d.MayView(ctx, fleet, v)
	if err != nil {
		d.Log.Warn("could not check a visitor's access", "repo", fleet, "login", v.Login, "error", d.Redactor.Redact(err.Error()))
		return false, errUnknownAccess
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, old := range d.rights {
		if time.Since(old.asked) > rightStale {
			delete(d.rights, key)
		}
	}
	d.rights[claim{fleet, v}] = &right{granted: granted, asked: asked}
	return granted, nil
}

func (d *Dashboard) mayView(ctx context.Context, s session, fleet string) (bool, error) {
	switch {
	case fleet == "" || !slices.Contains(s.Fleets, strings.ToLower(fleet)):
		return false, nil
	case d.MayView == nil:
		return s.Login == "", nil
	}
	d.mu.Lock()
	known := d.rights[claim{fleet, s.Visitor}]
	if known == nil || time.Since(known.asked) > rightStale {
		d.mu.Unlock()
		return d.ask(ctx, fleet, s.Visitor)
	}
	defer d.mu.Unlock()
	if time.Since(known.asked) > rightFresh && !known.asking {
		known.asking = true
		d.background(func() { _, _ = d.ask(d.life, fleet, s.Visitor) }) // it logs a failure, and the right then runs out
	}
	return known.granted, nil
}

// visit is a request for a page of a fleet that the visitor may see.
type visit struct {
	*http.Request
	w http.ResponseWriter
	session
	fleet string
}

// guarded gives the same answer for a fleet that is somebody else's as for one that does not exist.
func (d *Dashboard) guarded(page func(*visit) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		s, err := d.sessionOf(r)
		if err != nil {
			return err
		}
		fleet := d.served(r.PathValue("owner") + "/" + r.PathValue("repo"))
		if may, err := d.mayView(r.Context(), s, fleet); err != nil {
			return err
		} else if !may {
			return errNoPage
		}
		return page(&visit{r, w, s, fleet})
	}
}

// home lists the visitor's fleets, or leads to the only one.
func (d *Dashboard) home(w http.ResponseWriter, r *http.Request) error {
	s, err := d.sessionOf(r)
	if err != nil {
		return err
	}
	type entry struct {
		Name, Path string
		Sight      *sight
	}
	var entries []entry
	var doubt error
	for _, fleet := range d.Fleets {
		if may, err := d.mayView(r.Context(), s, fleet); may {
			entries = append(entries, entry{Name: fleet, Path: d.base + fleetPath(fleet)})
		} else if err != nil {
			doubt = err
		}
	}
	switch {
	case len(entries) == 0 && doubt != nil:
		return doubt
	case len(entries) == 0 && s.Login == "":
		return errSignedOut
	case len(entries) == 0:
		return refusal(s.Login)
	case len(entries) == 1:
		http.Redirect(w, r, entries[0].Path, http.StatusSeeOther)
		return nil
	}
	for i, e := range entries {
		if entries[i].Sight, err = d.see(r.Context(), e.Name, 0); err != nil {
			return err
		}
	}
	return d.render(w, http.StatusOK, "fleets", frame{Title: "Fleets", Session: &s, Every: 5, Page: entries})
}

package dashboard

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/store"
)

// LinkLife is how long a link works.
const LinkLife = 10 * time.Minute

const (
	linkPath = "/link"
	skew     = 2 * time.Minute // by which the clock of a link's maker may be ahead
)

// Link returns an address that lets one browser see one fleet. root is the server's address.
// The token is in the fragment, which reaches no log, and no program that fetches the link for a preview.
func Link(root string, key *secret.Key, fleet string, now time.Time) string {
	text := fmt.Sprintf("%s:%d:%s", strings.ToLower(fleet), now.Unix(), rand.Text())
	return root + Path + linkPath + "#" + text + ":" + key.SignLink(text)
}

func (d *Dashboard) offerLink(w http.ResponseWriter, _ *http.Request) error {
	return d.render(w, http.StatusOK, "link", frame{Title: "Open the dashboard"})
}

func (d *Dashboard) spendLink(w http.ResponseWriter, r *http.Request) error {
	refuse := func(why string) error { return &notice{http.StatusForbidden, "This link does not work", why} }
	token := strings.TrimSpace(r.PostFormValue("link"))
	parts := strings.Split(token[strings.IndexByte(token, '#')+1:], ":")
	var s session
	if d.LinkKey != nil && len(parts) == 4 {
		s.Key, s.Fleets = d.LinkKey.LinkSigner(strings.Join(parts[:3], ":"), parts[3]), parts[:1]
	}
	if s.Key == "" {
		return refuse("It is cut short, or was not made with the key that this server has.")
	}
	fleet, nonce := parts[0], parts[2]
	made, _ := strconv.ParseInt(parts[1], 10, 64) // zero is too old
	switch age := time.Since(time.Unix(made, 0)); {
	case age > LinkLife:
		return refuse(fmt.Sprintf("A link lasts %.0f minutes. Make a new one.", LinkLife.Minutes()))
	case age < -skew:
		return refuse("The clock of the computer that made it is ahead of this server's.")
	case d.served(fleet) == "":
		return refuse("It is for " + fleet + ", which this server does not deploy.")
	}
	if may, err := d.mayView(r.Context(), s, d.served(fleet)); err != nil {
		return err
	} else if !may {
		return refuse("It was not made with the key that " + fleet + " has now.")
	}
	spent := store.Shelf{Name: "spent link", Life: LinkLife + 2*skew, Most: 100_000, Room: 1}
	if first, err := d.Records.First(r.Context(), spent, nonce); err != nil {
		return err
	} else if !first {
		return refuse("It has been used, and a link works once. Make a new one.")
	}
	d.Log.Info("a link to the dashboard was used", "repo", fleet)
	return d.begin(w, r, s, fleetPath(fleet))
}

package doctor

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/clawup/clawup/internal/dashboard"
)

func (p *patient) checkSignIn(ctx context.Context) result {
	signIn := p.SignIn()
	if signIn == nil {
		return say(Skipped, "nobody can sign in to the dashboard with GitHub: that takes CLAWUP_URL, CLAWUP_CLIENT_ID and CLAWUP_CLIENT_SECRET")
	} else if own := p.registration.ClientID; own != "" && own != p.ClientID {
		return fault("CLAWUP_CLIENT_ID is not this App's: set it to %s", own)
	}
	if why, err := signIn.Try(ctx); err != nil {
		return failed(err)
	} else if why != "" {
		return fault("GitHub refuses the settings (%s): compare CLAWUP_CLIENT_ID, CLAWUP_CLIENT_SECRET and the callback URL %s with %s",
			why, signIn.Callback, p.settingsPage())
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+dashboard.Path+"/", nil)
	if err != nil {
		return failed(err)
	}
	resp, err := pinger.Do(req)
	if err != nil {
		return fault("%s does not answer from here (%v): start `clawup serve`, and check CLAWUP_URL", req.URL, errors.Unwrap(err))
	}
	resp.Body.Close()
	switch {
	case !dashboard.Answered(resp):
		return warn("%s answers %s, and not as the dashboard does: check CLAWUP_URL, and have the proxy pass this path", req.URL, resp.Status)
	case p.Controller.Key == nil:
		return warn("without CLAWUP_KEY clawup cannot tell an agent from a person, so nobody gets in to see a fleet that has secrets.yaml")
	case !strings.HasPrefix(p.URL, "https:"):
		return warn("sessions travel to %s in the clear: put TLS in front of clawup, and change CLAWUP_URL", p.URL)
	}
	return ok("GitHub takes the client secret. It does not tell the callback URL, which must be %s", signIn.Callback)
}

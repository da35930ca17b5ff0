package server

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/secret"
)

// dashboardFromEnv reads the settings of the dashboard and of the metrics that name agents.
func (c *Config) dashboardFromEnv(getenv func(string) string) error {
	var faults [4]error
	if given := strings.TrimSpace(getenv("CLAWUP_URL")); given != "" {
		var ok bool
		if c.URL, ok = dashboard.Root(given); !ok {
			faults[0] = errors.New("CLAWUP_URL is not an address: write it as https://clawup.example.com")
		}
	}
	c.ClientID = strings.TrimSpace(getenv("CLAWUP_CLIENT_ID"))
	c.ClientSecret, faults[1] = secret.FromEnv(getenv, "CLAWUP_CLIENT_SECRET")
	c.MetricsToken, faults[2] = secret.FromEnv(getenv, "CLAWUP_METRICS_TOKEN")
	if faults[0] == nil && c.ClientID+c.ClientSecret != "" && (c.ClientID == "" || c.ClientSecret == "" || c.URL == "") {
		faults[3] = errors.New("signing in to the dashboard needs CLAWUP_CLIENT_ID, CLAWUP_CLIENT_SECRET and CLAWUP_URL: set all three, or neither of the first two")
	}
	if c.MetricsToken != "" && len(c.MetricsToken) < 16 {
		faults[2] = errors.New("CLAWUP_METRICS_TOKEN could be guessed: give it 16 or more random characters")
	}
	return errors.Join(faults[:]...)
}

func (s *server) makeDashboard() {
	view := s.flows.View()
	config := dashboard.Config{
		Fleets: s.Repos, Records: s.store, Open: view.Open, Queues: view.Queues, Log: s.Log,
		Redactor: secret.NewRedactor(s.WebhookSecret, s.ClientSecret, s.MetricsToken, s.Controller.HetznerToken),
		URL:      s.URL, GitHub: s.GitHub.Server, LinkKey: s.Controller.Key, MayView: s.mayView,
	}
	if s.ClientID != "" {
		config.SignIn = &github.SignIn{Endpoints: s.GitHub, ClientID: s.ClientID, ClientSecret: s.ClientSecret, Callback: s.URL + dashboard.CallbackPath}
	}
	s.dashboard = dashboard.New(config)
	s.flows.Gitops.Pages = s.dashboard
}

// mayView is true for a person with write access. An agent of another fleet is no person either, as far as that fleet can be read.
func (s *server) mayView(ctx context.Context, repo, login string) (bool, error) {
	gh, err := s.app.ClientFor(ctx, repo)
	writer := false
	if err == nil {
		writer, err = gh.CanWrite(ctx, login)
	}
	if errors.Is(err, github.ErrNotInstalled) {
		return false, nil
	} else if err != nil || !writer || !s.works() {
		return writer && err == nil, err
	}
	for _, fleet := range s.Repos {
		agents, err := s.flows.View().Logins(ctx, fleet)
		if _, invalid := errors.AsType[*controller.InvalidError](err); invalid {
			continue // as before the first merge, whose plan is the likeliest to be long
		}
		if agents.Has(login) {
			return false, nil
		} else if err := cmp.Or(err, agents.Gap()); err != nil && fleet == repo {
			return false, err
		}
	}
	return true, nil
}

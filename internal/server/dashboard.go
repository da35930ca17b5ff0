package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/problem"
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

// SignIn is nil if the App is not set up for it.
func (c Config) SignIn() *github.SignIn {
	if c.ClientID == "" || c.ClientSecret == "" || c.URL == "" {
		return nil
	}
	return &github.SignIn{Endpoints: c.GitHub, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Callback: c.URL + dashboard.CallbackPath}
}

func (s *server) makeDashboard() {
	view := s.flows.View()
	config := dashboard.Config{
		Fleets: s.Repos, Records: s.store, Open: view.Open, Queues: view.Queues, Log: s.Log,
		Redactor: s.redactor,
		URL:      s.URL, GitHub: s.GitHub.Server, LinkKey: s.Controller.Key, SignIn: s.SignIn(), MayView: s.mayView,
	}
	s.dashboard = dashboard.New(config)
	s.flows.Gitops.Pages = s.dashboard
}

func (s *server) mayView(ctx context.Context, repo string, v dashboard.Visitor) (bool, error) {
	gh, err := s.app.ClientFor(ctx, repo)
	if errors.Is(err, github.ErrNotInstalled) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if v.Login != "" {
		if writer, err := gh.CanWrite(ctx, v.Login); err != nil || !writer {
			return false, err
		}
	}
	file, err := s.secretFile(ctx, gh)
	switch {
	case err != nil:
		return false, err
	case v.Login != "":
		return s.isPerson(ctx, repo, file, v.Login)
	case file == nil: // nothing says which of several keys is this fleet's
		return len(s.Controller.Key.Each()) == 1, nil
	}
	return v.Key == file.Recipient || v.Key == file.Next, nil
}

// secretFile reads the default branch's, whatever is wrong with the other files. Before the first merge there is none.
func (s *server) secretFile(ctx context.Context, gh *github.Client) (*secret.File, error) {
	settings, err := gh.Settings(ctx)
	if err != nil {
		return nil, err
	}
	tip, err := gh.Tip(ctx, settings.DefaultBranch)
	if err != nil {
		return nil, err
	}
	tree, err := s.flows.Gitops.Files(ctx, gh, settings, tip)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(tree.FS, secret.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var problems problem.List
	if file := secret.ParseFile(secret.FileName, data, &problems); file != nil {
		return file, nil
	}
	return nil, &controller.InvalidError{Problems: problems}
}

// isPerson fails unless it can read the tokens of this fleet's agents. One with no secrets.yaml has no id, and so no hosts.
// An agent of another fleet is no person either, as far as that fleet can be read.
func (s *server) isPerson(ctx context.Context, repo string, file *secret.File, login string) (bool, error) {
	if !s.works() && file == nil {
		return true, nil
	} else if !s.works() {
		return false, errors.New("clawup cannot tell an agent from a person without " + secret.KeyVariable)
	} else if file != nil {
		if _, err := file.Unlock(s.Controller.Key); err != nil {
			return false, err
		}
	}
	for _, fleet := range s.Repos {
		agents, err := s.flows.View().Logins(ctx, fleet)
		if agents.Has(login) {
			return false, nil
		} else if err := cmp.Or(err, agents.Gap()); err != nil && fleet == repo && file != nil {
			return false, err
		}
	}
	return true, nil
}

package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
)

// githubTokens are the names, in order, of the token with which the command line reaches work repos and issues.
var githubTokens = []string{"GH_TOKEN", "GITHUB_TOKEN"}

// own reads a token of the controller's, which the command line may keep in secrets.yaml.
func (f *Fleet) own(name string) string {
	value, _, _ := f.secret(name) // one that is damaged is reported as missing
	if value == "" {
		value, _ = secret.FromEnv(f.config.getenv, name)
	}
	return strings.TrimSpace(value)
}

// TellOwner sends text to the fleet's Slack or Telegram. The error is notify.ErrNoTarget if it has neither.
func (f *Fleet) TellOwner(ctx context.Context, text string) error {
	sender, err := notify.New(notify.Target(f.Files.Notify), func(name string) string {
		switch name {
		case notify.SlackTokenVariable, notify.TelegramTokenVariable:
			return f.own(name)
		case notify.SlackTokenVariable + "_FILE", notify.TelegramTokenVariable + "_FILE":
			return "" // own has read it
		}
		return f.config.getenv(name)
	})
	if err != nil {
		return err
	}
	return sender.Send(ctx, f.Redactor()(text))
}

// GitHubAsUser returns a client that acts with the token of whoever runs the command line.
func (f *Fleet) GitHubAsUser(ctx context.Context, repo string) (*github.Client, error) {
	token := cmp.Or(f.own(githubTokens[0]), f.own(githubTokens[1]))
	if token == "" {
		return nil, tracker.Refuse("%s cannot be reached without a token: set %s, and run `clawup start`", repo, strings.Join(githubTokens, " or "))
	}
	site, err := github.NewEndpoints(f.config.getenv("GITHUB_API_URL"), f.config.getenv("GITHUB_SERVER_URL"))
	if err != nil {
		return nil, err
	}
	login, err := github.NewClient(site, repo, token, "").LoginOf(ctx, token)
	if err != nil {
		return nil, fmt.Errorf("asking GitHub whose token this is: %w", err)
	}
	return github.NewClient(site, repo, token, login), nil
}

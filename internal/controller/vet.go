package controller

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

var githubToken = regexp.MustCompile(`\b(gh[pousr]_[\w.-]{8,}|github_pat_\w{8,})`)

const parallelChecks = 8

// vet refuses to hand an agent the means to deploy, under whatever name the manifest asks for them.
func (f *Fleet) vet(ctx context.Context) error {
	tokens, err := f.agentTokens()
	if err != nil || f.repo == "" {
		return err
	}
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(parallelChecks)
	for token, name := range tokens {
		checks.Go(func() error {
			can, err := github.CanPush(ctx, f.config.GitHubAPI, f.repo, token)
			if err != nil {
				return fmt.Errorf("checking %s: %w", name, err)
			}
			if can {
				return fmt.Errorf("%s could push to the default branch of %s, so an agent could deploy itself: "+
					"use a token without write access to that repo, or add a ruleset that requires an approved pull request", name, f.repo)
			}
			return nil
		})
	}
	return checks.Wait()
}

// agentTokens maps each to the name of a secret that holds it. The error tells of a secret that no host may have.
func (f *Fleet) agentTokens() (tokens map[string]string, err error) {
	tokens = map[string]string{}
	holdsCredential := f.config.CredentialFinder()
	seen := map[release.Secret]bool{}
	for _, r := range f.releases.Releases {
		given := append([]release.Secret{}, r.Secrets...)
		for _, v := range r.Env {
			given = append(given, release.Secret{Env: v.Name, Literal: v.Value})
		}
		for _, s := range given {
			if seen[s] {
				continue
			}
			seen[s] = true
			name, value := cmp.Or(s.Name, s.Env, s.ID), s.Literal
			if s.Name != "" {
				value, _, _ = f.secret(s.Name) // the reconciler reports what is missing or damaged
			}
			if err == nil && holdsCredential(value) {
				err = fmt.Errorf("%s holds a credential of the controller's, which no host may have: give the agent one of its own", name)
			}
			for _, token := range githubToken.FindAllString(value, -1) {
				tokens[token] = name
			}
			if value = strings.TrimSpace(value); value != "" && (s.Env == "GITHUB_TOKEN" || s.Env == "GH_TOKEN") {
				tokens[value] = name
			}
		}
	}
	return tokens, err
}

// credentials lists the values that only the controller may have.
func (c Config) credentials() []string {
	values := []string{c.HetznerToken}
	if c.Key != nil {
		values = append(values, c.Key.RevealAll()...)
	}
	for _, name := range []string{
		"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "TAILSCALE_API_KEY", "TAILSCALE_OAUTH_CLIENT_SECRET", "TAILSCALE_AUTH_KEY",
		"CLAWUP_WEBHOOK_SECRET", "CLAWUP_APP_PRIVATE_KEY", "CLAWUP_SLACK_TOKEN", "CLAWUP_TELEGRAM_TOKEN",
		"CLAWUP_CLIENT_SECRET", "CLAWUP_METRICS_TOKEN", "CLAWUP_DATABASE_URL",
	} {
		value, _ := secret.FromEnv(c.getenv, name) // one that cannot be read is not in use
		values = append(values, strings.TrimSpace(value))
	}
	const shortest = 8 // anything shorter is a test's, and would be found by chance
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortest })
}

// CredentialFinder returns what reports whether a value holds a credential of the controller's.
func (c Config) CredentialFinder() func(value string) bool {
	own := c.credentials()
	return func(value string) bool {
		return slices.ContainsFunc(own, func(credential string) bool { return strings.Contains(value, credential) })
	}
}

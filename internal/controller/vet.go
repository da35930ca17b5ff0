package controller

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/release"
)

var githubToken = regexp.MustCompile(`\b(gh[pousr]_[\w.-]{8,}|github_pat_\w{8,})`)

const parallelChecks = 8

// vet refuses to hand an agent the means to deploy, under whatever name the manifest asks for them.
func (f *Fleet) vet(ctx context.Context) error {
	tokens := map[string]string{} // to the name of a secret that holds it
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
			if strings.Contains(value, f.config.HetznerToken) || strings.Contains(value, f.config.Key.Reveal()) {
				return fmt.Errorf("%s holds a credential of the controller's, which no host may have: give the agent one of its own", name)
			}
			for _, token := range githubToken.FindAllString(value, -1) {
				tokens[token] = name
			}
			if value = strings.TrimSpace(value); value != "" && (s.Env == "GITHUB_TOKEN" || s.Env == "GH_TOKEN") {
				tokens[value] = name
			}
		}
	}
	if f.repo == "" {
		return nil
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

package controller

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

// Tokens are the GitHub tokens that a fleet gives its agents.
type Tokens struct {
	All     []string
	ByAgent map[string]string // the one that the agent's tools use
	Unread  []string          // the names of required ones that this controller has no value for, sorted
}

// AgentTokens returns those of a tree's fleet, as far as this controller can read them. It needs no provider's credential.
func (c Config) AgentTokens(ctx context.Context, tree fleet.Tree) (Tokens, error) {
	files, releases, problems := release.Load(ctx, tree, c.Identities)
	if problems.Failed() {
		return Tokens{}, &InvalidError{problems}
	}
	if c.Key == nil || files.SecretFile == nil {
		return Tokens{}, nil // no such fleet can be opened
	}
	return (&Fleet{Files: files, config: c, releases: releases}).Tokens(), nil
}

// Tokens returns those of an open fleet.
func (f *Fleet) Tokens() Tokens {
	all, _ := f.agentTokens() // what an apply refuses hides no token
	tokens := Tokens{All: slices.Collect(maps.Keys(all)), ByAgent: map[string]string{}}
	for _, agent := range f.Files.AllAgents() {
		for _, s := range agent.Secrets {
			if s.Variable != "GITHUB_TOKEN" && s.Variable != "GH_TOKEN" {
				continue
			}
			value := s.Literal
			if s.Name != "" {
				value, _, _ = f.secret(s.Name)
			}
			if value = strings.TrimSpace(value); all[value] != "" {
				tokens.ByAgent[agent.Name] = value
			} else if value == "" && s.Name != "" && !s.Optional && !slices.Contains(tokens.Unread, s.Name) {
				tokens.Unread = append(tokens.Unread, s.Name)
			}
		}
	}
	slices.Sort(tokens.Unread)
	return tokens
}

package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/words"
)

// BoardProbe reads the board of sound files that have one: its tickets, its states and the user of each credential.
// With no way to GitHub in access, it takes the user's token.
func (c Config) BoardProbe(files *fleet.Fleet, repo string, access BoardAccess) Probe {
	return Probe{"tasks", func(ctx context.Context) (string, error) {
		if missing := c.MissingBoardSecrets(files); len(missing) > 0 {
			return "", lacking(missing)
		}
		f, err := probing{Config: c, files: files, repo: repo}.open(ctx)
		if err != nil {
			return "", err
		}
		access := access
		if access.GitHub == nil && slices.ContainsFunc(githubTokens, func(name string) bool { return f.own(name) != "" }) {
			cache, err := os.MkdirTemp("", "clawup-doctor-")
			if err != nil {
				return "", err
			}
			defer os.RemoveAll(cache)
			access.GitHub, access.Cache = f.GitHubAsUser, source.NewCache(cache, source.CacheOptions{})
		}
		board, err := f.Board(ctx, access)
		if err != nil {
			return "", err
		}
		open, err := board.List(ctx, "")
		if err != nil {
			return "", err
		} else if open.Problems.Failed() {
			return "", fmt.Errorf("a ticket cannot be read: %s", open.Problems[0])
		}
		if locked, err := board.Lockouts(ctx, false); err != nil || len(locked) > 0 {
			for _, agent := range slices.Sorted(maps.Keys(locked)) {
				err = errors.Join(err, locked[agent])
			}
			return "", err
		}
		states, err := board.(tracker.Board).States(ctx)
		if err != nil {
			return "", err
		}
		notes, err := checkStates(files, states)
		found := words.Count(len(open.Tickets), "open ticket") + " in " + registry.TaskSystems[files.Tasks.System].DisplayName
		return strings.Join(append([]string{found}, notes...), "; "), err
	}}
}

// checkStates tells where an engineer's ticket goes in place of a state that the board lacks.
func checkStates(files *fleet.Fleet, states []tracker.State) (notes []string, _ error) {
	var faults []error
	t := &files.Tasks
	for _, wanted := range [][2]string{{"inProgress", t.InProgress}, {"inReview", t.InReview}, {"done", t.Done}} {
		if i, err := tracker.FindState(states, wanted[1]); err != nil {
			faults = append(faults, fmt.Errorf("set tasks.states.%s: %w", wanted[0], err))
		} else if !strings.EqualFold(states[i].Name, wanted[1]) {
			notes = append(notes, fmt.Sprintf("%q stands for %q", states[i].Name, wanted[1]))
		}
	}
	return notes, errors.Join(faults...)
}

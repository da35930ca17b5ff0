package cli

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
)

// ownVariable matches the variables that clawup and its libraries read, whatever the fleet's files say.
var ownVariable = regexp.MustCompile(`(?i)^(PATH|HOME|USER|LANG|TZ|ZONEINFO|TMPDIR|HOMEBREW_PREFIX|GODEBUG|GOCOVERDIR|(HTTPS?|ALL|NO)_PROXY|` +
	`(XDG|SSL_CERT|CLAWUP|AWS|HCLOUD|TAILSCALE)_\w+|GH_TOKEN(_FILE)?|GITHUB_(TOKEN(_FILE)?|API_URL|SERVER_URL)|(LINEAR|TRELLO)_API_URL|` +
	`SYSTEMROOT|USERPROFILE|(LOCAL)?APPDATA|TE?MP)$`)

// pollerEnvironment leaves out the variables that the fleet has no use for now. The poller applies edits unseen,
// and one that came with a `git pull` could otherwise hand an agent any credential of the user's shell.
func (r *repo) pollerEnvironment(ctx context.Context) ([]string, error) {
	config, err := r.credentials()
	if err != nil {
		return nil, err
	}
	used, fallback := map[string]bool{}, config.Fallback
	config.Fallback = func(name string) (string, error) {
		used[name] = true
		return fallback(name)
	}
	f, err := r.openWith(ctx, config)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	f.Redactor() // it looks up every secret
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !used[name] && !ownVariable.MatchString(name)
	}), nil
}

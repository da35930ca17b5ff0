package fleet

import (
	"maps"
	"slices"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

const (
	hetznerToken = "HCLOUD_TOKEN"
	inTheClear   = "this secret is in the clear; store it with `clawup secrets set %[1]s` and write ${env:%[1]s}"
)

// pasted refuses a token in the place of a secret's name, since names are shown unmasked.
func (l *loading) pasted(name string, at yamlfile.Place) bool {
	if !secret.IsToken(name) {
		return false
	}
	l.errorf(at, "this is a token where a secret's name belongs; revoke it, store a new one with `clawup secrets set NAME`, and write the name here")
	return true
}

// misspelt refuses a key that is one slip from a known one. As a secret of the user's own, it could go to every agent.
func (l *loading) misspelt(key string, at yamlfile.Place) bool {
	for _, known := range slices.Concat(slices.Sorted(maps.Values(l.ownedSecrets)), tailscaleSecrets, []string{hetznerToken}) {
		if known != "" && problem.OneSlip(bare(key), bare(known)) {
			l.errorf(at, "unknown secret %q; did you mean %s? If it is another secret, list it under an agent's envVars", key, known)
			return true
		}
	}
	return false
}

// checkControllersSecrets looks at the manifest's entries for credentials that go to no host.
func (l *loading) checkControllersSecrets() {
	l.keptByController = map[string]bool{}
	for key, value := range l.Secrets {
		name, isReference := reference(value)
		if isReference && isControllers(key) {
			l.keptByController[name] = true
		}
		if sameKey(key, hetznerToken) && name != hetznerToken {
			l.warnf(l.At.In("secrets", key), "this has no effect, since the controller reads only its own %s; remove the line, and revoke the token if it is written here", hetznerToken)
		}
	}
}

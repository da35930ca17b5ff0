package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
)

// How the controller reaches hosts.
const (
	NetworkPublic    = "public"
	NetworkTailscale = "tailscale"
)

// The usual names of the controller's Tailscale secrets.
const (
	TailscaleClientID     = "TAILSCALE_OAUTH_CLIENT_ID"
	TailscaleClientSecret = "TAILSCALE_OAUTH_CLIENT_SECRET"
	TailscaleAPIKey       = "TAILSCALE_API_KEY"
	TailscaleAuthKey      = "TAILSCALE_AUTH_KEY" // the original's; clawup never uses it
)

var (
	tailscaleSecrets  = []string{TailscaleClientID, TailscaleClientSecret, TailscaleAPIKey, TailscaleAuthKey, "TAILNET_DNS_NAME"}
	tailscalePrefixes = map[string]string{TailscaleClientSecret: "tskey-client-", TailscaleAPIKey: "tskey-api-", TailscaleAuthKey: "tskey-auth-"}
	tagShape          = regexp.MustCompile(`^tag:[a-z][a-z0-9-]*$`)
)

// Tailscale is how hosts join the tailnet.
type Tailscale struct {
	Tag    string `yaml:"tag"`
	Mirror string `yaml:"mirror"` // a folder of Tailscale's archives
	SHA256 string `yaml:"sha256"` // of the mirror's archive, if that is not Tailscale's own
}

// TailscaleSecret says where the secret with one of the usual names is: where the manifest points, or else under that name.
func (f *Fleet) TailscaleSecret(variable string) Secret {
	for _, key := range registry.Table[string](f.Secrets).Names() {
		if !sameKey(key, variable) {
			continue
		}
		if name, ok := reference(f.Secrets[key]); ok {
			return Secret{Variable: variable, Name: name}
		} else if literal := strings.TrimSpace(f.Secrets[key]); literal != "" {
			return Secret{Variable: variable, Literal: literal}
		}
	}
	return Secret{Variable: variable, Name: variable}
}

func (l *loading) checkNetwork() {
	usual := NetworkPublic
	if l.checkTailscaleSecrets() {
		usual = NetworkTailscale
	}
	if l.Network = cmp.Or(lower(l.Network), usual); l.Network != NetworkPublic && l.Network != NetworkTailscale {
		l.errorf(l.At.In("network"), "unknown network %q; %s", l.Network, problem.Suggest(l.Network, []string{NetworkPublic, NetworkTailscale}))
	}

	t, at := &l.Tailscale, l.At.In("tailscale")
	if t.Tag = "tag:" + strings.TrimPrefix(cmp.Or(lower(t.Tag), "clawup"), "tag:"); !tagShape.MatchString(t.Tag) {
		l.errorf(at.In("tag"), "a tag starts with a letter and has only letters, digits and hyphens, as in tag:clawup")
	}
	l.checkURL(t.Mirror, at.In("mirror"))
	t.SHA256 = l.checksum(t.SHA256, at, "sha256")
}

// checkTailscaleSecrets reports whether the manifest names any.
func (l *loading) checkTailscaleSecrets() (named bool) {
	for key, value := range l.Secrets {
		i := slices.IndexFunc(tailscaleSecrets, func(variable string) bool { return sameKey(key, variable) })
		if i < 0 {
			continue
		}
		named = true
		_, isReference := reference(value)
		switch value = strings.TrimSpace(value); {
		case isReference:
		case strings.HasPrefix(value, "${"):
			l.errorf(l.At.In("secrets", key), "this is not a valid reference; write exactly ${env:NAME}")
		case strings.HasPrefix(value, "tskey-"):
			l.warnf(l.At.In("secrets", key), inTheClear, tailscaleSecrets[i])
		}
	}
	return named
}

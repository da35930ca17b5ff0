package setup

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/server"
)

var (
	innerName = regexp.MustCompile(`^[^.]*$|\.(local|internal|lan|home\.arpa)$`)
	// Carriers and Tailscale use these, and netip does not count them as private.
	sharedSpace = netip.MustParsePrefix("100.64.0.0/10")
)

// webhookURL takes the App's public address, with or without the scheme and the hook's path, and refuses one that GitHub cannot use.
func webhookURL(public string, site github.Endpoints) (string, error) {
	if public = strings.TrimSpace(public); !strings.Contains(public, "://") {
		public = "https://" + public
	}
	u, err := url.Parse(public)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return "", errors.New("--url is not an address: give the one at which GitHub will reach `clawup serve`, such as https://clawup.example.com")
	case u.User != nil || strings.ContainsAny(public, "?#<>'"):
		return "", errors.New("--url may have no user name, query or fragment: the webhook secret is what keeps strangers out")
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	own, _ := url.Parse(site.Server) // NewEndpoints has checked it
	switch {
	case isLoopback(host) && !isLoopback(own.Hostname()), site.Hosted() && !isPublic(host):
		return "", fmt.Errorf("%s cannot reach %s, and would refuse the App: give --url a public address, such as that of a proxy or a tunnel", own.Host, host)
	case site.Hosted() && u.Scheme == "http":
		return "", errors.New("webhooks would cross the Internet in the clear: give --url an https:// address")
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), server.HookPath)+server.HookPath, ""
	return u.String(), nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

func isPublic(host string) bool {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return !innerName.MatchString(host)
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !sharedSpace.Contains(ip.Unmap())
}

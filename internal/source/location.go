package source

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
)

var (
	scpLike = regexp.MustCompile(`^(\w[\w.-]*)@(\w[\w.-]*|\[[0-9a-fA-F:]+\]):([^\x00-\x20]+)$`)

	defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}

	// The URL is left out, because there is no telling where a malformed one holds a secret.
	errBadURL = errors.New("a Git URL must look like https://host/path, http://host/path, ssh://host/path or user@host:path; " +
		"file:// and local paths are not fetched")
)

// parseURL returns user@host:path as an ssh URL whose path may be relative.
func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if parts := scpLike.FindStringSubmatch(raw); parts != nil {
		u, err = &url.URL{Scheme: "ssh", User: url.User(parts[1]), Host: parts[2], Path: parts[3]}, nil
	}
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" ||
		strings.Trim(u.Path, "/") == "" || u.Path[0] == '-' {
		return nil, errBadURL
	}
	u.Host, u.Path, u.RawPath = strings.ToLower(u.Host), strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	return u, nil
}

func originOf(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

func withoutCredentials(u *url.URL) *url.URL {
	plain := *u
	plain.User = nil
	if u.Scheme == "ssh" && u.User != nil {
		plain.User = url.User(u.User.Username())
	}
	return &plain
}

package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"https://u:p@Example.com:8443/a/b.git/", "git@example.com:a/b", "ssh://git@[::1]/a", "file:///etc", "a@b:-c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := parseURL(raw)
		if err != nil {
			assert.Same(t, errBadURL, err, "the error quotes nothing")
			return
		}
		assert.Contains(t, []string{"https", "http", "ssh"}, u.Scheme)
		assert.True(t, u.Hostname() != "" && u.Path != "" && u.Path[0] != '-' && !strings.HasSuffix(u.Path, "/"))
		_, hasPassword := withoutCredentials(u).User.Password()
		assert.False(t, hasPassword)
		if u.Scheme != "ssh" { // a token is chosen by the origin, and sent to the written form
			if again, err := parseURL(withoutCredentials(u).String()); assert.NoError(t, err) {
				assert.Equal(t, originOf(u), originOf(again))
			}
		}
	})
}

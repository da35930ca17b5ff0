package github

import (
	"io"
	"net/http"
	"strings"

	"github.com/clawup/clawup/internal/secret"
)

const maxRefusal = 1 << 20

// discreet masks a call's token in a refusal. GitHub, or a proxy before it, may quote it, and no other redactor knows one that was just made.
type discreet struct{ next http.RoundTripper }

func (d discreet) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.next.RoundTrip(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest || req.Header.Get("Authorization") == "" {
		return resp, err
	}
	defer resp.Body.Close()
	said, err := io.ReadAll(io.LimitReader(resp.Body, maxRefusal))
	if err != nil {
		return nil, err
	}
	masked := *resp
	masked.Body, masked.ContentLength = io.NopCloser(strings.NewReader(withoutToken(req, string(said)))), -1
	return &masked, nil
}

func withoutToken(req *http.Request, said string) string {
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	return secret.NewRedactor(token).RedactValues(said)
}

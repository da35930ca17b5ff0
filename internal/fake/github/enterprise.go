package github

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
)

var sitePath = regexp.MustCompile(`/settings/apps/new$|^/(github-)?apps/|^/login/`)

// StartEnterprise serves an Enterprise Server 3.minor in private mode, on a loopback port. Its API is at /api/v3 and /api/graphql only.
// With private it speaks TLS, and ca is the PEM that a client has to trust.
func StartEnterprise(minor int, private bool) (s *Server, ca []byte) {
	web := httptest.NewUnstartedServer(nil)
	address := web.Listener.Addr().String()
	s = New("http://" + address)
	s.version, s.listener = fmt.Sprintf("3.%d.0", minor), web.Config
	web.Config.Handler = http.HandlerFunc(s.serveEnterprise)
	web.Config.ErrorLog = log.New(io.Discard, "", 0) // a client that lacks the CA is expected
	if !private {
		web.Start()
		return s, nil
	}
	s.URL = "https://" + address
	web.StartTLS()
	return s, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
}

func (s *Server) serveEnterprise(w http.ResponseWriter, r *http.Request) {
	path, api := strings.CutPrefix(r.URL.Path, "/api/v3/")
	api = api && path != "graphql" || r.URL.Path == "/api/graphql"
	if site := sitePath.MatchString(r.URL.Path) || gitPath.MatchString("/"+strings.TrimPrefix(path, "/")); site == api {
		http.NotFound(w, r)
		return
	}
	if api {
		w.Header().Set("X-GitHub-Enterprise-Version", s.version)
	}
	s.ServeHTTP(w, r)
}

// olderThan reports whether this is an Enterprise Server from before 3.minor.
func (s *Server) olderThan(minor int) bool {
	var own int
	_, err := fmt.Sscanf(s.version, "3.%d", &own)
	return err == nil && own < minor
}

func (s *Server) appsPath() string {
	if s.version != "" {
		return "/github-apps/"
	}
	return "/apps/"
}

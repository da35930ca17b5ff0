package github

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// budget is what GitHub counts calls against: a user or an installation, with REST and GraphQL apart.
type budget struct {
	user         string
	installation int64
	resource     string
}

type spending struct {
	used  int
	reset time.Time
}

type rateLimit struct {
	calls  int
	window time.Duration
	spent  map[budget]spending
}

// LimitRates gives each budget so many calls in a window, starting afresh, and has each answer tell what is left.
// Until then the stand-in has no limits, like a new Enterprise Server, and clawup does not pace its writes.
func (s *Server) LimitRates(calls int, window time.Duration) {
	defer s.write()()
	s.rateLimit = rateLimit{calls, window, map[budget]spending{}}
}

// charge counts a call, and answers it if its budget is spent. The App's own calls have none.
func (s *Server) charge(w http.ResponseWriter, r *http.Request) (refused bool) {
	defer s.write()()
	limit, t := s.rateLimit, s.tokens[credential(r)]
	if limit.calls == 0 || t == nil {
		return false
	}
	b := budget{t.user, t.installation, "core"}
	if strings.HasSuffix(r.URL.Path, "/graphql") {
		b.resource = "graphql"
	}
	so := limit.spent[b]
	if !s.now().Before(so.reset) {
		so = spending{reset: s.now().Add(limit.window)}
	}
	if refused = so.used == limit.calls; !refused {
		so.used++
	}
	limit.spent[b] = so
	w.Header().Set("Date", s.now().Format(http.TimeFormat))
	for name, value := range map[string]any{
		"Limit": limit.calls, "Used": so.used, "Remaining": limit.calls - so.used, "Reset": so.reset.Unix(), "Resource": b.resource,
	} {
		w.Header().Set("X-RateLimit-"+name, fmt.Sprint(value))
	}
	switch {
	case refused && b.resource == "graphql":
		fmt.Fprintf(w, `{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded for %s."}]}`, t.user)
	case refused:
		refuse(http.StatusForbidden, "API rate limit exceeded for "+t.user+".").send(w)
	}
	return refused
}

package host

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/release"
)

// CodingUse is what coding agents that were started in one folder have used in a quarter of an hour.
type CodingUse struct {
	gateway.Usage
	At     time.Time
	folder string
}

// InRun reports whether the folder is in the run's working copy.
func (u CodingUse) InRun(r Run) bool { return strings.Contains(u.folder, "/copies/"+r.key) }

// Workspace names the agent whose workspace the folder is in, if there is one.
func (u CodingUse) Workspace() string {
	_, rest, _ := strings.Cut(u.folder, "/"+release.WorkspaceDir(""))
	agent, _, _ := strings.Cut(rest, "/")
	return agent
}

// CodingUses reads the logs that Claude Code and Codex have written to since a time. It may return older uses too.
func (s *Session) CodingUses(ctx context.Context, since time.Time) (uses []CodingUse, _ error) {
	input := fmt.Appendf(nil, "%d\n%s", since.Unix(), asset("scripts/coding.awk"))
	told, err := s.run(ctx, step{script: "as-agent", args: []string{script("coding")}, input: input})
	for _, line := range told["used"] {
		var u CodingUse
		var at string
		// The agents can write these logs, so a line that makes no sense is passed over.
		_, _ = fmt.Sscan(line, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &at)
		if u.At, _ = time.Parse("2006-01-02T15:04", at); !u.At.IsZero() {
			_, u.folder, _ = strings.Cut(line, at+" ")
			uses = append(uses, u)
		}
	}
	return uses, err
}

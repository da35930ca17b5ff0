package host

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"

	"github.com/clawup/clawup/internal/release"
)

// Equals reports whether the record is of the payload's release. The config is not compared, as a volume does not keep it.
func (r *Record) Equals(p *Payload) bool { return sameJSON(r.Release, p.Sealed) }

// UnreadableError says why what an agent has at a path is not read.
type UnreadableError struct{ Why string }

func (e *UnreadableError) Error() string { return e.Why }

// ReadFile reads a file of an agent's workspace with the agents' rights, and follows no link.
// The error is fs.ErrNotExist if it is gone, and an *UnreadableError if it is not a plain file of at most limit bytes.
func (s *Session) ReadFile(ctx context.Context, agent, path string, limit int) (string, error) {
	input := fmt.Appendf(nil, "%d\n%s/%s\n", limit+1, release.WorkspaceDir(agent), path)
	told, err := s.run(ctx, step{script: "as-agent", args: []string{script("read")}, input: input})
	if _, failed := errors.AsType[*StepError](err); failed {
		return "", &UnreadableError{"the agents' user cannot read it"}
	} else if err != nil {
		return "", err
	}
	switch told.last("found") {
	case "nothing":
		return "", fs.ErrNotExist
	case "link":
		return "", &UnreadableError{"it is a link, or lies behind one"}
	case "other":
		return "", &UnreadableError{"it is not a plain file"}
	}
	data, err := base64.StdEncoding.DecodeString(told.last("data"))
	if len(data) > limit {
		return "", &UnreadableError{fmt.Sprintf("it has more than %d bytes", limit)}
	}
	return string(data), err
}

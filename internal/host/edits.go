package host

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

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

// Edits returns which of git's files the agents have changed or deleted, and the last edits that switches have saved.
func (s *Session) Edits(ctx context.Context, record *Record) (edited, saved []Edit, err error) {
	var paths strings.Builder
	var edits []Edit
	var sums []string
	for _, agent := range record.Release.Agents {
		for _, file := range agent.Files {
			if path := release.WorkspaceDir(agent.Name) + "/" + file.Path; !file.Seeded() {
				paths.WriteString(path + "\n")
				edits = append(edits, Edit{Agent: agent.Name, Path: file.Path})
				sums = append(sums, file.Data+"  "+path)
			}
		}
	}
	told, err := s.run(ctx, step{script: "as-agent", args: []string{script("inspect")}, input: []byte(paths.String())})
	if err != nil {
		return nil, nil, err
	}
	found := setOf(told["sum"])
	for i, sum := range sums {
		if !found[sum] {
			edited = append(edited, edits[i])
		}
	}
	return edited, savedEdits(told), nil
}

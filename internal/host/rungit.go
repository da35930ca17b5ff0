package host

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	packPart = 4 << 20
	// MostCommitBytes is what run-git.sh allows for a commit's pack, and for its added lines.
	MostCommitBytes = 16 << 20
)

// ErrLargeCommit means that an agent's work is more than MostCommitBytes.
var ErrLargeCommit = errors.New("the commit is too large")

// ErrUnreadableCopy means that an agent has left its working copy in a state from which Git makes no commit.
var ErrUnreadableCopy = errors.New("the working copy cannot be committed")

// ErrFetch means that the pack for Prepare could not be read.
var ErrFetch = errors.New("fetching the repo")

// Prepare adds a Git pack, which may be nil, to the host's mirror of the repo, and makes the agent's working copy.
func (s *Session) Prepare(ctx context.Context, r Run, head, base string, pack io.Reader) (err error) {
	var name string
	var part []byte
	if pack != nil {
		name = rand.Text()
		for number := 0; ; number++ {
			if part, err = io.ReadAll(io.LimitReader(pack, packPart)); err != nil {
				return fmt.Errorf("%w: %w", ErrFetch, err)
			}
			if len(part) < packPart {
				break
			}
			if _, err := s.act(ctx, r, step{script: "run-git", args: []string{"part", fmt.Sprintf("%s-%06d", name, number)}, input: part}); err != nil {
				return err
			}
			if err := s.RenewRun(ctx, r); err != nil {
				return err
			}
		}
	}
	_, err = s.act(ctx, r, step{script: "run-git", args: []string{"prepare", head, base, name}, input: part, limit: longStep})
	return err
}

// Rebased is what Rebase found.
type Rebased struct {
	Conflicts          []string
	Current, Unrelated bool // with either, the working copy is left as it is
}

// Rebase puts the head's changes on top of the base in the agent's working copy, unless that has been done.
func (s *Session) Rebase(ctx context.Context, r Run, head, base string) (Rebased, error) {
	told, err := s.act(ctx, r, step{script: "run-git", args: []string{"rebase", head, base}, limit: longStep})
	if err != nil {
		return Rebased{}, err
	}
	conflicts, err := base64.StdEncoding.DecodeString(told.last("conflicts"))
	return Rebased{Conflicts: splitPaths(conflicts), Current: told.last("current") != "", Unrelated: told.last("unrelated") != ""}, err
}

func splitPaths(list []byte) []string {
	return strings.FieldsFunc(string(list), func(c rune) bool { return c == 0 })
}

// Draft is a commit without its tree.
type Draft struct {
	Parent, Name, Email, Message string
	NewBase                      string // after Rebase
	Date                         time.Time
}

// Collected is an agent's work as a commit. Root has worked out all of it, from the commit's own objects.
type Collected struct {
	ID    string
	Paths []string
	Added string // the lines, also of files that are not text
	// Submodules are the paths at which a link to another repo's commit was added, changed or removed.
	Submodules []string
	Unresolved []string // the conflicts of a rebase that still have markers
}

// Collect commits the agent's working copy as it is.
func (s *Session) Collect(ctx context.Context, r Run, d Draft) (Collected, error) {
	told, err := s.act(ctx, r, step{
		script: "run-git", args: []string{"commit", d.Parent, d.Name, d.Email, fmt.Sprintf("@%d +0000", d.Date.Unix()), d.NewBase},
		input: []byte(d.Message), limit: longStep,
	})
	if err != nil {
		return Collected{}, err
	}
	paths, pathsErr := base64.StdEncoding.DecodeString(told.last("paths"))
	added, addedErr := base64.StdEncoding.DecodeString(told.last("added"))
	unresolved, unresolvedErr := base64.StdEncoding.DecodeString(told.last("unresolved"))
	if told.last("large")+told.last("cut") != "" || max(len(paths), len(added)) > MostCommitBytes {
		return Collected{}, ErrLargeCommit
	} else if told.last("unreadable") != "" {
		return Collected{}, ErrUnreadableCopy
	}
	return Collected{
		ID: told.last("commit"), Added: string(added), Paths: splitPaths(paths),
		Submodules: told["submodule"], Unresolved: splitPaths(unresolved),
	}, errors.Join(pathsErr, addedErr, unresolvedErr)
}

// PackCommit returns what a repo that has the parent, and the new base if there is one, needs for a commit that Collect made.
func (s *Session) PackCommit(ctx context.Context, r Run, parent, commit, newBase string) ([]byte, error) {
	told, err := s.act(ctx, r, step{script: "run-git", args: []string{"pack", parent, commit, newBase}})
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(told.last("pack"))
}

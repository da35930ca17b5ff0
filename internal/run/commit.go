package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/host"
)

// Draft is what a commit says of itself.
type Draft struct {
	// Step names the commit within its run. Committing the same step again returns the same commit.
	Step        string
	Message     string
	Name, Email string // of its author
}

// Commit is the agent's work, as one commit on top of the run's head, or of its base after Rebase.
type Commit struct {
	ID    string   `json:"id,omitempty"` // empty if the agent changed nothing, and nothing was rebased
	Paths []string `json:"paths,omitempty"`
}

// RefusedError says why clawup does not take a commit or make a push. Its text is cleared of secrets, and may hold the agent's paths.
type RefusedError struct {
	Reason string `json:"reason"`
}

func (e *RefusedError) Error() string { return e.Reason }

// ErrMoved means that a branch is no longer at the run's head. Nothing was pushed.
var ErrMoved = errors.New("the branch has moved")

type commitRecord struct {
	Commit
	Refused *RefusedError `json:"refused,omitempty"`
}

// protected matches the files that decide what a forge runs with a repo's secrets, or who must review.
var protected = regexp.MustCompile(`(?i)^(?:\.github|\.gitea|\.forgejo|\.circleci|\.buildkite|\.gitlab-ci\.yml|\.gitmodules|(?:docs/)?CODEOWNERS)(?:/|$)`)

// Commit collects the working copy as it is now, with whatever the agent has committed there itself.
// The error is a RefusedError if that changes a protected file or a submodule, holds one of the host's secrets, is too large or is nothing that Git takes.
// After Rebase that covers all that differs from the base, and so do the paths; conflict markers are refused too.
func (r *Run) Commit(ctx context.Context, d Draft) (Commit, error) {
	if err := checkStep(d.Step); err != nil {
		return Commit{}, err
	} else if r.repo.URL == "" || d.Name == "" || strings.TrimSpace(d.Message) == "" {
		return Commit{}, errors.New("a commit needs a repo, an author and a message")
	}
	var record commitRecord
	made, err := r.recorded("commit."+d.Step, &record)
	if err == nil && !made {
		if record, err = r.commit(ctx, d); err == nil {
			err = keep(ctx, r, "commit."+d.Step, &record, 0)
		}
	}
	if err != nil {
		return Commit{}, err
	} else if record.Refused != nil {
		return Commit{}, record.Refused
	}
	return record.Commit, nil
}

func (r *Run) commit(ctx context.Context, d Draft) (commitRecord, error) {
	newBase := r.newBase()
	c, refused, err := r.collect(ctx, d, newBase)
	switch {
	case err != nil || refused != nil || len(c.Paths) == 0 && newBase == "":
		return commitRecord{Refused: refused}, err
	case len(c.Unresolved) > 0:
		return commitRecord{Refused: r.refusal("%q still has conflict markers", c.Unresolved[0])}, nil
	case newBase != "" && strings.Contains(c.Added, ">>> "+r.record.Head):
		return commitRecord{Refused: r.refusal("conflict markers have moved to another file")}, nil
	}
	for i, path := range c.Paths {
		c.Paths[i] = r.Clean(path)
	}
	return commitRecord{Commit: Commit{c.ID, c.Paths}}, nil
}

func (r *Run) refusal(format string, args ...any) *RefusedError {
	return &RefusedError{r.Clean(fmt.Sprintf(format, args...))}
}

// collect commits the working copy, and says which rule that breaks, if any. It lets conflicts pass.
func (r *Run) collect(ctx context.Context, d Draft, newBase string) (c host.Collected, _ *RefusedError, err error) {
	if err := r.learnSecrets(ctx); err != nil {
		return c, nil, err
	}
	err = r.do(ctx, func(s *host.Session) (err error) {
		c, err = s.Collect(ctx, r.name, host.Draft{
			Parent: r.record.Head, NewBase: newBase, Name: d.Name, Email: d.Email, Message: r.Clean(d.Message), Date: r.record.Began,
		})
		return err
	})
	switch barred := slices.IndexFunc(c.Paths, protected.MatchString); {
	case errors.Is(err, host.ErrLargeCommit):
		return c, r.refusal("the changes are larger than %d MB", host.MostCommitBytes>>20), nil
	case errors.Is(err, host.ErrUnreadableCopy):
		return c, r.refusal("the working copy has something that Git does not take, which `git add --all` or `git fsck --strict` shows"), nil
	case err != nil:
		return c, nil, err
	case r.secrets.in(c.Added) || r.secrets.in(strings.Join(c.Paths, "\n")):
		return c, r.refusal("the changes hold one of the host's secrets"), nil
	case len(c.Submodules) > 0:
		return c, r.refusal("an agent may not change a submodule, or leave another repo in its working copy: %q", c.Submodules[0]), nil
	case barred >= 0:
		return c, r.refusal("an agent may not change %q", c.Paths[barred]), nil
	}
	return c, nil, nil
}

// made reports whether Commit has returned this commit.
func (r *Run) made(id string) bool {
	for name, data := range r.records {
		var record commitRecord
		if strings.HasPrefix(name, "commit.") && json.Unmarshal(data, &record) == nil && record.ID == id && id != "" {
			return true
		}
	}
	return false
}

// Push says where a commit goes.
type Push struct {
	Commit string `json:"commit"` // one that Commit returned
	Branch string `json:"branch"`
	Create bool   `json:"create,omitempty"` // the branch may be missing; without this, a deleted one has moved
}

// Push moves the branch from the run's head to the commit, and in no other way. A run pushes once. After Rebase that may replace the branch's commits.
// The error is ErrMoved if the branch is elsewhere, and a RefusedError for the default branch or if the server declines.
func (r *Run) Push(ctx context.Context, p Push) error {
	if !r.made(p.Commit) {
		return fmt.Errorf("the run has made no commit %q", p.Commit)
	}
	var first Push
	if pushed, err := r.recorded("pushed", &first); err != nil || pushed && first == p {
		return err
	} else if pushed {
		return &RefusedError{"the run has pushed already"}
	}
	tip, err := r.repo.tip(ctx, p.Branch)
	switch {
	case err != nil:
		return err
	case tip == p.Commit: // an earlier try got through
	case tip != r.record.Head && (tip != "" || !p.Create):
		return ErrMoved
	default:
		var pack []byte
		if err := r.do(ctx, func(s *host.Session) (err error) {
			pack, err = s.PackCommit(ctx, r.name, r.record.Head, p.Commit, r.newBase())
			return err
		}); err != nil {
			return err
		}
		if err := r.repo.push(ctx, p.Branch, tip, p.Commit, pack); err != nil {
			// The reply may have been lost, or the branch may have moved only just now.
			now, tipErr := r.repo.tip(ctx, p.Branch)
			if tipErr != nil || now == tip {
				return cmp.Or(err, tipErr)
			} else if now != p.Commit {
				return ErrMoved
			}
		}
	}
	// The push itself may have led to the run's cancellation, as a newer commit does.
	if err := keep(ctx, r, "pushed", &p, 0); !errors.Is(err, ErrCancelled) {
		return err
	}
	return nil
}

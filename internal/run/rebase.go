package run

import (
	"context"
	"errors"
	"strings"

	"github.com/clawup/clawup/internal/host"
)

// Rebased is the state in which Rebase has left the working copy.
type Rebased struct {
	// Conflicts are the paths that both sides changed. One that is not text, or that one side deleted, has no markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Current says that the head holds the base already. The run then goes on as if Rebase had not been called.
	Current bool `json:"current,omitempty"`
}

type rebaseRecord struct {
	Rebased
	Refused *RefusedError `json:"refused,omitempty"`
}

// Rebase puts the head's changes on top of the base in the working copy. Call it before any Ask or Commit, each time that the run is opened.
// Commit then always makes a commit: on the base alone if the branch has only commits by the draft's author, and else a merge of the
// base into the head. The error is a RefusedError if the two have no common history, or if Commit would refuse what the branch has
// already. That is a person's work, which an agent that was told of the refusal would take out.
func (r *Run) Rebase(ctx context.Context) (Rebased, error) {
	var record rebaseRecord
	made, err := r.recorded("rebase", &record)
	switch {
	case err != nil:
		return Rebased{}, err
	case r.repo.URL == "":
		return Rebased{}, errors.New("a rebase needs a repo")
	case !made && r.hasWork():
		return Rebased{}, errors.New("a rebase must come before the run's tasks and commits")
	}
	if r.barred == nil { // also if it is on record: a new machine has a new working copy
		if record, err = r.rebase(ctx); err == nil && !made && !record.Current && record.Refused == nil {
			_, record.Refused, err = r.collect(ctx, Draft{Name: "clawup", Message: "As found"}, r.record.Base)
		}
		if err == nil {
			err = keep(ctx, r, "rebase", &record, 0)
		}
	}
	if err != nil {
		return Rebased{}, err
	} else if record.Refused != nil {
		return Rebased{}, record.Refused
	}
	return record.Rebased, nil
}

func (r *Run) rebase(ctx context.Context) (record rebaseRecord, err error) {
	var done host.Rebased
	err = r.do(ctx, func(s *host.Session) (err error) {
		done, err = s.Rebase(ctx, r.name, r.record.Head, r.record.Base)
		return err
	})
	if done.Unrelated {
		record.Refused = &RefusedError{"the branch and its base have no common history"}
	}
	record.Current = done.Current
	for _, path := range done.Conflicts {
		record.Conflicts = append(record.Conflicts, r.Clean(path))
	}
	return record, err
}

// newBase returns the commit that Rebase has moved the working copy to, or nothing.
func (r *Run) newBase() string {
	var record rebaseRecord
	if made, _ := r.recorded("rebase", &record); !made || record.Current || record.Refused != nil {
		return ""
	}
	return r.record.Base
}

// hasWork reports whether the working copy has had a task or a commit, so that a fresh one cannot take its place.
func (r *Run) hasWork() bool {
	for name := range r.records {
		if strings.HasSuffix(name, ".sent") || strings.HasPrefix(name, "commit.") {
			return true
		}
	}
	return false
}

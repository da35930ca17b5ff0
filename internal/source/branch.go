package source

import (
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// CheckedOut names the branch that is checked out now, or else the commit.
func (l *Local) CheckedOut() string {
	head, err := l.storage.Reference(plumbing.HEAD)
	if err != nil {
		return ""
	} else if head.Type() == plumbing.SymbolicReference {
		return head.Target().Short()
	}
	return head.Hash().String()
}

// Left reports whether the working tree has gone from what CheckedOut named to another branch's commit.
// A new branch at the same commit holds the same files, and does not count.
func (l *Local) Left(checkedOut string) bool {
	tip := func(name plumbing.ReferenceName) string {
		if ref, err := storer.ResolveReference(l.storage, name); err == nil {
			return ref.Hash().String()
		}
		return "" // it has no commit yet
	}
	head := tip(plumbing.HEAD)
	return l.CheckedOut() != checkedOut && head != checkedOut && head != tip(plumbing.NewBranchReferenceName(checkedOut))
}

// Unfinished reports whether Git has stopped in a merge or the like, which may leave conflict markers in the files.
func (l *Local) Unfinished() bool {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(l.gitDir, name)); err == nil {
			return true
		}
	}
	return false
}

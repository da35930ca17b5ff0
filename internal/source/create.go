package source

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
)

// FirstBranch is the branch of a repo that InitLocal makes.
const FirstBranch = "main"

// InitLocal makes a folder a Git repo with no commit.
func InitLocal(dir string) error {
	options := git.InitOptions{DefaultBranch: plumbing.NewBranchReferenceName(FirstBranch)}
	if _, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: options}); err != nil {
		return fmt.Errorf("making a Git repo: %w", err)
	}
	return nil
}

// DefaultBranch is origin's if the clone knows it, and otherwise the one checked out.
func (l *Local) DefaultBranch() string {
	for _, name := range []plumbing.ReferenceName{plumbing.NewRemoteHEADReferenceName("origin"), plumbing.HEAD} {
		if ref, err := l.storage.Reference(name); err == nil && ref.Type() == plumbing.SymbolicReference {
			return strings.TrimPrefix(strings.TrimPrefix(ref.Target().String(), "refs/remotes/origin/"), "refs/heads/")
		}
	}
	return FirstBranch
}

// UserName is the name that this user commits under, or empty.
func UserName() string {
	global, err := config.LoadConfig(config.GlobalScope)
	if err != nil {
		return ""
	}
	return global.User.Name
}

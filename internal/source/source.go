// Package source shows Git as an fs.FS: a commit, a merge result or a remote identity.
// go-git speaks the protocol and reads and writes Git's formats, so it runs no git binary.
// Every exported value is safe for concurrent use.
package source

import "errors"

// MaxFileSize is the size of the largest file that a Tree reads.
const MaxFileSize = 16 << 20

var (
	// ErrNoRepo means that a directory is not inside a Git repo.
	ErrNoRepo = errors.New("not in a Git repo")
	// ErrUnknownRevision means that the repo has no such branch, tag or commit.
	ErrUnknownRevision = errors.New("unknown revision")
	// ErrUnrelated means that two commits have no ancestor in common.
	ErrUnrelated = errors.New("no common history")
	// ErrTooLarge means that a file or a download is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrDenied means that a remote repo is missing or closed to these credentials. Servers do not say which.
	ErrDenied = errors.New("the repo does not exist, or these credentials cannot read it")
	// ErrUnavailable means that a remote repo's server has a fault that may pass.
	ErrUnavailable = errors.New("the server is unavailable")
	// ErrDamaged means that stored objects are missing or corrupt. A cached repo is rebuilt by its next fetch.
	ErrDamaged = errors.New("damaged Git data")
)

package source

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
)

var errUnbuilt = errors.ErrUnsupported

// Tree is a commit's tree or a merge result. It never follows a symlink.
type Tree struct{}

func (t *Tree) Open(name string) (fs.File, error)          { return nil, errUnbuilt }
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) { return nil, errUnbuilt }
func (t *Tree) ReadFile(name string) ([]byte, error)       { return nil, errUnbuilt }
func (t *Tree) Stat(name string) (fs.FileInfo, error)      { return nil, errUnbuilt }
func (t *Tree) Lstat(name string) (fs.FileInfo, error)     { return nil, errUnbuilt }
func (t *Tree) ReadLink(name string) (string, error)       { return "", errUnbuilt }

// Sub returns a folder as a *Tree, so that fs.Sub keeps Digest.
func (t *Tree) Sub(dir string) (fs.FS, error) { return nil, errUnbuilt }

// Digest returns the Git id of a file or folder.
func (t *Tree) Digest(name string) (string, bool) { return "", false }

// Diff lists, in order, the files that differ between two trees.
func Diff(a, b *Tree) ([]string, error) { return nil, errUnbuilt }

// Local is the repo around a directory.
type Local struct {
	Root string // the top of the working tree
	Dir  string // the directory within Root, with slashes; "." for Root itself
}

// OpenLocal finds the repo around dir, or returns ErrNoRepo.
func OpenLocal(dir string) (*Local, error) { return nil, errUnbuilt }

// Head returns HEAD's commit; ErrUnknownRevision before the first commit.
func (l *Local) Head() (string, error) { return "", errUnbuilt }

// Origin returns the URL of the remote origin without credentials, or "".
func (l *Local) Origin() string                       { return "" }
func (l *Local) Commit(rev string) (string, error)    { return "", errUnbuilt }
func (l *Local) Tree(rev string) (*Tree, error)       { return nil, errUnbuilt }
func (l *Local) MergeBase(rev string) (string, error) { return "", errUnbuilt }

// Dirty reports whether any of these files or folders, named from Root, differs from HEAD.
func (l *Local) Dirty(paths ...string) (bool, error) { return false, errUnbuilt }

// Token returns the token for one fetch; "" for none.
type Token func(ctx context.Context) (string, error)

// CacheOptions may be left zero.
type CacheOptions struct {
	Transport   http.RoundTripper
	MaxDownload int64
}

// Cache keeps bare repos on disk. It needs no closing.
type Cache struct{}

func NewCache(dir string, opts CacheOptions) *Cache { return &Cache{} }

// Repo returns the cached copy of the repo at url. token may be nil.
func (c *Cache) Repo(url string, token Token) (*Repo, error) { return nil, errUnbuilt }

// Repo is the cached copy of a remote repo. Commits are full ids.
type Repo struct{}

// Fetch gets refs, named in full, and returns the commit of each. A ref that the remote lacks is left out.
func (r *Repo) Fetch(ctx context.Context, refs ...string) (map[string]string, error) {
	return nil, errUnbuilt
}

// FetchCommit gets one commit by its id, unless it is cached.
func (r *Repo) FetchCommit(ctx context.Context, commit string) error { return errUnbuilt }
func (r *Repo) Tree(commit string) (*Tree, error)                    { return nil, errUnbuilt }
func (r *Repo) Parents(commit string) ([]string, error)              { return nil, errUnbuilt }
func (r *Repo) Merge(base, head string) (Merged, error)              { return Merged{}, errUnbuilt }

// Merged is the result of a merge. Tree is right everywhere but at the Contested files.
type Merged struct {
	Tree      *Tree
	Contested []string
}

func BranchRef(name string) string   { return "refs/heads/" + name }
func PullHeadRef(number int) string  { return "" }
func PullMergeRef(number int) string { return "" }

// ResolverOptions may be left zero.
type ResolverOptions struct {
	FleetURL  string // the fleet repo's URL
	Token     Token  // sent to FleetURL's origin alone
	HTTPSOnly bool   // refuse all but https and FleetURL's origin
}

// Resolver fetches remote identities for one plan or apply.
type Resolver struct{}

func (c *Cache) Resolver(opts ResolverOptions) *Resolver { return &Resolver{} }
func (r *Resolver) Resolve(ctx context.Context, url, version string) (fs.FS, string, error) {
	return nil, "", errUnbuilt
}

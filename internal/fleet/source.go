package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

// MaxSize is the limit of all identities together, and of all workspaces together, in bytes.
const MaxSize = 512 << 20

const parallelSources = 8

// Remote is an identity in another repo.
type Remote struct {
	URL, Folder string
	// Version is the commit in clawup.lock, or else the identityVersion. An agent's is empty if nothing holds it still.
	Version string

	pinned  bool
	written string // the identityVersion
}

func (r Remote) String() string {
	name := r.URL
	if r.Folder != "" {
		name += "#" + r.Folder
	}
	if r.written != "" {
		name += " at " + r.written
	}
	if r.pinned {
		name += " (" + shortCommit(r.Version) + ")"
	}
	return name
}

var scpLike = regexp.MustCompile(`^[\w.-]+@[\w.-]+:`)

// remote returns the entry's source if that is a Git URL.
func (e *Entry) remote() (Remote, bool) {
	source := strings.TrimSpace(e.Identity)
	if strings.HasPrefix(source, ".") || strings.HasPrefix(source, "/") || !strings.Contains(source, "://") && !scpLike.MatchString(source) {
		return Remote{}, false
	}
	address, folder, _ := strings.Cut(source, "#")
	version := strings.TrimSpace(e.IdentityVersion)
	return Remote{URL: address, Folder: strings.TrimRight(folder, "/"), Version: version, written: version}, true
}

// Remotes lists the remote identities that a tree's manifest names, with their pins, and fetches none.
func Remotes(tree Tree) (remotes []Remote) {
	l := start(tree)
	l.readManifest()
	l.readLock()
	for _, e := range l.Agents {
		if r, ok := e.remote(); ok {
			remotes = append(remotes, l.pin(r))
		}
	}
	return remotes
}

// source is the outcome of loading what one or more entries point to.
type source struct {
	identity *identity.Identity
	problems problem.List
	err      error    // to report at each entry that names the source
	paths    []string // that it read in the fleet's repo
	commit   string   // of a remote identity
}

// loadSources returns a source for each entry, and reads each distinct one once.
func (l *loading) loadSources(ctx context.Context, cache *Cache) []*source {
	cache.begin()
	type key struct{ identity, version, preset string }
	distinct := map[key]*source{}
	sources := make([]*source, len(l.Agents))
	var group errgroup.Group
	group.SetLimit(parallelSources)
	var size atomic.Int64
	for i := range l.Agents {
		entry := &l.Agents[i]
		k := key{entry.Identity, entry.IdentityVersion, entry.Preset}
		if sources[i] = distinct[k]; sources[i] != nil {
			continue
		}
		src := &source{}
		sources[i], distinct[k] = src, src
		group.Go(func() error {
			if size.Load() > MaxSize {
				src.err = fmt.Errorf("the fleet's identities pass the limit of %d MiB; have agents download large files instead", MaxSize>>20)
			} else if *src = l.loadSource(ctx, entry, cache); src.identity != nil {
				size.Add(int64(src.identity.Size))
			}
			return nil
		})
	}
	_ = group.Wait() // each source carries its own error
	for _, src := range distinct {
		l.problems = append(l.problems, src.problems...)
		l.paths = append(l.paths, src.paths...)
	}
	return sources
}

func (l *loading) loadSource(ctx context.Context, e *Entry, cache *Cache) source {
	if e.Identity == "" {
		return loadPreset(lower(e.Preset))
	}
	remote, isRemote := e.remote()
	if !isRemote {
		return loadFolder(l.tree.FS, l.dir, strings.ReplaceAll(strings.TrimSpace(e.Identity), `\`, "/"), "", cache)
	}
	if u, err := url.Parse(remote.URL); !scpLike.MatchString(remote.URL) {
		if err != nil {
			return source{err: errors.New("this is not a valid Git URL; write https://host/owner/repo#folder")}
		}
		if _, hasPassword := u.User.Password(); hasPassword || u.User != nil && u.Scheme != "ssh" || u.RawQuery != "" {
			return source{err: errors.New("this URL holds a credential or a query; remove it, and treat a credential as leaked")}
		}
	}
	if remote = l.pin(remote); l.tree.Remotes == nil {
		return source{err: fmt.Errorf("cannot fetch %s: %w", remote, ErrNotFetched)}
	}
	repo, commit, err := l.tree.Remotes.Resolve(ctx, remote.URL, remote.Version)
	if err != nil && remote.pinned && !errors.Is(err, ErrNotFetched) {
		return source{err: fmt.Errorf("cannot fetch %s: %w; if the commit in %s is gone, run `clawup lock --update`", remote, err, LockName)}
	} else if err != nil {
		return source{err: fmt.Errorf("cannot fetch %s: %w", remote, err)}
	}
	src := loadFolder(repo, ".", "./"+remote.Folder, remote.URL+"#", cache)
	src.paths, src.commit = nil, commit
	return src
}

func loadFolder(repo fs.FS, from, name, prefix string, cache *Cache) source {
	found, err := identity.Resolve(repo, from, name)
	src := source{paths: append(found.Via, found.Path)}
	switch {
	case errors.Is(err, identity.ErrLeavesRepo):
		src.paths = found.Via
		src.err = fmt.Errorf("the identity %q leads outside the repo; move it in, or name it by its Git URL", name)
	case errors.Is(err, fs.ErrNotExist):
		src.err = fmt.Errorf("there is no folder %q; %s", name, suggestFolder(repo, found.Path))
	case err != nil:
		src.err = fmt.Errorf("cannot read the identity %q: %w", name, identity.Cause(err))
	case !found.Info.IsDir():
		src.err = fmt.Errorf("%q is not a folder of this repo; name the folder that holds identity.yaml", name)
	default:
		src.identity, src.problems = cache.load(repo, found.Path, prefix)
		if src.identity != nil {
			src.paths = append(src.paths, src.identity.Links...)
		} else if len(src.problems) == 0 {
			src.err = fmt.Errorf("the folder %q has no identity.yaml; add one", name)
		}
	}
	return src
}

func suggestFolder(repo fs.FS, missing string) string {
	entries, _ := fs.ReadDir(repo, path.Dir(missing)) // without them there is only no suggestion
	var names []string
	for _, e := range entries {
		if e.Name() != path.Base(missing) && norm.NFC.String(e.Name()) == norm.NFC.String(path.Base(missing)) {
			return "one looks the same, but its accents are encoded in another way; copy its name from `ls`"
		}
		names = append(names, e.Name())
	}
	if meant, ok := problem.Nearest(path.Base(missing), names); ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "create it, or mend the path"
}

package fleet

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

// ManifestName is the file that describes a fleet.
const ManifestName = "clawup.yaml"

// MaxAgents is the limit of one fleet.
const MaxAgents = 5000

var (
	manifestNames = []string{ManifestName, "clawup.yml"}
	topFiles      = append([]string{secret.FileName, LockName}, manifestNames...)
)

// IsManifest reports whether a file's name is that of a manifest.
func IsManifest(name string) bool { return slices.Contains(manifestNames, strings.ToLower(name)) }

// Tree is a repo at one commit, or a working tree.
type Tree struct {
	FS      fs.FS  // rooted at the top of the repo
	Dir     string // the manifest's folder; empty for the top
	Remotes Resolver
	// TipOf names the repo if this is likely its default branch, which most events need. A cache keeps the last such fleet whole.
	TipOf string
}

// Resolver fetches another repo at a tag, branch or commit, or at its default branch if version is empty.
type Resolver interface {
	Resolve(ctx context.Context, url, version string) (repo fs.FS, commit string, err error)
}

// ErrNotFetched is how a Resolver withholds a source from an author who may not add one.
var ErrNotFetched = errors.New("a new remote source is fetched only when someone with write access asks")

// loading is one run of Load.
type loading struct {
	*Fleet
	tree     Tree
	problems problem.List
	// usedSecrets has the keys of the manifest's top-level secrets that something needs.
	usedSecrets map[string]bool
	// ownedSecrets has the variables of all model providers, deps and plugins, by their bare form.
	ownedSecrets map[string]string
	// keptByController has the names that the manifest gives to credentials of the controller's.
	keptByController map[string]bool
	used             usage
	// undeclared has the placeholders that were warned of, for all agents that share their file.
	undeclared map[placeholderIn]bool
}

// Load reads a fleet and reports all that is wrong with it. The fleet is never nil. The cache may be.
// Those who share a cache may share the fleet, so treat it as read-only.
func Load(ctx context.Context, tree Tree, cache *Cache) (*Fleet, problem.List) {
	cache.stayAwake()
	return cache.share(tree, func(tree Tree) (*Fleet, problem.List) {
		l := start(tree)
		l.readLock()
		l.load(ctx, cache)
		return l.Fleet, l.report()
	})
}

// load returns the source of each entry.
func (l *loading) load(ctx context.Context, cache *Cache) (sources []*source) {
	if l.readManifest() {
		l.readSecretFile()
		l.checkSettings()
		var agents []*Agent
		sources = l.loadSources(ctx, cache)
		l.noteOwnedSecrets(sources)
		for i, src := range sources {
			if !l.hasRoomFor(i, src) {
				return sources
			}
			if agent := l.settle(i, src); agent != nil {
				if agent.Remote != nil {
					agent.Remote = new(l.pin(*agent.Remote).held())
				}
				agents = append(agents, agent)
			}
		}
		l.settleBoard(agents)
		l.settleResolved(agents)
		l.Hosts = l.place(agents)
		l.settleSquads()
		l.checkMachines()
		l.checkUnusedSecrets()
	}
	return sources
}

func (l *loading) report() problem.List {
	redactor := secret.NewRedactor()
	l.problems = l.problems.Sorted().Shortened()
	for i := range l.problems {
		l.problems[i].Message = redactor.Redact(l.problems[i].Message)
	}
	return l.problems.Sorted()
}

func start(tree Tree) *loading {
	return &loading{Fleet: &Fleet{rendering: new(rendering), Work: defaultWork, Tasks: defaultTasks, dir: cmp.Or(tree.Dir, ".")}, tree: tree, usedSecrets: map[string]bool{}, undeclared: map[placeholderIn]bool{}}
}

func (l *loading) errorf(at yamlfile.Place, format string, args ...any) {
	l.problems.Errorf(at.Position(), format, args...)
}

func (l *loading) warnf(at yamlfile.Place, format string, args ...any) {
	l.problems.Warnf(at.Position(), format, args...)
}

func (l *loading) readManifest() bool {
	usual := problem.Start(path.Join(l.dir, ManifestName))
	entries, err := fs.ReadDir(l.tree.FS, l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.problems.Errorf(usual, "cannot read the manifest's folder: %v", identity.Cause(err))
		return false
	}
	l.checkNames(entries)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !IsManifest(e.Name()) })
	switch {
	case len(entries) == 0:
		l.Missing = true
		l.problems.Errorf(usual, "there is no %s; add one, or restore it: a missing manifest never means an empty fleet", ManifestName)
		return false
	case len(entries) > 1:
		l.problems.Errorf(usual, "both %s and %s are here; keep one of the two", entries[0].Name(), entries[1].Name())
		return false
	}
	name := entries[0].Name()
	data, ok := l.readFile(name)
	if !ok {
		return false
	}
	doc := yamlfile.Parse(path.Join(l.dir, name), data, &l.problems)
	if doc == nil {
		return false
	}
	doc.Decode(&l.Manifest, &l.problems)
	l.At = doc.Root()
	l.noteSensitive()
	if len(l.Agents) > MaxAgents {
		l.errorf(l.At.In("agents", MaxAgents), "the fleet has more than the limit of %d agents; split it into several repos", MaxAgents)
		return false
	}
	if len(l.Agents) == 0 && !l.problems.Failed() {
		l.errorf(l.At.In("agents"), "agents is empty; make one with `clawup add NAME`, since an empty list would retire the whole fleet")
	}
	return true
}

// checkNames reports a file of the fleet's that was saved under a name that is not read.
func (l *loading) checkNames(entries []fs.DirEntry) {
	for _, e := range entries {
		meant := strings.Replace(strings.TrimSuffix(strings.ToLower(e.Name()), ".txt"), ".yml", ".yaml", 1)
		isRead := func(e fs.DirEntry) bool { return e.Name() == meant || IsManifest(meant) && IsManifest(e.Name()) }
		if !slices.Contains(topFiles, meant) || slices.ContainsFunc(entries, isRead) {
			continue
		}
		if meant == secret.FileName { // other tools have a secrets.yml too
			if data, _ := l.readFile(e.Name()); secret.ParseFile("", data, new(problem.List)) == nil {
				continue
			}
		}
		l.problems.Errorf(problem.Start(path.Join(l.dir, e.Name())), "clawup does not read a file of this name; rename it to %s", meant)
	}
}

func (l *loading) readSecretFile() {
	if data, ok := l.readOptional(secret.FileName); ok {
		l.SecretFile = secret.ParseFile(path.Join(l.dir, secret.FileName), data, &l.problems)
	}
}

// readOptional is readFile for a file that a fleet can do without.
func (l *loading) readOptional(name string) (data []byte, ok bool) {
	if _, err := fs.Lstat(l.tree.FS, path.Join(l.dir, name)); errors.Is(err, fs.ErrNotExist) {
		return nil, false
	}
	return l.readFile(name)
}

// readFile reads a file beside the manifest.
func (l *loading) readFile(name string) (data []byte, ok bool) {
	found, err := identity.Resolve(l.tree.FS, l.dir, name)
	if len(found.Via) > 0 {
		l.paths = append(append(l.paths, found.Via...), found.Path)
	}
	switch {
	case err != nil:
	case !found.Info.Mode().IsRegular():
		err = errors.New("it is not a plain file")
	case found.Info.Size() > yamlfile.MaxSize:
		err = yamlfile.ErrTooLarge
	default:
		data, err = fs.ReadFile(l.tree.FS, found.Path)
	}
	if err != nil {
		l.problems.Errorf(problem.Start(path.Join(l.dir, name)), "cannot read this file: %v", identity.Cause(err))
	}
	return data, err == nil
}

package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unique"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Local is the repo around a directory. It reads the packs that the repo had when it was opened.
type Local struct {
	Root string // the top of the working tree, with symlinks resolved
	Dir  string // the directory within Root, with slashes; "." for Root itself

	gitDir, commonDir string              // these differ in a linked worktree
	storage           *filesystem.Storage // for refs
	origin            string
	trustRunBits      bool
	objects           *objects
}

// OpenLocal finds the repo around dir, or returns ErrNoRepo.
// git.PlainOpen would refuse a repo with extensions.worktreeConfig, which any sparse checkout sets.
func OpenLocal(dir string) (*Local, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return nil, err
	}
	l := &Local{Root: start}
	for {
		if l.gitDir, err = gitDirOf(l.Root); err != nil {
			return nil, err
		} else if l.gitDir != "" {
			break
		}
		if l.Root == filepath.Dir(l.Root) {
			return nil, fmt.Errorf("%s is %w", dir, ErrNoRepo)
		}
		l.Root = filepath.Dir(l.Root)
	}
	within, err := filepath.Rel(l.Root, start)
	common, commonErr := readOptional(filepath.Join(l.gitDir, "commondir"))
	l.Dir, l.commonDir = filepath.ToSlash(within), pathFrom(l.gitDir, common)
	l.storage = filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(l.gitDir), osfs.New(l.commonDir)), nil)
	if err := cmp.Or(err, commonErr, l.readConfig(), l.openObjects()); err != nil {
		return nil, fmt.Errorf("opening the Git repo at %s: %w", l.Root, err)
	}
	return l, nil
}

// gitDirOf returns "" if dir is not the top of a working tree.
func gitDirOf(dir string) (string, error) {
	gitDir := filepath.Join(dir, ".git")
	info, err := os.Stat(gitDir)
	if err == nil && !info.IsDir() {
		link, err := readOptional(gitDir)
		target := pathFrom(dir, strings.TrimPrefix(link, "gitdir: "))
		if _, statErr := os.Stat(filepath.Join(target, "HEAD")); err != nil || statErr != nil {
			return "", fmt.Errorf("%s leads to no Git repo: %w", gitDir, cmp.Or(err, statErr))
		}
		return target, nil
	}
	if _, err = os.Stat(filepath.Join(gitDir, "HEAD")); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return gitDir, err
}

// readOptional returns "" for a file that is not there.
func readOptional(name string) (string, error) {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(bytes.TrimRight(data, "\r\n")), err
}

func pathFrom(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func (l *Local) readConfig() error {
	text, err := readOptional(filepath.Join(l.commonDir, "config"))
	c := config.New()
	if err := cmp.Or(err, config.NewDecoder(strings.NewReader(text)).Decode(c)); err != nil {
		return fmt.Errorf("reading its config: %w", err)
	}
	for key, supported := range map[string]string{"objectFormat": "sha1", "refStorage": "files"} {
		if value := c.Section("extensions").Option(key); value != "" && value != supported {
			return fmt.Errorf("its extensions.%s is %s, and only %s is supported", key, value, supported)
		}
	}
	l.trustRunBits = c.Section("core").Option("fileMode") != "false"
	if urls := c.Section("remote").Subsection("origin").OptionAll("url"); len(urls) > 0 {
		l.origin = urls[0]
	}
	return nil
}

func (l *Local) openObjects() error {
	shallow, err := l.storage.Shallow()
	l.objects = &objects{
		recent: recent{&memo{}, unique.Make(l.commonDir)}, shallow: map[plumbing.Hash]bool{},
		damaged: func() string { return "run git fsck, or clone again without --filter" },
	}
	for _, id := range shallow {
		l.objects.shallow[id] = true
	}
	const maxAlternateDepth = 5 // as in Git
	return cmp.Or(err, l.objects.addFolder(filepath.Join(l.commonDir, "objects"), maxAlternateDepth))
}

// addFolder adds a folder of objects, and those that it borrows from.
func (s *objects) addFolder(dir string, depth int) error {
	s.loose = append(s.loose, dir)
	files, err := os.ReadDir(filepath.Join(dir, "pack"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if stem, isIndex := strings.CutSuffix(file.Name(), ".idx"); isIndex && !strings.HasPrefix(stem, ".") {
			if p, err := openPack(filepath.Join(dir, "pack", stem), s.recent); err == nil {
				s.packs = append(s.packs, p)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%w: %w; %s", ErrDamaged, err, s.damaged())
			}
		}
	}
	alternates, err := readOptional(filepath.Join(dir, "info", "alternates"))
	for line := range strings.SplitSeq(alternates, "\n") {
		if line != "" && line[0] != '#' && depth > 0 {
			err = cmp.Or(err, s.addFolder(pathFrom(dir, line), depth-1))
		}
	}
	return err
}

// Origin returns the URL of the remote "origin" without credentials, or "".
func (l *Local) Origin() string {
	if !strings.Contains(l.origin, "://") {
		return l.origin
	}
	u, err := url.Parse(l.origin)
	if err != nil {
		return ""
	}
	return withoutCredentials(u).String()
}

// Head returns HEAD's commit, or ErrUnknownRevision before the first commit.
func (l *Local) Head() (string, error) { return l.Commit("HEAD") }

// Commit returns the commit of a branch, tag, remote branch or id, which steps such as ~1 and ^2 may follow.
func (l *Local) Commit(rev string) (string, error) {
	id, err := l.resolve(rev)
	if err != nil {
		return "", err
	}
	return id.String(), nil
}

// Tree returns the files of the whole repo at a revision.
func (l *Local) Tree(rev string) (*Tree, error) {
	id, err := l.resolve(rev)
	if err != nil {
		return nil, err
	}
	return l.objects.tree(id)
}

package identity

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawup/clawup/internal/problem"
)

// The limits of one identity.
const (
	MaxFileSize = 8 << 20
	MaxSize     = 64 << 20
	maxEntries  = 5000
	maxDepth    = 32

	// YAML costs far more to read than its size.
	maxFrontmatter = 32 << 10
	maxDescribed   = 256 << 10 // all of plugins/*.yaml
)

// The fleet's own files stay out of a workspace, even when the identity is the root of the repo.
var fleetFiles = []string{"clawup.yaml", "clawup.yml", "clawup.lock", "secrets.yaml"}

// Folder is the files of an identity, as they were read.
type Folder struct {
	repo        fs.FS
	top, prefix string

	files         []File
	links         []string
	entries, size int
	stopped       bool
	problems      problem.List
}

// Read is the first half of Load.
func Read(repo fs.FS, dir, prefix string) *Folder {
	r := &Folder{repo: repo, top: dir, prefix: prefix}
	r.walk(dir, "", 0)
	return r
}

// Files returns what was read, and whether that alone decides what Parse makes of it.
func (r *Folder) Files() (_ []File, decisive bool) {
	return r.files, len(r.links) == 0 && len(r.problems) == 0
}

// walk reads the repo's folder dir, which the workspace calls as.
func (r *Folder) walk(dir, as string, depth int) {
	if depth > maxDepth {
		r.stop(dir, "folders nest deeper than the limit of %d; look for a symlink to a folder above", maxDepth)
		return
	}
	entries, err := fs.ReadDir(r.repo, dir)
	if err != nil {
		r.fail(dir, "cannot read this folder: %v", Cause(err))
	}
	for _, entry := range entries {
		name := entry.Name()
		if r.stopped || name[0] == '.' || as == "" && slices.Contains(fleetFiles, strings.ToLower(name)) {
			continue
		}
		if r.entries++; r.entries > maxEntries {
			r.stop(dir, "the identity has more than the limit of %d files and folders; move what the agent can fetch itself out of it", maxEntries)
		} else if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, `\`) {
			r.fail(dir, "the name %q holds a backslash or an unprintable character; rename it", name)
		} else if found, ok := r.follow(dir, entry); ok {
			r.read(found, path.Join(as, name), depth)
		}
	}
}

func (r *Folder) follow(dir string, entry fs.DirEntry) (Resolved, bool) {
	name := path.Join(dir, entry.Name())
	if entry.Type()&fs.ModeSymlink == 0 {
		info, err := entry.Info()
		if err != nil {
			r.fail(name, "cannot read this: %v", Cause(err))
		}
		return Resolved{Path: name, Info: info}, err == nil
	}
	found, err := Resolve(r.repo, dir, entry.Name())
	r.links = append(append(r.links, found.Via...), found.Path)
	switch {
	case err != nil:
		r.fail(name, "cannot follow this symlink: %v; point it at a file in the repo, or replace it with a copy", Cause(err))
	case Hidden(strings.TrimPrefix(found.Path, r.top+"/")):
		r.fail(name, "this symlink leads to a hidden file, where credentials are kept; replace it with a copy")
	default:
		return found, true
	}
	return found, false
}

// Hidden reports whether a clean path has a part that starts with a dot.
func Hidden(name string) bool { return name != "." && strings.Contains("/"+name, "/.") }

func (r *Folder) read(found Resolved, as string, depth int) {
	switch mode := found.Info.Mode(); {
	case mode.IsDir():
		r.walk(found.Path, as, depth+1)
	case !mode.IsRegular():
		r.fail(found.Path, "this is a submodule or a special file; commit its files, or name it as a remote identity")
	case found.Info.Size() > MaxFileSize:
		r.fail(found.Path, "the file is larger than the limit of %d MiB; have the agent download it instead", MaxFileSize>>20)
	case r.size+int(found.Info.Size()) > MaxSize:
		r.stop(found.Path, "with this file the identity passes the limit of %d MiB; have the agent download large files instead", MaxSize>>20)
	default:
		data, err := fs.ReadFile(r.repo, found.Path)
		if err != nil {
			r.fail(found.Path, "cannot read this file: %v", Cause(err))
			return
		}
		r.size += len(data)
		r.files = append(r.files, File{Path: as, Origin: r.prefix + found.Path, Data: string(data), Executable: mode&0o100 != 0})
	}
}

func (r *Folder) fail(name, format string, args ...any) {
	r.problems.Errorf(problem.Start(r.prefix+name), format, args...)
}

func (r *Folder) stop(name, format string, args ...any) {
	r.fail(name, format, args...)
	r.stopped = true
}

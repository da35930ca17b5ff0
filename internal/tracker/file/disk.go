package file

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/folderlock"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
)

const (
	maxFile      = 4 << 20
	versionsKept = 32
	// savingTime is how long an editor may take between emptying or moving a file and writing it anew.
	savingTime = 250 * time.Millisecond
	// clockTick is the coarsest that a file system keeps time. Within it, a file can change and keep its time.
	clockTick = 2 * time.Second
)

var errEdited = errors.New("the file keeps being changed by somebody else")

// disk keeps the folder on this computer. A version is a hash of all its files.
type disk struct {
	top    string
	folder folder

	mu   sync.Mutex
	last scan
	seen []*snapshot // oldest first
}

// InFolder opens a folder below top, with no Git. It reads nothing yet, and the folder need not exist.
func InFolder(top, name string, agents ...string) (tracker.Tracker, error) {
	f, err := folderNamed(name)
	if err == nil {
		top, err = filepath.Abs(top)
	}
	if err != nil {
		return nil, err
	}
	return newBoard(&disk{top: top, folder: f}, f, agents), nil
}

// scan holds the folder's files as they were read.
type scan struct {
	top   string
	files map[string]*content
}

type content struct {
	data    []byte
	err     error // why it is no ticket
	digest  string
	info    fs.FileInfo
	settled bool // any later change alters its time
}

func (s scan) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(filepath.Join(s.top, name)) }

func (s scan) ReadFile(name string) ([]byte, error) { return s.files[name].data, s.files[name].err }

func (s scan) Digest(name string) (string, bool) {
	if c := s.files[name]; c != nil {
		return c.digest, true
	}
	return "", false
}

// open returns the folder as a root, out of which no link leads.
func (d *disk) open(create bool) (*os.Root, error) {
	if err := d.folder.check(scan{top: d.top}); err != nil {
		return nil, err
	}
	top, err := os.OpenRoot(d.top)
	if err != nil {
		return nil, tracker.Refuse("%s", err) // unlike the folder, it cannot be missing
	}
	defer top.Close()
	if create {
		if err := top.MkdirAll(string(d.folder), 0o755); err != nil {
			return nil, err
		}
	}
	return top.OpenRoot(string(d.folder))
}

func load(root *os.Root, name string, info fs.FileInfo) *content {
	c := &content{info: info, err: source.ErrTooLarge, settled: time.Since(info.ModTime()) > clockTick}
	if info.Size() <= maxFile {
		c.data, c.err = root.ReadFile(name)
	}
	if c.digest = fmt.Sprintf("%x", sha256.Sum256(c.data)); c.err != nil {
		c.digest, c.settled = c.err.Error(), false
	}
	return c
}

// scan reads only the files that have changed since the last.
func (d *disk) scan() (scan, error) {
	s := scan{d.top, map[string]*content{}}
	root, err := d.open(false)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, e := range entries {
		id, ok := idOf(e)
		if !ok {
			continue
		}
		info, err := e.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return s, err
		}
		c := d.last.files[d.folder.path(id)]
		if c == nil || !c.settled || !os.SameFile(c.info, info) || c.info.Size() != info.Size() || !c.info.ModTime().Equal(info.ModTime()) {
			c = load(root, e.Name(), info)
		}
		if !errors.Is(c.err, fs.ErrNotExist) {
			s.files[d.folder.path(id)] = c
		}
	}
	return s, err
}

// lost reports whether a file has gone or been emptied since an earlier scan.
func (s scan) lost(earlier scan) bool {
	for name, was := range earlier.files {
		if now := s.files[name]; len(was.data) > 0 && (now == nil || len(now.data) == 0) {
			return true
		}
	}
	return false
}

func (d *disk) tip(ctx context.Context) (*snapshot, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, err := d.scan()
	if err == nil && now.lost(d.last) {
		if !nap.For(ctx, savingTime) {
			return nil, ctx.Err()
		}
		now, err = d.scan()
	}
	if err != nil {
		return nil, err
	}
	d.last = now
	s, sum := &snapshot{folder: d.folder, tree: now}, sha256.New()
	for name := range now.files {
		s.ids = append(s.ids, strings.TrimSuffix(path.Base(name), ".md"))
	}
	slices.Sort(s.ids)
	for _, id := range s.ids {
		fmt.Fprintf(sum, "%s/%s/", id, now.files[d.folder.path(id)].digest)
	}
	s.version = fmt.Sprintf("%.16x", sum.Sum(nil))
	d.seen = append(slices.DeleteFunc(d.seen, func(old *snapshot) bool { return old.version == s.version }), s)
	d.seen = slices.Delete(d.seen, 0, max(0, len(d.seen)-versionsKept))
	return s, nil
}

func (d *disk) at(version string) (*snapshot, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.seen, func(s *snapshot) bool { return s.version == version }); i >= 0 {
		return d.seen[i], nil
	}
	return nil, fs.ErrNotExist
}

// write replaces the file whole. The lock keeps clawup's processes apart. An editor takes no lock, so the file is compared last of all.
func (d *disk) write(ctx context.Context, s *snapshot, name, text string) error {
	if len(text) > maxFile {
		return tracker.Refuse("%s would be too large for a ticket: remove some of its comments", name)
	}
	root, err := d.open(true)
	if err != nil {
		return err
	}
	defer root.Close()
	lock, err := folderlock.Take(ctx, root.Name())
	if err != nil {
		return fmt.Errorf("locking %s: %w", d.folder, err)
	}
	defer lock.Close()

	const draft = ".clawup.tmp"
	base := path.Base(name)
	defer func() { _ = root.Remove(draft) }() // it is gone after a rename
	if err := writeDraft(root, draft, base, text); err != nil {
		return err
	}
	was, _ := s.tree.Digest(name)
	switch info, err := root.Lstat(base); {
	case errors.Is(err, fs.ErrNotExist) && was == "":
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return tracker.Refuse("%s is not a plain file: remove it", name)
	case load(root, base, info).digest != was:
		return errEdited
	}
	return root.Rename(draft, base)
}

// writeDraft gives the draft the mode of the file that it will replace.
func writeDraft(root *os.Root, draft, replaces, text string) error {
	_ = root.Remove(draft) // one that a killed process left; if it stays, the next line fails
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if info, missing := root.Lstat(replaces); missing == nil {
		err = file.Chmod(info.Mode().Perm())
	}
	if err == nil {
		_, err = file.WriteString(text)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func (d *disk) blame(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return tracker.Refuse("%w", err)
	}
	return err
}

func (d *disk) url(name string) string {
	return (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(d.top), name)}).String()
}

package identity

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// ErrLeavesRepo is for a path that, by itself or through a symlink, leads out of the repo.
var ErrLeavesRepo = errors.New("it leads outside the repo")

var errLinkLoop = errors.New("its symlinks go round in a loop")

const maxLinkHops = 16

// Resolved is where a path really leads.
type Resolved struct {
	Path string // from the root of the repo, through no symlink
	Info fs.FileInfo
	Via  []string // the symlinks on the way
}

// Resolve follows name from the folder dir, which holds no symlink, one step at a time.
// The file system is never asked to follow a link, because a real one would follow it anywhere.
func Resolve(repo fs.FS, dir, name string) (Resolved, error) {
	found := Resolved{Path: dir}
	for rest := name; rest != ""; {
		if path.IsAbs(rest) {
			return found, ErrLeavesRepo
		}
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		rest = strings.TrimLeft(rest, "/")
		next := path.Join(found.Path, step)
		if !fs.ValidPath(next) {
			return found, ErrLeavesRepo
		}
		info, err := fs.Lstat(repo, next)
		if err != nil {
			found.Path = next
			return found, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			found.Path, found.Info = next, info
			continue
		}
		if found.Via = append(found.Via, next); len(found.Via) > maxLinkHops {
			return found, errLinkLoop
		}
		target, err := fs.ReadLink(repo, next)
		if err != nil {
			return found, err
		}
		rest = target + "/" + rest
	}
	if found.Info == nil {
		return found, fs.ErrNotExist
	}
	return found, nil
}

// Cause is why a file could not be read, without the path, which may be one on the controller's own disk.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it does not exist")
	}
	return err
}

package daemon

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// fingerprint changes when one of the fleet's files does. It reads none of them.
func fingerprint(site Site) string {
	names := []string{filepath.Join(site.Dir, ".env")}
	for _, name := range site.Files.Paths() {
		names = append(names, filepath.Join(site.Top, name))
	}
	entries, _ := os.ReadDir(site.Dir) // a folder that is gone has no files, which is a change too
	for _, entry := range entries {
		path := filepath.Join(site.Dir, entry.Name())
		if name, err := filepath.Rel(site.Top, path); err == nil && !entry.IsDir() && site.Files.Reads(filepath.ToSlash(name)) {
			names = append(names, path)
		}
	}
	slices.Sort(names)
	var all strings.Builder
	for _, name := range slices.Compact(names) {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			name = target
		}
		_ = filepath.WalkDir(name, func(path string, entry fs.DirEntry, _ error) error { // it is never handed an error back
			if entry != nil && entry.IsDir() && entry.Name() == ".git" {
				return fs.SkipDir
			} else if info, err := os.Stat(path); err == nil && !info.IsDir() {
				fmt.Fprintln(&all, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	return fmt.Sprint(len(names), "\n", all.String())
}

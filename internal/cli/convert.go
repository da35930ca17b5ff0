package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/original"
)

// convert leaves a manifest that says what the original's files said, and reports whether it wrote any.
func convert(cmd *cobra.Command, name string) (changed bool, err error) {
	r, err := openHere(cmd)
	if err != nil {
		return false, err
	}
	homeDir, err := os.UserHomeDir()
	if err != nil {
		return false, err
	}
	home := os.DirFS(homeDir)
	f, problems := fleet.Load(cmd.Context(), r.tree, nil)
	created := f.Missing
	if created || name != "" {
		old, err := findOldManifest(cmd, r, home, name)
		if err != nil {
			return false, err
		} else if created {
			if err := upgrade(cmd, r, old); err != nil {
				return false, err
			}
			f, problems = fleet.Load(cmd.Context(), r.tree, nil)
		} else if !problems.Failed() && original.Stack(old) != f.StackName {
			return false, fmt.Errorf("%s is not the stack %s, whose manifest is here already; import it in another folder", old.Name, f.StackName)
		}
	}
	if problems.Failed() {
		_ = report(cmd, problems)
		return created, errors.New("mend the manifest, and run `clawup import` again: the plugin overlays come next")
	}
	folded, err := fold(cmd, r, f, home, !created)
	if err != nil {
		return created, err
	} else if folded {
		_, problems = fleet.Load(cmd.Context(), r.tree, nil)
	}
	return created || folded, report(cmd, problems)
}

func findOldManifest(cmd *cobra.Command, r *repo, home fs.FS, name string) (original.File, error) {
	path := fromStart(cmd, name)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		data, err := os.ReadFile(path)
		return original.File{Name: name, Data: data}, err
	}
	return original.Find(os.DirFS(r.dir), home, name)
}

func upgrade(cmd *cobra.Command, r *repo, old original.File) error {
	manifest, problems := original.Upgrade(old, r.dir)
	if err := report(cmd, problems); err != nil {
		return err
	}
	if err := maybe.WriteFile(filepath.Join(r.dir, fleet.ManifestName), manifest, 0o644); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s from %s, which stays as it is.\n", fleet.ManifestName, old.Name)
	return nil
}

func fold(cmd *cobra.Command, r *repo, f *fleet.Fleet, home fs.FS, withCopy bool) (changed bool, err error) {
	name := filepath.Base(f.At.Position().File)
	path, err := filepath.EvalSymlinks(filepath.Join(r.dir, name))
	if err != nil {
		return false, err
	}
	before, readErr := os.ReadFile(path)
	overlays, err := original.Overlays(home, f.StackName)
	if err = errors.Join(readErr, err); err != nil {
		return false, err
	}
	after, problems := original.Fold(before, f, overlays)
	if err := report(cmd, problems); err != nil || bytes.Equal(before, after) {
		return false, err
	}
	kept := ""
	if withCopy {
		copyPath, err := keepCopy(path, before)
		if err != nil {
			return false, err
		}
		kept = " The file as it was is " + filepath.Base(copyPath) + "."
	}
	if err := maybe.WriteFile(path, after, 0o644); err != nil {
		return false, err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Added the plugin overlays to %s.%s\n", name, kept)
	return true, nil
}

// keepCopy writes data beside the path, under a name that no other file has.
func keepCopy(path string, data []byte) (string, error) {
	name := path + ".before-import"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name, maybe.WriteFile(name, data, 0o600)
		}
		name = fmt.Sprint(path, ".before-import-", n)
	}
}

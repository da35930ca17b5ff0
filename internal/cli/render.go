package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

// renderMarker lists the folders that render wrote, so that the next run replaces those and nothing else.
const renderMarker = ".clawup-render"

func newRender() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render --out DIR",
		Short: "Write what each host would hold; this needs no credentials",
		Long: `Write DIR/<host>/openclaw.json, cloud-init.yaml and workspaces/<agent>/.

Secrets appear only as references, and keys as placeholders. The output of an earlier render is replaced.`,
		Example: "  clawup render --out /tmp/fleet",
		Args:    cobra.NoArgs,
	}
	out := cmd.Flags().String("out", "", "write into `DIR`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *out == "" {
			return errors.New("say where to write, with --out DIR")
		}
		dir := fromStart(cmd, *out)
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		l, err := r.load(cmd.Context())
		if err != nil {
			return err
		}
		files, set := l.files, l.set
		if err := report(cmd, l.problems); err != nil {
			return err
		}
		if r.reads(files, filepath.Join(dir, renderMarker)) {
			return fmt.Errorf("%s is part of an identity, so its agents would be given the output; choose a folder outside it", dir)
		}
		if err := render(dir, set); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s.\n", words.Count(len(set.Releases), "host"), dir)
		return err
	}
	return cmd
}

func render(dir string, set *release.Set) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := clearRendered(root, set); err != nil {
		return err
	}
	userData := host.PlaceholderUserData()
	var writes errgroup.Group
	writes.SetLimit(4)
	for _, r := range set.Releases {
		writes.Go(func() error { return renderHost(filepath.Join(dir, r.Host), r, userData) })
	}
	return writes.Wait()
}

func clearRendered(root *os.Root, set *release.Set) error {
	marker, err := root.ReadFile(renderMarker)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours := map[string]bool{}
	for name := range strings.FieldsSeq(string(marker)) {
		ours[name] = true
	}
	var names strings.Builder
	for _, r := range set.Releases {
		if _, err := root.Lstat(r.Host); err == nil && !ours[r.Host] {
			return fmt.Errorf("%s exists and is not from an earlier render; choose another --out", filepath.Join(root.Name(), r.Host))
		}
		names.WriteString(r.Host + "\n")
	}
	for name := range ours {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	return root.WriteFile(renderMarker, []byte(names.String()), 0o644)
}

func renderHost(dir string, r *release.Release, userData []byte) error {
	files := []release.File{{Path: "openclaw.json", Data: string(r.Config)}, {Path: "cloud-init.yaml", Data: string(userData)}}
	for _, a := range r.Agents {
		if err := os.MkdirAll(filepath.Join(dir, "workspaces", a.Name), 0o755); err != nil {
			return err
		}
		for _, f := range a.Files {
			f.Path = path.Join("workspaces", a.Name, f.Path)
			files = append(files, f)
		}
	}
	for _, f := range files {
		name, mode := filepath.Join(dir, filepath.FromSlash(f.Path)), fs.FileMode(0o644)
		if f.Executable {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(f.Data), mode); err != nil {
			return err
		}
	}
	return nil
}

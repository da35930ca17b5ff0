package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/action/workflows"
	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/scaffold"
	"github.com/clawup/clawup/internal/source"
)

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Start a fleet: its manifest, its key and its workflows",
		Long: `Start a fleet. This never replaces a file.

With FOLDER it asks nothing, and makes that folder with a fleet for this computer, ready for clawup add.
Without, it starts the fleet in this folder, and on a terminal asks for whatever no flag gives.`,
		Example: "  clawup init my-squad\n  clawup init\n  clawup init --provider hetzner --region fsn1 --agents pm,eng,tester --yes",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.String("name", "", "the fleet's `NAME` (default: the folder's)")
	flags.String("owner", "", "the `NAME` that the agents call you (default: your name in Git)")
	flags.String("timezone", "", "your time `ZONE` (default: this computer's)")
	flags.String("provider", "", "the `PROVIDER`: hetzner, aws or local (default: local)")
	flags.String("region", "", "the provider's `REGION`")
	flags.String("instance-type", "", "the provider's server `TYPE`")
	flags.String("agents", "", "a `LIST` of presets and folders, with commas (default: the identities in the folder)")
	vars := flags.StringArray("var", nil, "a template variable, as `NAME=VALUE`; repeat it for more")
	action := flags.String("action", workflows.Action, "the Action that the workflows use, as `OWNER/NAME@REF`")
	yes := flags.BoolP("yes", "y", false, "ask nothing, and take the defaults")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !regexp.MustCompile(`^[\w.-]+/[\w./-]+@[\w./-]+$`).MatchString(*action) {
			return errors.New("--action: write OWNER/NAME@REF")
		}
		folder, usual := "", identities.Team
		if len(args) == 1 {
			folder, usual = args[0], nil
		}
		r, err := newFleetFolder(cmd, folder)
		if err != nil {
			return err
		}
		w := &wizard{interview: newInterview(cmd, len(args) == 0 && !*yes), dir: r.dir}
		if w.config, err = r.credentials(); err != nil {
			return err
		}
		if w.input != nil {
			cmd.PrintErrln("Enter takes the answer in brackets. Nothing is written until the last answer.")
		}
		w.askFleet()
		w.askMachines()
		w.askAgents(usual)
		if w.askVariables(*vars); w.err != nil {
			return w.err
		}
		return r.create(cmd, w, *action, folder)
	}
	return cmd
}

// newFleetFolder opens a folder that has no fleet, and need not exist yet.
func newFleetFolder(cmd *cobra.Command, folder string) (*repo, error) {
	dir, err := filepath.Abs(fromStart(cmd, folder))
	if err != nil {
		return nil, err
	}
	if found := findManifest(dir); found == dir || found != "" && folder == "" {
		return nil, fmt.Errorf("%s has a fleet already; change it with `clawup add` and `clawup config`", found)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; choose another name", dir)
	}
	// The nearest folder that exists tells whether the new one is in a Git repo.
	above := dir
	for _, err := os.Stat(above); errors.Is(err, fs.ErrNotExist) && above != filepath.Dir(above); _, err = os.Stat(above) {
		above = filepath.Dir(above)
	}
	r, err := openFolder(above)
	if err != nil {
		return nil, err
	}
	if r.git != nil && above != dir {
		r.git.Dir = filepath.Join(r.git.Dir, strings.TrimPrefix(dir, above))
	}
	r.dir, r.tree.FS, r.tree.Dir = dir, os.DirFS(dir), ""
	return r, nil
}

// create checks the new fleet and writes it. The manifest comes last, so that an init that was killed can run again.
func (r *repo) create(cmd *cobra.Command, w *wizard, action, folder string) error {
	manifest := scaffold.Files{fleet.ManifestName: w.Manifest()}
	f, _, problems := release.Load(cmd.Context(), manifest.Over(r.tree), nil)
	if len(w.Agents) == 0 {
		problems = slices.DeleteFunc(problems, func(p problem.Problem) bool { return p.Position == f.At.In("agents").Position() })
	}
	if report(cmd, problems) != nil {
		return errors.New("nothing was written, since the fleet would have these errors")
	} else if err := cmd.Context().Err(); err != nil {
		return err
	}

	files := scaffold.Schemas()
	files[".gitignore"] = scaffold.Ignored("")
	next := nextSteps{fleet: f, folder: folder, action: action, atTop: r.git == nil || r.git.Dir == "."}
	if w.Provider != registry.LocalProvider && next.atTop {
		branch := source.FirstBranch
		if r.git != nil {
			branch = r.git.DefaultBranch()
		}
		maps.Copy(files, workflows.Files(action, branch))
	}
	var kept []string
	for _, name := range files.Paths() {
		if _, err := os.Lstat(filepath.Join(r.dir, name)); err == nil {
			kept = append(kept, name)
			delete(files, name)
		}
	}
	undo, err := files.Create(r.dir)
	if err != nil {
		return err
	}
	if w.input != nil {
		cmd.PrintErrln()
	}
	if f.SecretFile == nil {
		_, err = r.startFleet(cmd, w.config.Key)
	}
	if err == nil && r.git == nil {
		err = source.InitLocal(r.dir)
	}
	if err == nil {
		err = ignoreCredentials(filepath.Join(r.dir, ".gitignore"))
	}
	if err == nil {
		_, err = manifest.Create(r.dir)
	}
	if err != nil {
		undo()
		return err
	}
	tell(cmd, "Wrote these in %s:\n  %s", cmp.Or(folder, "this folder"), strings.Join(append(manifest.Paths(), files.Paths()...), "\n  "))
	if kept = slices.DeleteFunc(kept, func(name string) bool { return name == ".gitignore" }); len(kept) > 0 {
		tell(cmd, "Left as they were: %s.", strings.Join(kept, ", "))
	}
	r.pointTo(cmd, folder)
	next.print(cmd)
	return nil
}

// pointTo has later commands find a fleet that was made in a new folder, or says why they will not.
func (r *repo) pointTo(cmd *cobra.Command, folder string) {
	if start, err := realPath(startDir(cmd)); err == nil && folder != "" {
		if err := noteLatestFleet(r.dir); err != nil {
			tell(cmd, "Go into %s first, since clawup could not note it as the newest fleet here: %v", folder, err)
		}
		if other := findManifest(start); other != "" && other != r.dir {
			tell(cmd, "Go into %s first: commands that you type here act on the fleet in %s.", folder, other)
		}
	}
}

func ignoreCredentials(name string) error {
	old, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(scaffold.Ignored(string(old)))
	return errors.Join(err, file.Close())
}

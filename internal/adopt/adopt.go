// Package adopt carries an agent's edit of one of git's files back into the template that the file came from.
package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

// Edit is what an agent did to a file of its workspace.
type Edit struct {
	Path     string
	Deployed string // as clawup wrote it
	Edited   string
	Deleted  bool
}

// Change is a file of the fleet repo to write or delete. A file that exists keeps its mode.
type Change struct {
	Path   string // from the top of the repo
	Data   string
	Delete bool
}

// Result has no changes if the repo holds the edit already.
type Result struct {
	Changes []Change
	Notes   []string // for whoever reviews them
}

// ErrConflict says that the agent and the repo changed the same thing.
var ErrConflict = errors.New("the repo has changed too since this file was deployed")

// Adopter adopts edits into one state of a repo. Once a result is written, load the fleet again for the next edit,
// since two edits can lead to one template.
type Adopter struct {
	Repo     fs.FS // that Fleet was loaded from
	Fleet    *fleet.Fleet
	Redactor secret.Redactor // knows the values that must not reach the repo
}

// adoption is one call of Adopt.
type adoption struct {
	Adopter
	Result
	agent *fleet.Agent
}

// Adopt returns the changes after which the agent's file renders as the agent edited it,
// along with whatever the repo has changed in it since the deploy.
func (ad Adopter) Adopt(a *fleet.Agent, e Edit) (Result, error) {
	run := &adoption{Adopter: ad, agent: a}
	if err := run.adopt(e); err != nil {
		return Result{}, fmt.Errorf("cannot adopt %s of %s: %w", e.Path, a.Name, err)
	}
	return run.Result, nil
}

func find(a *fleet.Agent, name string) (identity.File, bool) {
	if i := slices.IndexFunc(a.Identity.Files, func(f identity.File) bool { return f.Path == name }); i >= 0 {
		return a.Identity.Files[i], true
	}
	return identity.File{Path: name}, false
}

func (r *adoption) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *adoption) adopt(e Edit) error {
	if (release.File{Path: e.Path}).Seeded() {
		return errors.New("it is the agent's own file, and the repo only seeds it")
	}
	file, exists := find(r.agent, e.Path)
	now := file.Fill(r.agent.Vars)
	tools, _ := find(r.agent, toolsFile)
	toolsNow := tools.Fill(r.agent.Vars)
	folded := e.Path == agentsFile && strings.TrimSpace(toolsNow) != ""
	if folded {
		now = fold(now, toolsNow)
	}
	e, err := r.withoutAdded(e, now)
	switch {
	case err != nil:
		return err
	case e.Deleted && exists && now != e.Deployed:
		return fmt.Errorf("the agent deleted it, and %w; delete it by hand if you agree", ErrConflict)
	case e.Deleted && exists:
		return r.remove(file)
	case e.Deleted && folded:
		return errors.New("it is made from TOOLS.md; delete that file by hand if you agree")
	case e.Deleted:
		return nil
	case !exists && !folded:
		return fmt.Errorf("%w, and no longer has it; restore the file first if you want the edit", ErrConflict)
	}

	// The loader evens out line ends in prose and scripts, so a change of those alone is no edit.
	var problems problem.List
	edited := identity.File{Path: e.Path, Origin: e.Path}.With(e.Edited, &problems).Data
	if problems.Failed() {
		return problems.Err()
	}
	if head, tail, ok := unfold(edited); ok && folded {
		edited = fold(head, tail)
	}
	merged, err := Merge(e.Deployed, now, edited)
	switch {
	case err != nil || merged == now:
		return err
	case folded:
		return r.rewriteFolded(file, tools, now, merged)
	}
	return r.rewrite(file, merged)
}

// writable fails unless the file is the fleet repo's own.
func (r *adoption) writable(f identity.File) error {
	switch {
	case f.Origin == r.Fleet.At.Position().File:
		return fmt.Errorf("its text is the soulContent or identityContent at %s; edit it there", r.agent.At.Position())
	case r.agent.Remote != nil:
		return fmt.Errorf("its identity is in another repo, %s; make the change there, or copy the identity into this repo", r.agent.Remote)
	case strings.HasPrefix(r.agent.Identity.At.Position().File, fleet.PresetPrefix):
		return errors.New("it comes from a preset, which is built into clawup; give the agent an identity folder of its own")
	}
	return nil
}

// home is where a workspace file is in the repo, unless a symlink leads elsewhere.
func (r *adoption) home(name string) string {
	return path.Join(path.Dir(r.agent.Identity.At.Position().File), name)
}

func (r *adoption) remove(f identity.File) error {
	if err := r.writable(f); err != nil {
		return err
	}
	if !strings.EqualFold(f.Origin, r.home(f.Path)) {
		return fmt.Errorf("the agent deleted it, and a symlink leads to it at %s; remove the link or the file by hand", f.Origin)
	}
	for _, skill := range r.agent.Identity.Bundled {
		listed := slices.Contains(r.agent.Identity.Skills, skill.Dir) || slices.Contains(r.agent.Identity.Skills, skill.Name)
		if listed && f.Path == "skills/"+skill.Dir+"/SKILL.md" {
			r.notef("%s still lists the skill %s; remove it there too", r.agent.Identity.At.In("skills").Position(), skill.Name)
		}
	}
	r.add(Change{Path: f.Origin, Delete: true})
	return nil
}

// rewrite changes a template so that it renders as want. One with no origin is new.
func (r *adoption) rewrite(f identity.File, want string) error {
	if f.Fill(r.agent.Vars) == want {
		return nil
	}
	if err := r.writable(f); err != nil {
		return err
	}
	template, lost := want, []string(nil)
	if identity.IsText(want) {
		template, lost = untemplate(f, r.agent.Vars, want)
	}
	if err := r.checkSecrets(f.Data, template); err != nil {
		return err
	}
	saved := template
	if f.Origin == "" {
		f.Origin = r.home(f.Path)
	} else if raw, err := fs.ReadFile(r.Repo, f.Origin); err != nil {
		return fmt.Errorf("reading %s: %w", f.Origin, identity.Cause(err))
	} else if string(raw) != f.Data {
		saved = savedLike(raw, f.Data, template)
	}
	if len(saved) > identity.MaxFileSize {
		return fmt.Errorf("it is larger than the limit of %d MiB", identity.MaxFileSize>>20)
	}
	if f.With(saved, new(problem.List)).Fill(r.agent.Vars) != want {
		return errors.New("no template renders as this text, as when the agent writes the {{NAME}} of a variable; copy the change by hand")
	}
	for _, name := range lost {
		r.notef("%s loses a {{%s}}; if the agent meant to change its value, do that in %s instead", f.Origin, name, fleet.ManifestName)
	}
	r.add(Change{Path: f.Origin, Data: saved})
	return nil
}

// checkSecrets judges only new lines, since a template may show what a token looks like.
func (r *adoption) checkSecrets(old, template string) error {
	had := map[string]bool{}
	for line := range strings.Lines(old) {
		had[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(template) {
		if !had[strings.TrimSpace(line)] && r.Redactor.Redact(line) != line {
			return errors.New("the edit holds a secret, which must not reach the repo; have the agent take it out, or copy the rest by hand")
		}
	}
	return nil
}

func (r *adoption) add(c Change) {
	r.Changes = append(r.Changes, c)
	var others []string
	for _, a := range r.Fleet.AllAgents() {
		reads := slices.ContainsFunc(a.Identity.Files, func(f identity.File) bool { return f.Origin == c.Path })
		_, has := find(a, path.Base(c.Path))
		gains := !has && path.Dir(a.Identity.At.Position().File) == path.Dir(c.Path)
		if a.Name != r.agent.Name && (reads || gains) {
			others = append(others, a.Name)
		}
	}
	if len(others) > 0 {
		r.notef("%s is shared, so this also changes %s", c.Path, words.List(others, 10))
	}
}

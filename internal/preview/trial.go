package preview

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
)

// The sides' ids reach the model, so they do not say which is the new one.
const deployedID, proposedID = "a", "b"

// switchWait is how long to wait for a deploy that is under way on the host.
const switchWait = 2 * time.Minute

// preface keeps an agent from playing at tools that it lacks, and a prompt from starting with one of OpenClaw's commands.
const preface = "You have no tools in this conversation. Where you would use one, say in words what you would do.\n\n"

// refusal is a reason that is fit to publish.
type refusal string

func (r refusal) Error() string { return string(r) }

// trial is the preview of one agent.
type trial struct {
	proposed member
	evals    []identity.Eval
	spend    run.Info
	public   bool
	out      *Agent

	visit *run.Visit
	payer string // the deployed agent whose host is visited: this one, under either name, or one that it joins
	held  *host.Held
}

func (t *trial) run(ctx context.Context, runner *run.Runner) {
	err := t.enter(ctx, runner)
	if err == nil {
		defer t.visit.Close()
		if err = t.visit.Admit(ctx); err == nil {
			err = t.compare(ctx)
		}
	}
	if err == nil {
		return
	}
	t.out.Results = []Result{}
	if fault, ok := errors.AsType[*run.HostError](err); errors.Is(err, reconcile.ErrNotDeployed) {
		t.out.Skipped = "it is not deployed yet and joins no host that is, so it has nowhere to run a preview"
	} else if paused, is := errors.AsType[*run.PausedError](err); is {
		t.out.Failure = paused.Error()
	} else if reason, refused := errors.AsType[refusal](err); refused {
		t.out.Failure = string(reason)
	} else if t.out.Failure, t.out.Cause = "the preview failed", err.Error(); ok {
		t.out.Failure, t.out.Cause = fault.Reason, errors.Unwrap(fault).Error()
	}
	if t.visit != nil {
		t.out.Cause = t.visit.Clean(t.out.Cause)
	}
}

// enter takes a new agent only to the host that it joins, whose agents would share their keys with it anyway.
func (t *trial) enter(ctx context.Context, runner *run.Runner) (err error) {
	names := []string{t.proposed.Name, t.proposed.RenamedFrom}
	for _, h := range runner.Fleet.Hosts {
		for _, a := range h.Agents {
			if h.Name == t.proposed.host && !slices.Contains(names, a.Name) {
				names = append(names, a.Name)
			}
		}
	}
	for _, t.payer = range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		if t.visit, err = runner.Visit(ctx, t.payer); !errors.Is(err, reconcile.ErrNotDeployed) {
			break
		}
	}
	return err
}

func (t *trial) shows(skill string) bool {
	return slices.ContainsFunc(t.evals, func(e identity.Eval) bool { return e.Skill == skill })
}

// read takes the deployed side from the host, which may hold another commit than the branch's tip.
func (t *trial) read(ctx context.Context) error {
	for giveUp := time.Now().Add(switchWait); ; {
		err := t.visit.Do(ctx, func(s *host.Session) (err error) {
			t.held, err = s.Held(ctx, []string{t.proposed.Name, t.proposed.RenamedFrom}, func(f release.File) bool {
				dir, isSkill := f.IsSkill()
				return f.InPersona() || isSkill && t.shows(dir)
			})
			return err
		})
		if !errors.Is(err, host.ErrSwitching) {
			return err
		} else if time.Now().After(giveUp) {
			return refusal("a deploy is under way on its host; try again once that has ended")
		}
		if !nap.For(ctx, 250*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (t *trial) compare(ctx context.Context) error {
	if err := t.read(ctx); err != nil {
		return err
	}
	deployed, record := t.held.Agent, t.held.Record
	isNew := deployed.Name == ""
	if isNew && record.Release.Host != t.proposed.host {
		return reconcile.ErrNotDeployed
	} else if t.public && record.WorkingTree && !isNew {
		return refusal("it was deployed from a working tree, which this public repo may not hold; run clawup ask or clawup eval in a clone")
	}
	for _, value := range t.held.Secrets {
		t.visit.Mask(value)
	}
	t.spend.Agent = cmp.Or(deployed.Name, t.payer)
	t.out.Proposed = Side{Name: t.proposed.Name, Model: t.proposed.Model, Commit: t.spend.Head, WorkingTree: t.spend.Subject == TreeSubject}

	next, err := release.PersonaOf(t.proposed.config, t.proposed.rendered)
	if err != nil {
		return err
	}
	sides, samePersona := map[string]release.Persona{proposedID: next}, false
	if isNew {
		t.out.Joins = t.proposed.host
		t.out.Notes = append(t.out.Notes, "Its tokens count as those of "+t.payer+".")
	} else {
		t.out.Deployed = Side{Name: deployed.Name, Model: deployed.Model, Commit: record.Commit, WorkingTree: record.WorkingTree}
		if sides[deployedID], err = release.PersonaOf(t.held.Config, deployed); err != nil {
			return err
		}
		t.out.Differences = sides[deployedID].Differences(next)
		samePersona = len(t.out.Differences) == 0
		t.compareSkills()
	}
	questions := make([][2]string, len(t.evals))
	t.out.Results = make([]Result, len(t.evals))
	for i, e := range t.evals {
		questions[i] = [2]string{message(e, deployed), message(e, t.proposed.rendered)}
		if max(size(sides[deployedID])+len(questions[i][0]), size(next)+len(questions[i][1])) > maxInput {
			return refusal(fmt.Sprintf("its prompt files, with any skill, pass the %d KB that a preview sends to a model", maxInput/1000))
		}
		t.out.Results[i] = Result{Name: e.Name, Prompt: t.visit.Clean(e.Prompt), Skill: e.Skill, Same: samePersona && questions[i][0] == questions[i][1]}
	}

	token := rand.Text()
	t.visit.Mask(token)
	folder, err := release.NewPreview(t.held.Config, t.held.Secrets, token, sides)
	if noKey, ok := errors.AsType[*release.NoKeyError](err); ok {
		model := map[string]string{deployedID: deployed.Model, proposedID: t.proposed.Model}[noKey.Agent]
		return refusal("its host has no key for " + model + ", and a preview gives a host no new secret; deploy that model as a backupModel first")
	} else if err != nil {
		return err
	}
	return t.serve(ctx, folder, token, questions)
}

func size(p release.Persona) (bytes int) {
	for _, data := range p.Files {
		bytes += len(data)
	}
	return bytes
}

func fileOf(a release.Agent, path string) (release.File, bool) {
	if i := slices.IndexFunc(a.Files, func(f release.File) bool { return f.Path == path }); i >= 0 {
		return a.Files[i], true
	}
	return release.File{}, false
}

// compareSkills tells the changed skills that the model is shown from those that it is not.
func (t *trial) compareSkills() {
	for _, f := range t.proposed.rendered.Files {
		dir, isSkill := f.IsSkill()
		if !isSkill {
			continue
		}
		old, _ := fileOf(t.held.Agent, f.Path)
		if shown := t.shows(dir); shown && old.Data != f.Data {
			t.out.Differences = append(t.out.Differences, f.Path)
		} else if !shown && !host.SameAs(old, f.Data) {
			t.out.UnseenSkills = append(t.out.UnseenSkills, dir)
		}
	}
}

// message holds the skill itself, since an agent with no tools cannot read one. A side that lacks the skill gets none.
func message(e identity.Eval, a release.Agent) string {
	if skill, ok := fileOf(a, identity.SkillPath(e.Skill)); ok {
		return fmt.Sprintf("%sThis is your skill %s. Follow it for the message after it.\n\n<skill>\n%s\n</skill>\n\n%s",
			preface, e.Skill, strings.TrimSpace(skill.Data), e.Prompt)
	}
	return preface + e.Prompt
}

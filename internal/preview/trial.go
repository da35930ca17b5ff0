package preview

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/markdown"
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
		t.out.Skipped = "it is not deployed yet, so it has no host to run a preview on"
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

func (t *trial) enter(ctx context.Context, runner *run.Runner) (err error) {
	t.visit, err = runner.Visit(ctx, t.proposed.Name)
	if errors.Is(err, reconcile.ErrNotDeployed) && t.proposed.RenamedFrom != "" {
		t.visit, err = runner.Visit(ctx, t.proposed.RenamedFrom)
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
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *trial) compare(ctx context.Context) error {
	if err := t.read(ctx); err != nil {
		return err
	}
	deployed, record := t.held.Agent, t.held.Record
	if deployed.Name == "" {
		return reconcile.ErrNotDeployed
	} else if t.public && record.WorkingTree {
		return refusal("it was deployed from a working tree, which this public repo may not hold; run clawup ask or clawup eval in a clone")
	}
	for _, value := range t.held.Secrets {
		t.visit.Mask(value)
	}
	t.spend.Agent = deployed.Name
	t.out.Deployed = Side{Name: deployed.Name, Model: deployed.Model, Commit: record.Commit, WorkingTree: record.WorkingTree}
	t.out.Proposed = Side{Name: t.proposed.Name, Model: t.proposed.Model, Commit: t.spend.Head, WorkingTree: t.spend.Subject == TreeSubject}

	old, oldErr := release.PersonaOf(t.held.Config, deployed)
	next, nextErr := release.PersonaOf(t.proposed.config, t.proposed.rendered)
	if err := cmp.Or(oldErr, nextErr); err != nil {
		return err
	}
	t.out.Differences = old.Differences(next)
	samePersona := len(t.out.Differences) == 0
	t.compareSkills()
	questions := make([][2]string, len(t.evals))
	t.out.Results = make([]Result, len(t.evals))
	for i, e := range t.evals {
		questions[i] = [2]string{message(e, deployed), message(e, t.proposed.rendered)}
		if max(size(old)+len(questions[i][0]), size(next)+len(questions[i][1])) > maxInput {
			return refusal(fmt.Sprintf("its prompt files, with any skill, pass the %d KB that a preview sends to a model", maxInput/1000))
		}
		t.out.Results[i] = Result{Name: e.Name, Prompt: t.visit.Clean(e.Prompt), Skill: e.Skill, Same: samePersona && questions[i][0] == questions[i][1]}
	}

	token := rand.Text()
	t.visit.Mask(token)
	folder, err := release.NewPreview(t.held.Config, t.held.Secrets, token, map[string]release.Persona{deployedID: old, proposedID: next})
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

func (t *trial) serve(ctx context.Context, folder release.Preview, token string, questions [][2]string) error {
	var conn net.Conn
	err := t.visit.Do(ctx, func(s *host.Session) (err error) {
		conn, err = s.StartPreview(ctx, t.held, folder, hostWait, agentLimit+5*time.Minute) // the rest is for its start
		return err
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, agentLimit)
	defer cancel()
	client, err := gateway.Connect(ctx, func(context.Context) (net.Conn, error) { return conn, nil }, token)
	if err != nil {
		return fmt.Errorf("connecting to the preview's gateway: %w", err)
	}
	defer client.Close()

	var group errgroup.Group
	group.SetLimit(4)
	for i := range t.evals {
		r := &t.out.Results[i]
		group.Go(func() error { return t.ask(ctx, client, proposedID, i, questions[i][1], &r.Proposed) })
		if !r.Same {
			group.Go(func() error { return t.ask(ctx, client, deployedID, i, questions[i][0], &r.Deployed) })
		}
	}
	if group.Wait() != nil {
		t.out.Notes = append(t.out.Notes, "Some of these tokens could not be put on record on the host.")
	}
	for i := range t.out.Results {
		t.out.Results[i].settle()
	}
	return nil
}

// ask fails only if the answer's tokens are not on record.
func (t *trial) ask(ctx context.Context, client *gateway.Client, side string, eval int, message string, answer *Answer) error {
	turn := gateway.Turn{Session: gateway.Session{Agent: side, Name: fmt.Sprint("preview-", eval)}, Key: rand.Text(), Message: message, Timeout: turnLimit}
	reply, err := client.Send(ctx, turn, func() {})
	switch answer.Tokens = reply.Usage; {
	case ctx.Err() != nil && err != nil:
		answer.Failure = fmt.Sprintf("the preview's %.0f minutes ran out", agentLimit.Minutes())
	case errors.Is(err, gateway.ErrUnreachable):
		answer.Failure = "the preview's gateway or its host went away"
	case err != nil:
		answer.Failure, answer.Cause = "the call to the model failed", t.visit.Clean(err.Error())
	case reply.Failure != "":
		answer.Failure, answer.Cause = "the model failed or ran out of time", t.visit.Clean(reply.Failure)
	case strings.TrimSpace(reply.Text) == "":
		answer.Failure = "the model said nothing"
	default: // it is judged as it is shown, or a verdict could spell out a secret
		answer.Text = markdown.Cut(strings.TrimSpace(t.visit.Clean(reply.Text)), maxAnswer)
		answer.judge(t.evals[eval])
	}
	if reply.Usage.Total() == 0 {
		return nil
	}
	paid, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	return t.visit.Spend(paid, t.spend, reply.Usage)
}

package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/secret"
)

const manifest = `stackName: demo
provider: hetzner
region: fsn1
instanceType: cpx22
ownerName: the demo's owner
work:
  repos: [example/shop]
  checks: [` + shop.Check + `]
agents:
  - identity: ./researcher
  - preset: tester
  - preset: eng
`

const identity = `name: researcher
displayName: Atlas
role: researcher
emoji: telescope
description: Finds sources and checks claims
volumeSize: 20
skills: []
templateVars: [OWNER_NAME]
`

const soul = "# {{AGENT_NAME}}\n\nYou research questions for {{OWNER_NAME}}.\n"

// story tells each step as it happens. All that it shows is read back from the stand-ins.
type story struct {
	*sandbox
	out   io.Writer
	steps int
}

func demo(ctx context.Context, out io.Writer, o options) error {
	fmt.Fprintln(out, "This runs the real clawup controller. GitHub, Hetzner, the hosts and their OpenClaw gateways")
	fmt.Fprintln(out, "are stand-ins on this computer: nothing is bought, and the agents' answers are scripted.")
	return withSandbox(ctx, func(ctx context.Context, sandbox *sandbox) error {
		s := &story{sandbox: sandbox, out: out}
		telling, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		if err := s.tell(telling); err != nil || o == (options{}) {
			return err
		}
		return s.showDashboard(ctx, o)
	})
}

func (s *story) tell(ctx context.Context) error {
	secrets := secret.NewFile(s.key)
	if err := secrets.Set("ANTHROPIC_API_KEY", "not-a-real-key"); err != nil {
		return err
	}
	s.step("A pull request adds three agents")
	s.quote("clawup.yaml", manifest)
	err := s.review(ctx, "add-agents", fakegithub.Files{
		"clawup.yaml":              fakegithub.Text(manifest),
		secret.FileName:            fakegithub.Text(string(secrets.Marshal())),
		"researcher/identity.yaml": fakegithub.Text(identity),
		"researcher/SOUL.md":       fakegithub.Text(soul),
	})
	if err != nil {
		return err
	}

	const agent = "agent-researcher"
	host := s.cloud.Host("demo-" + agent + "-fsn1")
	s.step("The researcher writes down a memory, and a second pull request edits its SOUL.md")
	if err := host.WriteFile(agent, "MEMORY.md", "The owner distrusts press releases.\n"); err != nil {
		return err
	}
	if err := s.review(ctx, "cite-sources", fakegithub.Files{"researcher/SOUL.md": fakegithub.Text(soul + "Give a source for every claim.\n")}); err != nil {
		return err
	}

	s.step("The edit went in place")
	for _, name := range []string{"SOUL.md", "MEMORY.md"} {
		text, err := host.ReadFile(agent, name)
		if err != nil {
			return err
		}
		s.quote(name+" on the host", text)
	}
	fmt.Fprintf(s.out, "\n  Times that its gateway has started: %d\n", len(host.Launches()))
	return s.work(ctx)
}

// review opens a pull request and merges it, and shows what clawup does at each point.
func (s *story) review(ctx context.Context, branch string, files fakegithub.Files) error {
	head := s.repo.Commit(branch, branch, files)
	pull := s.repo.OpenPull(fakegithub.PullOptions{Head: branch})
	s.step("clawup comments its plan")
	if _, err := s.expect(ctx, s.repo, head, "clawup/plan", "success"); err != nil {
		return err
	}
	if err := s.showComment(ctx, pull, head); err != nil {
		return err
	}

	s.step("The pull request is merged, and clawup deploys it")
	merged, err := pull.Merge()
	if err != nil {
		return err
	}
	check, err := s.expect(ctx, s.repo, merged, "clawup/apply", "success")
	if err != nil {
		return err
	}
	if err := s.showComment(ctx, pull, check.Title); err != nil {
		return err
	}
	var servers strings.Builder
	for _, server := range s.cloud.API.Servers() {
		fmt.Fprintf(&servers, "id %d  %s  %s  %s\n", server.ID, server.Name, server.ServerType.Name, server.Status)
	}
	s.quote("servers at the Hetzner stand-in", servers.String())
	return nil
}

func (s *story) expect(ctx context.Context, repo *fakegithub.Repo, commit, name, conclusion string) (fakegithub.CheckRun, error) {
	check, err := repo.WaitCheckRun(ctx, commit, name)
	if err != nil {
		return check, fmt.Errorf("waiting for %s: %w", name, err)
	}
	if check.Conclusion != conclusion {
		return check, fmt.Errorf("%s ended in %s:\n%s", name, check.Conclusion, check.Summary)
	}
	fmt.Fprintf(s.out, "\n  Check %s: %s\n", name, check.Conclusion)
	return check, nil
}

var (
	// GitHub shows the first folded and hides the second. A terminal would show all of both.
	newFiles = regexp.MustCompile(`(?s)<details><summary>(\d+ new files)</summary>.*</details>\n`)
	markup   = regexp.MustCompile(`<!--.*?-->\n*|\n*</details>|</?(details|summary|code|sub)>`)
)

func (s *story) showComment(ctx context.Context, pull *fakegithub.Pull, holding string) error {
	comment, err := pull.WaitComment(ctx, holding)
	if err != nil {
		return fmt.Errorf("waiting for a comment: %w", err)
	}
	s.quote(fmt.Sprintf("comment on #%d", pull.Number), markup.ReplaceAllString(newFiles.ReplaceAllString(comment.Body, "($1, folded)\n"), ""))
	return nil
}

func (s *story) step(title string) {
	s.steps++
	fmt.Fprintf(s.out, "\n%d. %s\n", s.steps, title)
}

func (s *story) quote(title, text string) {
	fmt.Fprintf(s.out, "\n  ┌ %s\n", title)
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		fmt.Fprintln(s.out, strings.TrimRight("  │ "+line, " "))
	}
}

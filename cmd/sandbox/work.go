package main

import (
	"context"
	"fmt"
	"strings"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow"
)

// work shows the deployed agents on a pull request of another repo.
func (s *story) work(ctx context.Context) error {
	for _, agent := range []string{"agent-tester", "agent-eng"} {
		s.cloud.Host("demo-" + agent + "-fsn1").Gateway.Answer(shop.Answer)
	}

	s.step("A pull request with a failing test is opened in " + s.shop.FullName + ", and the tester takes it")
	pull := s.shop.Propose(shop.Wrong, shop.Described)
	faulty := pull.Head()
	if err := s.showVerdict(ctx, pull, "failure"); err != nil {
		return err
	}

	s.step("A writer comments /clawup resolve, and the engineer answers each thread")
	pull.Comment(fakegithub.Maintainer, "/clawup resolve")
	if err := s.hub.Wait(ctx, func() bool { return pull.Head() != faulty && len(s.shop.CheckRuns(pull.Head())) > 0 }); err != nil {
		return fmt.Errorf("waiting for the fix: %w", err)
	}
	if err := s.showComment(ctx, pull, "| "); err != nil {
		return err
	}
	for _, thread := range pull.ReviewThreads() {
		var text strings.Builder
		for _, comment := range thread.Comments {
			text.WriteString(markup.ReplaceAllString(comment.Body, "") + "\n\n")
		}
		s.quote(fmt.Sprintf("thread on %s, resolved: %t", thread.Path, thread.Resolved), text.String())
	}

	s.step("The tester judges the new commit")
	return s.showVerdict(ctx, pull, "success")
}

func (s *story) showVerdict(ctx context.Context, pull *fakegithub.Pull, conclusion string) error {
	check, err := s.expect(ctx, s.shop.Repo, pull.Head(), flow.TestCheck, conclusion)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "  Labels: %s\n", strings.Join(pull.Labels(), ", "))
	s.quote(fmt.Sprintf("review of #%d", pull.Number), markup.ReplaceAllString(check.Summary, ""))
	return nil
}

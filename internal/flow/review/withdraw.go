package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/github"
)

// testReviewKind marks the tester's reviews, and the comments that start its threads.
const testReviewKind = "test"

// withdraw dismisses those of the tester's reviews that untrue is true for.
func (f *Flow) withdraw(ctx context.Context, s *scene, reviews github.Reviews, reason string, untrue func(github.Review) bool) error {
	for _, r := range reviews {
		if !r.Own || r.Kind != testReviewKind || !untrue(r) {
			continue
		}
		err := s.gh.DismissReview(ctx, s.pull.Number, r, reason)
		if github.IsRefusal(err) && r.State == github.StateApproved {
			// Branch protection can say who may dismiss. A reviewer's later word replaces an approval all the same.
			err = s.overrule(ctx, reviews, r, reason)
		}
		if github.IsRefusal(err) {
			f.Log.Warn("a tester's review could not be dismissed", "pull", s.subject(), "error", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *Flow) withdrawObjections(ctx context.Context, s *scene, reviews github.Reviews) error {
	return f.withdraw(ctx, s, reviews, fmt.Sprintf("The test of %.7s asks for no changes.", s.facts.Head),
		func(r github.Review) bool { return r.State == github.StateChangesRequested })
}

func (s *scene) overrule(ctx context.Context, reviews github.Reviews, approval github.Review, reason string) error {
	if slices.ContainsFunc(reviews, func(r github.Review) bool { return r.Own && r.ID > approval.ID && r.State != github.StateCommented }) {
		return nil
	}
	_, err := s.gh.PostReview(ctx, s.pull.Number, github.NewReview{
		Kind: testReviewKind, Commit: s.facts.Head, State: github.StateChangesRequested,
		Text: reason + " clawup may not dismiss its approval here, so this review takes its place until the next one.",
	})
	return err
}

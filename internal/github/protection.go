package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"
)

// Protection is what guards a branch, by classic protection and by rulesets.
type Protection struct {
	Protected  bool
	Checks     []string // those that must pass
	MergeQueue bool     // known only of a ruleset
}

// branchGuard is GitHub's summary of a branch's protection.
type branchGuard struct {
	Protected  bool // also by any rule of a ruleset
	Protection struct {
		Enabled  bool                        // classic protection
		Required struct{ Contexts []string } `json:"required_status_checks"`
	}
}

type branchRule struct {
	Type       string
	Ruleset    int64 `json:"ruleset_id"`
	Parameters struct {
		Checks       []struct{ Context string } `json:"required_status_checks"`
		Approvals    int                        `json:"required_approving_review_count"`
		DismissStale bool                       `json:"dismiss_stale_reviews_on_push"`
		LastPush     bool                       `json:"require_last_push_approval"`
	}
}

// Protection reads what any reader of the repo may see of it.
func (c *Client) Protection(ctx context.Context, branch string) (Protection, error) {
	guard, rules, err := c.guardOf(ctx, branch)
	p := Protection{Protected: guard.Protected || len(rules) > 0, Checks: guard.Protection.Required.Contexts}
	for _, r := range rules {
		p.MergeQueue = p.MergeQueue || r.Type == "merge_queue"
		for _, check := range r.Parameters.Checks {
			p.Checks = append(p.Checks, check.Context)
		}
	}
	return p, err
}

var (
	// These say what a name or a commit must be like, and nothing of what a branch is for.
	formRules = []string{
		"creation", "branch_name_pattern", "commit_message_pattern", "commit_author_email_pattern", "committer_email_pattern",
		"file_path_restriction", "file_extension_restriction", "max_file_path_length", "max_file_size", "copilot_code_review",
	}
	// These stop no ordinary push, but they are how a long-lived branch is singled out.
	historyRules = []string{"deletion", "non_fast_forward", "required_linear_history"}
)

// anyBranch is a name that no ruleset singles out. GitHub lists the rules of a branch that does not exist.
const anyBranch = "clawup-any-branch"

// Guarded reports whether a branch is protected in a way that an ordinary topic branch is not. A rule of an unknown kind counts.
func (c *Client) Guarded(ctx context.Context, branch string) (bool, error) {
	guard, rules, err := c.guardOf(ctx, branch)
	if err != nil || guard.Protection.Enabled || len(rules) == 0 {
		return guard.Protected, err
	}
	common, err := c.rulesOf(ctx, anyBranch)
	return err == nil && slices.ContainsFunc(rules, func(r branchRule) bool {
		everywhere := slices.ContainsFunc(common, func(other branchRule) bool { return other.Ruleset == r.Ruleset })
		return !slices.Contains(formRules, r.Type) && (!everywhere || !slices.Contains(historyRules, r.Type))
	}), err
}

func (c *Client) guardOf(ctx context.Context, branch string) (guard branchGuard, rules []branchRule, err error) {
	var reading errgroup.Group
	reading.Go(func() (err error) {
		rules, err = c.rulesOf(ctx, branch)
		return err
	})
	_, err = c.get(ctx, "branches/"+url.PathEscape(branch), &guard)
	err = cmp.Or(doing("reading branch "+branch, err), reading.Wait())
	return guard, rules, err
}

// rulesOf reads them by hand, since go-github v62 fails on the rule types that came after it.
func (c *Client) rulesOf(ctx context.Context, branch string) (all []branchRule, _ error) {
	for r, err := range paged(func(page gh.ListOptions) (rules []branchRule, resp *gh.Response, err error) {
		resp, err = c.get(ctx, fmt.Sprintf("rules/branches/%s?per_page=%d&page=%d", url.PathEscape(branch), page.PerPage, page.Page), &rules)
		return rules, resp, err
	}) {
		if code := status(err); code == http.StatusNotFound || code == http.StatusForbidden {
			break // this server or this account's plan has no rulesets
		} else if err != nil {
			return nil, doing("reading the rules of branch "+branch, err)
		}
		all = append(all, r)
	}
	return all, nil
}

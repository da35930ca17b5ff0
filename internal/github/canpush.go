package github

import (
	"context"
	"fmt"
	"net/http"
)

// CanPush reports whether a token could push to the default branch of a repo, and so deploy. It changes nothing.
// An empty apiURL means github.com. When GitHub's answers leave it open, the result is true with an error.
//
// A token that can write counts as able to push, unless a ruleset that it cannot bypass or edit demands an approved
// pull request. Classic branch protection does not count: only an admin may read whom it exempts.
func CanPush(ctx context.Context, apiURL, repo, token string) (bool, error) {
	endpoints, err := NewEndpoints(apiURL, "")
	if err != nil {
		return true, err
	}
	if !IsRepoName(repo) {
		return true, fmt.Errorf("%q is not a repo: write it as owner/name", repo)
	}
	can, err := NewClient(endpoints, repo, token, "").canPush(ctx, token)
	if err != nil {
		return true, fmt.Errorf("finding out whether a token can push to %s: %w", repo, err)
	}
	return can, nil
}

func (c *Client) canPush(ctx context.Context, token string) (bool, error) {
	repo, _, err := c.sdk.Repositories.Get(ctx, c.owner, c.name)
	if IsNotFound(err) || status(err) == http.StatusUnauthorized {
		return false, nil
	} else if err != nil {
		return true, err
	}
	if writes, err := acceptsPush(ctx, repo.GetCloneURL(), token); err != nil || !writes {
		return writes, err
	}
	// An App's token shows no role at all, so nothing says that it cannot edit the rules.
	if role := repo.GetPermissions(); role["admin"] || !role["push"] {
		return true, nil
	}
	guarded, err := c.needsApproval(ctx, repo.GetDefaultBranch())
	return !guarded, err
}

// acceptsPush makes the first request of a git push. The API's permissions describe the user, whose token may be narrower.
func acceptsPush(ctx context.Context, cloneURL, token string) (bool, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, cloneURL+"/info/refs?service=git-receive-pack", nil)
	if err != nil {
		return true, err
	}
	req.SetBasicAuth("x-access-token", token)
	resp, err := (&http.Client{Transport: network, Timeout: requestTimeout, CheckRedirect: sameHost}).Do(req)
	if err != nil {
		return true, unanswered{err}
	}
	defer resp.Body.Close()
	if until, limited := limitedUntil(resp); limited {
		return true, &RateLimitError{until}
	}
	switch resp.StatusCode {
	case http.StatusOK:
		return true, nil
	case http.StatusForbidden, http.StatusNotFound:
		return false, nil
	}
	if err = fmt.Errorf("the Git server answered %s", resp.Status); resp.StatusCode >= http.StatusInternalServerError {
		return true, unanswered{err}
	}
	return true, err
}

// needsApproval reports whether a ruleset that the token cannot bypass demands an approved pull request.
func (c *Client) needsApproval(ctx context.Context, branch string) (bool, error) {
	rules, err := c.rulesOf(ctx, branch)
	if err != nil {
		return false, err
	}
	for _, r := range rules {
		// An approval that outlives a later push would let the token add commits to someone's approved pull request.
		if p := r.Parameters; r.Type != "pull_request" || p.Approvals == 0 || (!p.DismissStale && !p.LastPush) {
			continue
		}
		var ruleset struct {
			Bypass string `json:"current_user_can_bypass"`
		}
		if _, err := c.get(ctx, fmt.Sprintf("rulesets/%d", r.Ruleset), &ruleset); err != nil {
			return false, err
		}
		if ruleset.Bypass == "never" {
			return true, nil
		}
	}
	return false, nil
}

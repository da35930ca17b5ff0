package github

import (
	"context"

	gh "github.com/google/go-github/v62/github"
)

// Settings are the facts about a repo that decide what is deployed and what may be shown.
type Settings struct {
	DefaultBranch string
	Private       bool // also true of an internal repo
	Internal      bool // everyone in the enterprise can read it
	InOrg         bool
}

func settingsOf(r *gh.Repository) Settings {
	return Settings{
		DefaultBranch: r.GetDefaultBranch(), Private: r.GetPrivate(),
		Internal: r.GetVisibility() == "internal", InOrg: r.GetOwner().GetType() != "User",
	}
}

// Settings reads them as they are now.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	r, _, err := c.sdk.Repositories.Get(ctx, c.owner, c.name)
	return settingsOf(r), doing("reading "+c.Repo(), err)
}

// Tip returns the commit that a branch points to.
func (c *Client) Tip(ctx context.Context, branch string) (string, error) {
	ref, _, err := c.sdk.Git.GetRef(ctx, c.owner, c.name, "heads/"+branch)
	return ref.GetObject().GetSHA(), doing("reading branch "+branch, err)
}

// CanWrite reports whether a user has write access to the repo.
func (c *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := c.sdk.Repositories.GetPermissionLevel(ctx, c.owner, c.name, login)
	if IsNotFound(err) {
		return false, nil
	}
	return level.GetPermission() == "write" || level.GetPermission() == "admin", doing("looking up the access of "+login, err)
}

// Readers returns the logins that can read a private repo: directly, through a team or through the organisation.
func (c *Client) Readers(ctx context.Context, inOrg bool) (map[string]bool, error) {
	return c.collaborators(ctx, inOrg, func(*gh.User) bool { return true })
}

// Writers is Readers for those who can push, to a public repo too.
func (c *Client) Writers(ctx context.Context, inOrg bool) (map[string]bool, error) {
	return c.collaborators(ctx, inOrg, func(user *gh.User) bool { return user.GetPermissions()["push"] })
}

func (c *Client) collaborators(ctx context.Context, inOrg bool, keep func(*gh.User) bool) (map[string]bool, error) {
	if inOrg {
		c = c.with(c.Repo(), &readMembers)
	}
	logins := map[string]bool{}
	for user, err := range paged(func(page gh.ListOptions) ([]*gh.User, *gh.Response, error) {
		return c.sdk.Repositories.ListCollaborators(ctx, c.owner, c.name, &gh.ListCollaboratorsOptions{Affiliation: "all", ListOptions: page})
	}) {
		if err != nil {
			return nil, doing("listing who has access to "+c.Repo(), err)
		}
		if keep(user) {
			logins[user.GetLogin()] = true
		}
	}
	return logins, nil
}

// LoginOf returns the person as whom a token acts. It is empty for an App's token, and for one that GitHub does not accept.
func (c *Client) LoginOf(ctx context.Context, token string) (string, error) {
	user, _, err := NewClient(c.Endpoints, c.Repo(), token, "").sdk.Users.Get(ctx, "")
	if IsRefusal(err) {
		return "", nil
	}
	return user.GetLogin(), doing("looking up whose a token is", err)
}

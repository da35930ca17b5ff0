// Package linear is a team or a project on Linear as a tracker.
//
// Every active member of the workspace who can see a ticket may write to it. Apps, integrations and those who write through them may not.
// clawup makes the ids of what it creates, and knows its comments by those, so its texts hold no marker.
// Linear stores Markdown in its own form, and may spell it differently when it is read back.
// An issue has one assignee, so an agent with a user of its own takes a person's place.
package linear

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/call"
)

// Config needs at least one token, which is an API key or an OAuth token. With no team or project, the account must see only one team.
type Config struct {
	URL     string            // default: Linear's
	Team    string            // its key, such as ENG, or its id; new tickets go there
	Project string            // its name
	Token   string            // of the account that serves all; default: the first agent's
	Agents  map[string]string // the tokens of agents that have users of their own
	// Teams has, by agent, the keys or ids of the only teams whose tickets can be its own. They are on the board too.
	Teams map[string][]string
}

type board struct {
	*tracker.Accounts[call.Client]
	project string
	teams   []string // none for those of the project, or for the only one
	limits  map[string][]string
	only    atomic.Pointer[string] // the id of the only team, once it is known
	names   *sync.Map              // of the accounts, by user
}

// New makes no call.
func New(c Config) (tracker.Tracker, error) {
	client := func(token string) *call.Client {
		token = strings.TrimSpace(token)
		header := token
		if !strings.HasPrefix(token, "lin_api_") {
			header = "Bearer " + token
		}
		return &call.Client{
			Service: "Linear", URL: cmp.Or(c.URL, "https://api.linear.app/graphql"),
			Authorization: header, Secrets: secret.NewRedactor(token), Limited: limited,
		}
	}
	var shared *call.Client
	if c.Token != "" {
		shared = client(c.Token)
	}
	names := &sync.Map{}
	accounts, err := tracker.NewAccounts(shared, c.Agents, client, func(ctx context.Context, c *call.Client) (string, error) {
		var data struct{ Viewer user }
		_, err := ask(ctx, c, `query { viewer { id displayName } }`, variables{}, &data)
		names.Store(data.Viewer.ID, data.Viewer.DisplayName)
		return data.Viewer.ID, err
	})
	if err != nil {
		return nil, err
	}
	b := &board{Accounts: accounts, project: c.Project, limits: c.Teams, names: names}
	if c.Team != "" {
		b.teams = []string{c.Team}
	}
	if c.Team != "" || c.Project == "" {
		for _, agent := range slices.Sorted(maps.Keys(c.Teams)) {
			for _, team := range c.Teams[agent] {
				if !tracker.Has(b.teams, team) {
					b.teams = append(b.teams, team)
				}
			}
		}
	}
	return tracker.Checked(b), nil
}

func (b *board) nameOf(user string) string {
	name, _ := b.names.Load(user)
	return name.(string)
}

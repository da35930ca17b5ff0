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
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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

type variables struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	After  string `json:"after,omitempty"`
	Filter any    `json:"filter,omitempty"`
	Input  any    `json:"input,omitempty"`
}

type answer struct {
	Data   json.RawMessage
	Errors []struct {
		Message    string
		Extensions struct {
			Code, UserPresentableMessage string
			UserError                    bool
		}
	}
}

// errExists is Linear's refusal of an id that it has: an earlier try has done the write.
var errExists = errors.New("it exists already")

// ask takes an answer only if it is whole, and returns its time. Errors come under any status.
func ask(ctx context.Context, c *call.Client, query string, vars variables, into any) (time.Time, error) {
	reply, err := c.Do(ctx, call.Request{Method: http.MethodPost, Reads: strings.HasPrefix(query, "query"), Body: struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, vars}})
	if err != nil {
		return reply.Time, err
	}
	var a answer
	if json.Unmarshal(reply.Body, &a) != nil || len(a.Errors) == 0 && (reply.Status != http.StatusOK || len(a.Data) <= len("null")) {
		return reply.Time, c.Failure(reply.Status, string(reply.Body))
	}
	if len(a.Errors) == 0 {
		return reply.Time, json.Unmarshal(a.Data, into)
	}
	first := a.Errors[0]
	switch {
	case strings.HasPrefix(first.Message, "conflict on insert"):
		return reply.Time, errExists
	case first.Message == "Entity not found: Issue" || strings.HasPrefix(first.Message, "Entity not found: Issue "):
		return reply.Time, tracker.ErrNotFound
	case first.Extensions.Code == "AUTHENTICATION_ERROR":
		reply.Status = http.StatusUnauthorized
	case first.Extensions.UserError || first.Extensions.Code == "FORBIDDEN":
		reply.Status = http.StatusBadRequest
	}
	return reply.Time, c.Failure(reply.Status, cmp.Or(first.Extensions.UserPresentableMessage, first.Message))
}

// mutate runs a mutation whose field has the alias "done".
func mutate(ctx context.Context, c *call.Client, mutation string, vars variables) error {
	var data struct{ Done struct{ Success bool } }
	_, err := ask(ctx, c, mutation, vars, &data)
	if err == nil && !data.Done.Success {
		return errors.New("the change did not succeed, and Linear gave no reason")
	}
	return err
}

// insert creates a thing under an id of clawup's. Linear takes an id once, so a lost reply is answered by sending it again.
func insert(ctx context.Context, c *call.Client, kind string, input any) (err error) {
	mutation := fmt.Sprintf(`mutation($input: %sCreateInput!) { done: %sCreate(input: $input) { success } }`, kind, strings.ToLower(kind[:1])+kind[1:])
	for range 2 {
		if err = mutate(ctx, c, mutation, variables{Input: input}); err == nil || errors.Is(err, errExists) {
			return nil
		} else if errors.Is(err, tracker.ErrRefused) {
			break
		}
	}
	return err
}

// limited waits for the reset of whichever limit is spent, which Linear gives in milliseconds.
func limited(reply call.Reply) time.Duration {
	var a answer
	refused := json.Unmarshal(reply.Body, &a) == nil && len(a.Errors) > 0 && a.Errors[0].Extensions.Code == "RATELIMITED"
	if !refused && reply.Status != http.StatusTooManyRequests {
		return 0
	}
	for _, limit := range []string{"X-RateLimit-Endpoint-Requests", "X-RateLimit-Requests", "X-RateLimit-Complexity"} {
		if reset, err := strconv.ParseInt(reply.Header.Get(limit+"-Reset"), 10, 64); err == nil && reply.Header.Get(limit+"-Remaining") == "0" {
			return min(max(time.UnixMilli(reset).Sub(reply.Time), time.Second), time.Hour)
		}
	}
	return time.Minute
}

const pageInfo = `pageInfo { hasNextPage endCursor }`

type page[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// complete adds the later pages of a list on an issue. field is the list's name, and nodes what to select of each item.
func (p *page[T]) complete(ctx context.Context, c *call.Client, issue, field, nodes string) error {
	query := `query($id: String!, $after: String) { issue(id: $id) { list: ` + field + `(first: 100, after: $after) { ` + nodes + pageInfo + ` } } }`
	for p.PageInfo.HasNextPage {
		var data struct{ Issue struct{ List page[T] } }
		if _, err := ask(ctx, c, query, variables{ID: issue, After: p.PageInfo.EndCursor}, &data); err != nil {
			return err
		}
		p.Nodes, p.PageInfo = append(p.Nodes, data.Issue.List.Nodes...), data.Issue.List.PageInfo
	}
	return nil
}

func (b *board) nameOf(user string) string {
	name, _ := b.names.Load(user)
	return name.(string)
}

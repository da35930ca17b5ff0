package linear

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/call"
)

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

package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// graphError is a refusal that came under HTTP 200, as all of GraphQL's do.
type graphError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (e *graphError) Error() string { return e.Message }

// ErrGone means that a pull request or a review thread does not exist, or no longer does.
var ErrGone = errors.New("it does not exist, or is hidden from clawup")

type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	ID     string `json:"id,omitempty"`
	After  string `json:"after,omitempty"`
}

// graph takes an answer only if it is whole: with any error, a part of a list may be missing.
func (c *Client) graph(ctx context.Context, query string, vars variables, into any) error {
	question := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, vars}
	var answer struct {
		Data   json.RawMessage `json:"data"`
		Errors []*graphError   `json:"errors"`
	}
	resp, err := call(ctx, c.sdk, http.MethodPost, c.GraphQL(), question, &answer)
	if err != nil {
		return err
	}
	if len(answer.Errors) == 0 {
		if len(answer.Data) == 0 || string(answer.Data) == "null" {
			return errors.New("GitHub's answer holds no data")
		}
		return json.Unmarshal(answer.Data, into)
	}
	first := answer.Errors[0]
	first.Message = withoutToken(resp.Request, first.Message)
	switch first.Type {
	case "RATE_LIMITED", "RATE_LIMIT":
		until, _ := limitedUntil(&http.Response{StatusCode: http.StatusTooManyRequests, Header: resp.Header, Body: http.NoBody})
		return &RateLimitError{until}
	case "NOT_FOUND":
		return ErrGone
	case "FORBIDDEN":
		return fmt.Errorf("%w: %w", ErrNotInstalled, first)
	default:
		return first
	}
}

// connection is one page of a list.
type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// rest returns the nodes of this page and of all that follow.
func (page connection[T]) rest(next func(after string) (connection[T], error)) ([]T, error) {
	nodes := page.Nodes
	for page.PageInfo.HasNextPage {
		var err error
		if page, err = next(page.PageInfo.EndCursor); err != nil {
			return nil, err
		}
		nodes = append(nodes, page.Nodes...)
	}
	return nodes, nil
}

// allNodes reads a list from its start.
func allNodes[T any](next func(after string) (connection[T], error)) ([]T, error) {
	page, err := next("")
	if err != nil {
		return nil, err
	}
	return page.rest(next)
}

type actor struct {
	Type  string `json:"__typename"`
	Login string
}

// login is as REST and webhooks write it. GraphQL leaves out [bot], and a person can have the name that is left.
// It is empty for an account that is gone.
func (a actor) login() string {
	if a.Type == "Bot" {
		return botLogin(a.Login)
	}
	return a.Login
}

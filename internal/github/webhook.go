package github

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// MaxPayload is the size in bytes of the largest webhook that GitHub sends.
const MaxPayload = 25 << 20

// Why a delivery is refused.
var (
	ErrSignature = errors.New("the X-Hub-Signature-256 header is missing or wrong: the webhook secrets on the two sides must be the same")
	ErrTooLarge  = errors.New("the payload is over 25 MB")
)

// Delivery is a webhook that GitHub signed.
type Delivery struct {
	ID      string // the same when it is delivered again
	Event   string
	Payload []byte
}

// Verify reads a webhook and checks its SHA-256 signature. With an empty secret, nothing passes.
func Verify(r *http.Request, secret string) (Delivery, error) {
	signature := r.Header.Get(gh.SHA256SignatureHeader)
	if secret == "" || !strings.HasPrefix(signature, "sha256=") {
		return Delivery{}, ErrSignature
	}
	if r.ContentLength > MaxPayload {
		return Delivery{}, ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxPayload+1))
	switch {
	case err != nil:
		return Delivery{}, doing("reading the payload", err)
	case len(body) > MaxPayload:
		return Delivery{}, ErrTooLarge
	case gh.ValidateSignature(signature, body, []byte(secret)) != nil:
		return Delivery{}, ErrSignature
	}
	d := Delivery{ID: gh.DeliveryID(r), Event: gh.WebHookType(r), Payload: body}
	if d.ID == "" || len(d.ID) > 100 {
		return Delivery{}, errors.New("the X-GitHub-Delivery header is missing or over 100 bytes")
	}
	return d, nil
}

// ErrIgnored is what Parse returns for an event that means nothing to clawup.
var ErrIgnored = errors.New("clawup does not act on this event")

// payload has only what clawup reads. The SDK's types refuse a whole event over one odd field, such as a timestamp.
type payload struct {
	Action             string
	Number             int
	Ref, Before, After string
	Deleted            bool
	Changes            struct{ Base, Body *struct{} }
	Sender             struct{ Login string }
	Repository         struct {
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
	}
	Installation struct{ ID int64 }
	CheckRun     checked `json:"check_run"`
	CheckSuite   checked `json:"check_suite"`
	MergeGroup   struct {
		Branch string `json:"base_ref"`
		Base   string `json:"base_sha"`
		Head   string `json:"head_sha"`
	} `json:"merge_group"`
	Issue struct {
		Number int
		Pull   *struct{} `json:"pull_request"`
	}
	Pull    struct{ Number int } `json:"pull_request"`
	Label   struct{ Name string }
	Review  struct{ Body, State string }
	Comment struct {
		ID      int64
		Body    string
		User    struct{ Login, Type string }
		Created string `json:"created_at"`
	}
}

type checked struct {
	ID     int64
	Name   string
	Commit string `json:"head_sha"`
}

// Parse reads the payload of a webhook, or of the event that started a workflow.
func Parse(name string, data []byte) (Event, error) {
	var p payload
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, fmt.Errorf("the payload is not the JSON of a GitHub event: %w", err)
	}
	event := p.event(name)
	switch {
	case event == nil:
		return nil, ErrIgnored
	case !IsRepoName(event.From().Repo):
		return nil, errors.New("the payload names no repo")
	}
	return event, nil
}

func (p payload) event(name string) Event {
	const heads = "refs/heads/"
	origin := Origin{Repo: p.Repository.FullName, Installation: p.Installation.ID, DefaultBranch: p.Repository.DefaultBranch}
	if p.Issue.Number > 0 && p.Issue.Pull == nil {
		p.Action = "on an issue" // any action may change a ticket
	}
	switch name + "." + p.Action {
	case "issues.on an issue", "issue_comment.on an issue":
		return IssueChanged{origin, p.Issue.Number}
	case "pull_request.opened", "pull_request.synchronize":
		return PullChanged{origin, p.Number}
	case "pull_request.reopened":
		return PullReopened{origin, p.Number}
	case "pull_request.edited":
		if p.Changes.Base != nil {
			return PullChanged{origin, p.Number}
		} else if p.Changes.Body != nil {
			return PullDescribed{origin, p.Number}
		}
	case "pull_request.ready_for_review":
		return PullReady{origin, p.Number}
	case "pull_request.closed":
		return PullClosed{origin, p.Number}
	case "pull_request.converted_to_draft":
		return PullWithdrawn{origin, p.Number}
	case "pull_request.labeled":
		return Labelled{origin, p.Number, p.Label.Name}
	case "pull_request_review.submitted":
		// GitHub wraps each reply, clawup's too, in a review with no text. Its comments have events of their own.
		if wrapper := p.Review.Body == "" && p.Review.State == "commented"; !wrapper && !strings.HasPrefix(p.Review.Body, markerStart) {
			return Reviewed{origin, p.Pull.Number}
		}
	case "pull_request_review_comment.created":
		if !strings.HasPrefix(p.Comment.Body, markerStart) {
			return Reviewed{origin, p.Pull.Number}
		}
	case "push.":
		if branch, ok := strings.CutPrefix(p.Ref, heads); ok && !p.Deleted {
			return Pushed{origin, branch, p.After, p.Before}
		}
	case "merge_group.checks_requested":
		return MergeQueued{origin, strings.TrimPrefix(p.MergeGroup.Branch, heads), p.MergeGroup.Base, p.MergeGroup.Head}
	case "check_run.rerequested":
		return RerunAsked{origin, p.CheckRun.Name, p.CheckRun.ID, p.CheckRun.Commit, p.Sender.Login}
	case "check_suite.rerequested":
		return RerunAsked{origin, "", 0, p.CheckSuite.Commit, p.Sender.Login}
	case "issue_comment.created":
		// With a person's token, clawup's own comments are not a bot's.
		if c := p.Comment; p.Issue.Pull != nil && c.User.Type != "Bot" && !strings.HasPrefix(c.Body, markerStart) {
			at, _ := time.Parse(time.RFC3339, c.Created)
			return Commented{origin, p.Issue.Number, c.ID, c.User.Login, at, c.Body}
		}
	}
	return nil
}

package github

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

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
	payload, err := io.ReadAll(io.LimitReader(r.Body, MaxPayload+1))
	switch {
	case err != nil:
		return Delivery{}, doing("reading the payload", err)
	case len(payload) > MaxPayload:
		return Delivery{}, ErrTooLarge
	case gh.ValidateSignature(signature, payload, []byte(secret)) != nil:
		return Delivery{}, ErrSignature
	}
	d := Delivery{ID: gh.DeliveryID(r), Event: gh.WebHookType(r), Payload: payload}
	if d.ID == "" || len(d.ID) > 100 {
		return Delivery{}, errors.New("the X-GitHub-Delivery header is missing or over 100 bytes")
	}
	return d, nil
}

// Origin is where an event happened. Jobs store it.
type Origin struct {
	Repo          string `json:"repo"` // owner/name
	Installation  int64  `json:"installation"`
	DefaultBranch string `json:"defaultBranch"` // when the event happened
}

// From returns the origin itself, so that whatever embeds one can be asked for it.
func (o Origin) From() Origin { return o }

// Event is one of the types below. Events come late and out of order, so they say where to look, not what is there.
type Event interface{ From() Origin }

// PullChanged means that a pull request was opened, or has a new head or base.
type PullChanged struct {
	Origin
	Number int
}

// Pushed means that a branch has a new tip.
type Pushed struct {
	Origin
	Branch string
}

// MergeQueued means that a merge queue wants the checks of a commit.
type MergeQueued struct {
	Origin
	Branch string // where the queue leads
	Base   string // the commit that Head builds on
	Head   string
}

// RerunAsked means that someone pressed the re-run button on a commit.
type RerunAsked struct {
	Origin
	Check  string // empty for all checks
	Commit string
	By     string
}

// ErrIgnored is what Parse returns for an event that means nothing to clawup.
var ErrIgnored = errors.New("clawup does not act on this event")

// Parse reads the payload of a webhook, or of the event that started a workflow.
func Parse(name string, payload []byte) (Event, error) {
	switch name {
	case "pull_request":
		return parse(payload, func(e *gh.PullRequestEvent) (Event, bool) {
			a := e.GetAction()
			return PullChanged{originOf(e.Repo, e.Installation), e.GetNumber()},
				a == "opened" || a == "reopened" || a == "synchronize" || (a == "edited" && e.GetChanges().GetBase() != nil)
		})
	case "push":
		return parse(payload, func(e *gh.PushEvent) (Event, bool) {
			branch, isBranch := strings.CutPrefix(e.GetRef(), "refs/heads/")
			return Pushed{originOf(e.Repo, e.Installation), branch}, isBranch && !e.GetDeleted()
		})
	case "merge_group":
		return parse(payload, func(e *gh.MergeGroupEvent) (Event, bool) {
			g := e.MergeGroup
			return MergeQueued{originOf(e.Repo, e.Installation), strings.TrimPrefix(g.GetBaseRef(), "refs/heads/"), g.GetBaseSHA(), g.GetHeadSHA()},
				e.GetAction() == "checks_requested"
		})
	case "check_run":
		return parse(payload, func(e *gh.CheckRunEvent) (Event, bool) {
			return RerunAsked{originOf(e.Repo, e.Installation), e.CheckRun.GetName(), e.CheckRun.GetHeadSHA(), e.Sender.GetLogin()},
				e.GetAction() == "rerequested"
		})
	case "check_suite":
		return parse(payload, func(e *gh.CheckSuiteEvent) (Event, bool) {
			return RerunAsked{originOf(e.Repo, e.Installation), "", e.CheckSuite.GetHeadSHA(), e.Sender.GetLogin()},
				e.GetAction() == "rerequested"
		})
	}
	return nil, ErrIgnored
}

func parse[T any](payload []byte, read func(*T) (event Event, wanted bool)) (Event, error) {
	var raw T
	if err := json.Unmarshal(payload, &raw); err != nil {
		return nil, fmt.Errorf("the payload is not the JSON of this event: %w", err)
	}
	event, wanted := read(&raw)
	switch {
	case !wanted:
		return nil, ErrIgnored
	case !IsRepoName(event.From().Repo):
		return nil, errors.New("the payload names no repo")
	}
	return event, nil
}

// eventRepo covers the two shapes that payloads give a repo.
type eventRepo interface {
	GetFullName() string
	GetDefaultBranch() string
}

func originOf(repo eventRepo, installation *gh.Installation) Origin {
	return Origin{Repo: repo.GetFullName(), Installation: installation.GetID(), DefaultBranch: repo.GetDefaultBranch()}
}

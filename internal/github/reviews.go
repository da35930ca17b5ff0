package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// ReviewState is what a review says of a pull request.
type ReviewState string

// The states. A review is posted with one of the first three.
const (
	StateCommented        ReviewState = "COMMENTED"
	StateApproved         ReviewState = "APPROVED"
	StateChangesRequested ReviewState = "CHANGES_REQUESTED"
	StateDismissed        ReviewState = "DISMISSED"
)

var reviewEvents = map[ReviewState]string{StateCommented: "COMMENT", StateApproved: "APPROVE", StateChangesRequested: "REQUEST_CHANGES"}

// Why GitHub refuses a review. Nothing of it has been posted then.
var (
	ErrOwnPull     = errors.New("the author of a pull request can only comment on it")
	ErrOutsideDiff = errors.New("a comment is on a line that the diff does not show")
	ErrStaleCommit = errors.New("the commit is no longer part of the pull request")
)

// Remark is what a review and a comment in a review thread have in common.
type Remark struct {
	ID     int64
	URL    string
	At     time.Time
	Author string // a bot's ends in [bot]; empty or ghost for an account that is gone
	Text   string // as written, but without the marker if it is clawup's own
	Own    bool   // this client's login wrote it
	Kind   string // of the marker; empty unless Own, since anyone can paste one
	// Marked says that it starts with a marker, whoever wrote it. Another controller of the fleet may have another login.
	Marked bool
}

func (r Remark) seenBy(login string) Remark {
	kind, text := unmarked(r.Text)
	if r.Own, r.Marked = strings.EqualFold(r.Author, login), kind != ""; r.Own && r.Marked {
		r.Kind, r.Text = kind, text
	}
	return r
}

// Review is a submitted review. Every reply in a thread is one too, with no text.
type Review struct {
	Remark
	Commit string
	State  ReviewState
}

// Reviews are those of one pull request, oldest first.
type Reviews []Review

// Reviews lists the submitted reviews of a pull request.
func (c *Client) Reviews(ctx context.Context, pull int) (reviews Reviews, err error) {
	login, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	for r, err := range paged(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return c.sdk.PullRequests.ListReviews(ctx, c.owner, c.name, pull, &page)
	}) {
		if err != nil {
			return nil, fmt.Errorf("reading the reviews of #%d: %w", pull, err)
		}
		if r.GetState() != "PENDING" {
			reviews = append(reviews, reviewOf(r, login))
		}
	}
	return reviews, nil
}

func reviewOf(r *gh.PullRequestReview, login string) Review {
	remark := Remark{ID: r.GetID(), URL: r.GetHTMLURL(), At: r.GetSubmittedAt().Time, Author: r.GetUser().GetLogin(), Text: r.GetBody()}
	return Review{remark.seenBy(login), r.GetCommitID(), ReviewState(r.GetState())}
}

// NewReview is a review to post. Its text and each of its comments get the marker of its kind, which has no space.
type NewReview struct {
	Kind, Commit, Text string
	State              ReviewState
	Comments           []LineComment
}

// LineComment starts a thread on a line, or on the lines from StartLine to it.
type LineComment struct {
	Path            string
	StartLine, Line int
	Old             bool // the lines are those of the file before the change
	Text            string
}

// PostReview posts a review whole or not at all.
// After an error, look for it with Reviews before the next try: it may have been posted all the same.
func (c *Client) PostReview(ctx context.Context, pull int, r NewReview) (Review, error) {
	// Without these two, GitHub would take the head for the commit, or keep the review as a draft.
	if r.Commit == "" || reviewEvents[r.State] == "" {
		return Review{}, fmt.Errorf("a review cannot be posted at the commit %q with the state %q", r.Commit, r.State)
	}
	request := &gh.PullRequestReviewRequest{CommitID: &r.Commit, Event: new(reviewEvents[r.State]), Body: new(marked(r.Kind, r.Text))}
	for _, line := range r.Comments {
		comment := &gh.DraftReviewComment{Path: &line.Path, Line: &line.Line, Side: new("RIGHT"), Body: new(marked(r.Kind, line.Text))}
		if line.Old {
			comment.Side = new("LEFT")
		}
		if line.StartLine != 0 && line.StartLine != line.Line {
			comment.StartLine, comment.StartSide = &line.StartLine, comment.Side
		}
		request.Comments = append(request.Comments, comment)
	}
	posted, _, err := c.sdk.PullRequests.CreateReview(ctx, c.owner, c.name, pull, request)
	if err != nil {
		return Review{}, fmt.Errorf("reviewing #%d: %w", pull, explainReview(err))
	}
	return reviewOf(posted, posted.GetUser().GetLogin()), nil
}

// GitHub tells these apart only in words, which it has changed over the years.
var reviewRefusals = []struct {
	words *regexp.Regexp
	means error
}{
	{regexp.MustCompile(`(?i)your own pull request`), ErrOwnPull},
	{regexp.MustCompile(`(?i)commit_?o?id`), ErrStaleCommit},
	{regexp.MustCompile(`(?i)could not be resolved|part of the (diff|same hunk)|(path|position) is invalid|diff.*too large`), ErrOutsideDiff},
}

func explainReview(err error) error {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && status(err) == http.StatusUnprocessableEntity {
		for _, known := range reviewRefusals {
			if known.words.MatchString(fmt.Sprint(refusal.Message, refusal.Errors)) {
				return fmt.Errorf("%w: %w", known.means, err)
			}
		}
	}
	return err
}

// DismissReview takes back an approval or a request for changes. Doing so again changes nothing.
func (c *Client) DismissReview(ctx context.Context, pull int, r Review, reason string) error {
	if r.State != StateApproved && r.State != StateChangesRequested {
		return nil
	}
	_, _, err := c.sdk.PullRequests.DismissReview(ctx, c.owner, c.name, pull, r.ID, &gh.PullRequestReviewDismissalRequest{Message: &reason})
	// Branch protection dismisses a stale approval on the same push that brings clawup here.
	if status(err) == http.StatusUnprocessableEntity && strings.Contains(fmt.Sprint(err), "dismiss a dismissed") {
		return nil
	}
	return doing(fmt.Sprintf("dismissing a review of #%d", pull), err)
}

// ClaimedKind is that of the remark's marker, whoever wrote it.
func (r Remark) ClaimedKind() string {
	if kind, _ := unmarked(r.Text); !r.Own && kind != "" {
		return kind
	}
	return r.Kind
}

package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/linear"
	"github.com/clawup/clawup/internal/tracker/trello"
)

// Where the task systems send webhooks, for all fleets.
const (
	LinearPath         = "/api/linear/hook"
	TrelloPath         = "/api/trello/hook"
	originalLinearPath = "/hooks/linear"
)

// With this many looks at a board waiting, one listing is quicker than a read of each further ticket.
const burst = 8

func (s *server) fromLinear(r *http.Request) reply {
	return s.fromBoard(r, fleet.Linear, linear.MaxWebhook, func(_ signer, secret string, body []byte) (tracker.Hint, error) {
		return linear.Verify(secret, r.Header, body, time.Now())
	})
}

func (s *server) fromTrello(r *http.Request) reply {
	return s.fromBoard(r, fleet.Trello, trello.MaxWebhook, func(by signer, secret string, body []byte) (tracker.Hint, error) {
		return trello.Verify(secret, by.callback, r.Header, body)
	})
}

// fromBoard gives a webhook to each fleet that has its secret. Until a signature holds, it looks only at what is in memory.
func (s *server) fromBoard(r *http.Request, system string, most int64, verify func(signer, string, []byte) (tracker.Hint, error)) reply {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, most))
	if errors.As(err, new(*http.MaxBytesError)) {
		return reply{http.StatusRequestEntityTooLarge, "malformed", "the payload is over 1 MB"}
	} else if err != nil {
		return reply{http.StatusBadRequest, "malformed", "the payload could not be read"}
	}
	answer := reply{http.StatusUnauthorized, "bad_signature", tracker.ErrSignature.Error()}
	for _, repo := range s.Repos {
		by := s.boards.signerOf(repo)
		if by.system != system {
			continue
		}
		for _, secret := range by.secrets {
			hint, err := verify(by, secret, body)
			if err != nil {
				continue
			}
			if answer = s.takeHint(r.Context(), by.origin, hint); answer.status >= http.StatusInternalServerError {
				return answer
			}
			answer.status = http.StatusOK // Linear takes no other
			break
		}
	}
	return answer
}

func (s *server) takeHint(ctx context.Context, fleetRepo github.Origin, hint tracker.Hint) reply {
	if hint.Ticket == "" {
		return reply{http.StatusOK, "ignored", github.ErrIgnored.Error()}
	}
	id := key("board", fleetRepo.Repo, fmt.Sprintf("%.16x", sha256.Sum256([]byte(hint.Delivery))))
	return s.deliver(ctx, id, s.merged(ctx, flow.Route{Origin: fleetRepo, Ticket: hint.Ticket}))
}

// routesFor returns a look at each board that an event on GitHub may have changed. It asks only the database.
// What it misses for a tip that is stale or cannot be read, the next look at the whole board finds.
func (s *server) routesFor(ctx context.Context, event github.Event) (jobs []flow.Job) {
	switch e := event.(type) {
	case github.IssueChanged:
	case github.Pushed:
		if s.serves(e.Repo) && e.Branch == e.DefaultBranch {
			return nil // reading the tip leads to one
		}
	default:
		return nil
	}
	tips, _ := s.tips(ctx)
	for _, t := range tips {
		if route, ok := t.Board.RouteFor(t.Origin, event); ok && s.works() {
			jobs = append(jobs, s.merged(ctx, route))
		}
	}
	return jobs
}

// merged turns the rest of a burst into one look at the whole board.
func (s *server) merged(ctx context.Context, route flow.Route) flow.Route {
	queued, _ := s.store.Queued(ctx, route.Kind()) // storing the job reports the fault
	waiting, board := 0, routeKey(route.Repo)
	for _, key := range queued {
		if key == board {
			waiting++
		}
	}
	if waiting >= burst {
		route.Ticket = ""
	}
	return route
}

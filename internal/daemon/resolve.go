package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/review"
	"github.com/clawup/clawup/internal/flow/ticket"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/queue"
)

// resolve has the review comments on the engineers' open pull requests answered. It gets no webhook, so it looks.
func (p *Poller) resolve(ctx context.Context, tickets *ticket.Flow, woken <-chan struct{}) {
	var working sync.WaitGroup
	defer working.Wait()
	var busy sync.Map // by pull request
	for {
		files := p.site().Files
		if files.Tasks.System != "" && len(files.Work.Repos) > 0 {
			ledgers, err := tickets.Queues(ctx, "")
			if err != nil && ctx.Err() == nil {
				p.log.Warn("not every agent's pull requests could be listed", "error", err)
			}
			for _, pull := range inReview(ledgers) {
				if _, taken := busy.LoadOrStore(pull, true); taken {
					continue
				}
				working.Go(func() {
					defer busy.Delete(pull)
					if err := p.answerReviews(ctx, pull); err != nil && ctx.Err() == nil {
						p.log.Warn("review comments could not be answered yet", "pull", flow.PullSubject(pull.Repo, pull.Number), "error", err)
					}
				})
			}
		}
		select {
		case <-time.After(max(files.Tasks.CheckEvery, time.Minute)):
		case <-woken:
		case <-ctx.Done():
			return
		}
	}
}

func inReview(ledgers map[string]*queue.Ledger) (pulls []flow.Pull) {
	for _, ledger := range ledgers {
		for _, it := range ledger.Items() {
			if it.Phase == queue.Awaiting {
				pulls = append(pulls, flow.Pull{Origin: github.Origin{Repo: it.Build.Repo}, Number: it.Pull()})
			}
		}
	}
	return pulls
}

// answerReviews runs one round of the resolver, if one is due.
func (p *Poller) answerReviews(ctx context.Context, pull flow.Pull) error {
	site := p.borrow()
	defer site.Close()
	pull.Fleet = site.Repo() // to which nothing is pushed
	gh, err := site.GitHubAsUser(ctx, pull.Repo)
	if err != nil {
		return err
	}
	logins, err := loginsOf(ctx, gh, site.Tokens())
	if err != nil {
		return err
	}
	reviews := review.Flow{Config: review.Config{
		Log:    p.log,
		Open:   func(context.Context, string) (*controller.Fleet, error) { return site.Lend(func() {}), nil },
		Logins: func(context.Context, string) (map[string]string, error) { return logins, nil },
	}}
	due, err := reviews.Do(ctx, gh, flow.Triage{Pull: pull})
	for _, job := range due {
		p.log.Info("resolving review comments", "pull", flow.PullSubject(pull.Repo, pull.Number))
		_, failure := reviews.Do(ctx, gh, job)
		err = errors.Join(err, failure)
	}
	return err
}

// loginsOf tells whose comments are an agent's, and so start no round.
func loginsOf(ctx context.Context, gh *github.Client, tokens controller.Tokens) (map[string]string, error) {
	logins := map[string]string{}
	for agent, token := range tokens.ByAgent {
		login, err := gh.LoginOf(ctx, token)
		if err != nil {
			return nil, fmt.Errorf("asking GitHub whose token %s has: %w", agent, err)
		} else if login != "" {
			logins[agent] = strings.ToLower(login)
		}
	}
	return logins, nil
}

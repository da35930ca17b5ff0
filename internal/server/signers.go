package server

import (
	"context"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/tracker"
)

// signer is what it takes to check the webhooks of a fleet's board. Only memory holds it.
type signer struct {
	origin         github.Origin
	commit, system string
	secrets        []string
	callback       string // the address that Trello signs
}

func (b *boards) signerOf(repo string) signer {
	known, _ := b.signers.Load(routeKey(repo))
	by, _ := known.(signer)
	return by
}

// learnSigners reads a tip's webhook secrets ahead of any request. After a failure, the next poll tries again.
func (s *server) learnSigners(ctx context.Context, t tip) {
	if t.Board.System != fleet.Linear && t.Board.System != fleet.Trello {
		s.boards.signers.Delete(routeKey(t.Repo))
		return
	} else if known := s.boards.signerOf(t.Repo); known.commit == t.Commit && known.origin == t.Origin {
		return
	}
	by := signer{origin: t.Origin, commit: t.Commit, system: t.Board.System}
	err := s.withFleet(ctx, t, func(opened *controller.Fleet) (err error) {
		by.secrets, err = opened.BoardHookSecrets()
		return err
	})
	if err == nil && by.system == fleet.Trello && len(by.secrets) > 0 {
		var hook github.Hook
		hook, err = s.app.Hook(ctx)
		if base, ok := strings.CutSuffix(hook.URL, HookPath); ok {
			by.callback = base + TrelloPath
		} else {
			by.secrets = nil // the App has no public address
		}
	}
	if err == nil {
		s.boards.signers.Store(routeKey(t.Repo), by)
	} else if ctx.Err() == nil {
		s.Log.Warn("could not read the secrets of the board's webhooks", "repo", t.Repo, "error", err)
	}
}

func (s *server) withFleet(ctx context.Context, t tip, use func(*controller.Fleet) error) error {
	opened, err := s.flows.Gitops.OpenRunning(ctx, s.forFlows(t).Client, t.Settings, t.Commit)
	if err != nil {
		return err
	}
	defer opened.Close()
	return use(opened)
}

// registration is the last try at giving Trello the App's address.
type registration struct {
	commit string
	again  time.Time // zero after a success
}

// register has Trello send the webhooks of a fleet's board. Without them the poll still finds the tickets.
func (s *server) register(ctx context.Context, t tip, last registration) registration {
	by := s.boards.signerOf(t.Repo)
	if by.callback == "" || last.commit == by.commit && (last.again.IsZero() || time.Now().Before(last.again)) {
		return last
	}
	short, cancel := context.WithTimeout(ctx, 15*time.Second) // the polls wait
	defer cancel()
	err := s.withFleet(short, t, func(opened *controller.Fleet) error {
		board, err := opened.Board(short, controller.BoardAccess{})
		if hookable, ok := board.(tracker.Hookable); ok && err == nil {
			return hookable.RegisterHook(short, by.callback)
		}
		return err
	})
	if err == nil || ctx.Err() != nil {
		return registration{commit: by.commit}
	}
	s.Log.Warn("could not register the board's webhook", "repo", t.Repo, "error", err)
	return registration{by.commit, time.Now().Add(catchUpEvery)}
}

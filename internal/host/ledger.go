package host

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ErrStale means that a ledger is no longer the one that was read.
var ErrStale = errors.New("another controller has changed the ledger")

// ErrElsewhere means that the host does not serve the agent now: it has left, is moving, or has not arrived yet.
var ErrElsewhere = errors.New("the host does not serve the agent")

// Ledgers has an entry for each of the agents that the host serves. It is nil if the agent has no ledger.
func (s *Session) Ledgers(ctx context.Context, agents []string) (map[string][]byte, error) {
	return s.readLedgers(ctx, "read", agents)
}

func (s *Session) readLedgers(ctx context.Context, verb string, agents []string) (map[string][]byte, error) {
	told, err := s.run(ctx, step{script: "run-ledger", args: append([]string{verb}, agents...)})
	if err != nil {
		return nil, err
	}
	ledgers := map[string][]byte{}
	for _, line := range told["ledger"] {
		agent, encoded, _ := strings.Cut(line, " ")
		if ledgers[agent], err = base64.StdEncoding.AppendDecode(nil, []byte(encoded)); err != nil {
			return nil, fmt.Errorf("reading the ledger of %s: %w", agent, err)
		}
	}
	return ledgers, nil
}

// SwapLedger replaces the agent's ledger if that is old or next, and then tries to write the mirror into its workspace.
func (s *Session) SwapLedger(ctx context.Context, agent string, old, next, mirror []byte) error {
	var was string
	if len(old) > 0 {
		was = hash(string(old))
	}
	told, err := stateOf(s.run(ctx, step{
		script: "run-ledger", args: []string{"swap", agent, was, strconv.Itoa(len(next)), hash(string(next)), strconv.Itoa(len(mirror))},
		input: slices.Concat(next, mirror),
	}))
	if err == nil && told.last("stale") != "" {
		return ErrStale
	}
	return err
}

// placeLedger gives the agent a ledger from elsewhere, or none. The one that it had is kept under the id.
func (s *Session) placeLedger(ctx context.Context, agent string, data []byte, id string) error {
	_, err := s.run(ctx, step{script: "run-ledger", args: []string{"place", agent, strconv.Itoa(len(data)), hash(string(data)), id}, input: data})
	return err
}

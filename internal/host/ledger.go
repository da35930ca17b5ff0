package host

import (
	"archive/tar"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// ErrStale means that a ledger or a meter is no longer the one that was read.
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
	for _, agent := range told["agent"] {
		ledgers[agent] = nil
	}
	packed := tar.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(told.last("ledgers"))))
	for {
		file, err := packed.Next()
		if errors.Is(err, io.EOF) {
			return ledgers, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(packed)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the ledgers: %w", err)
		} else if len(data) > 0 {
			ledgers[strings.TrimSuffix(file.Name, ".json")] = data
		}
	}
}

// Swap asks for Next in the place of the ledger Old, which is empty for none. The agent gets Mirror, a text, unless that is empty.
type Swap struct {
	Agent             string
	Old, Next, Mirror []byte
}

// SwapLedgers returns the agents whose ledgers were Old or Next, and now are Next. It then tries to write their mirrors.
// It passes over agents that the host does not serve. If the first is one, it swaps none.
func (s *Session) SwapLedgers(ctx context.Context, swaps []Swap) (swapped []string, err error) {
	args := []string{"swap"}
	var ledgers, mirrors [][]byte
	for _, swap := range swaps {
		var was string
		if len(swap.Old) > 0 {
			was = hash(string(swap.Old))
		}
		args = append(args, swap.Agent, was, strconv.Itoa(len(swap.Next)), hash(string(swap.Next)), strconv.Itoa(len(swap.Mirror)))
		ledgers, mirrors = append(ledgers, swap.Next), append(mirrors, swap.Mirror)
	}
	told, err := stateOf(s.run(ctx, step{script: "run-ledger", args: args, input: slices.Concat(append(ledgers, mirrors...)...)}))
	return told["swapped"], err
}

// placeLedger gives the agent a ledger from elsewhere, or none. The one that it had is kept under the id.
func (s *Session) placeLedger(ctx context.Context, agent string, data []byte, id string) error {
	_, err := s.run(ctx, step{script: "run-ledger", args: []string{"place", agent, strconv.Itoa(len(data)), hash(string(data)), id}, input: data})
	return err
}

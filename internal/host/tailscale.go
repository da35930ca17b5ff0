package host

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Tailscale is the pinned release of Tailscale's static programs.
type Tailscale struct {
	Version                  string
	Folder                   string // the URL of the folder that has the archives
	SHA256AMD64, SHA256ARM64 string
}

// Membership is what a machine's tailscaled believes. Node is empty if it has never joined.
type Membership struct {
	Node    string
	Running bool
}

// StartTailscale installs and starts tailscaled. One that runs takes up a new version when it next starts.
func (s *Session) StartTailscale(ctx context.Context, t Tailscale) (Membership, error) {
	args := []string{t.Version, strings.TrimSuffix(t.Folder, "/"), t.SHA256AMD64, t.SHA256ARM64}
	if _, err := s.run(ctx, step{script: "tailscale-install", args: args, limit: longStep}); err != nil {
		return Membership{}, err
	}
	return s.membership(ctx, step{script: "tailscale", args: []string{"status"}})
}

// JoinTailnet makes the machine a new device, whatever it was before.
func (s *Session) JoinTailnet(ctx context.Context, controlURL, name, authKey string) (Membership, error) {
	return s.membership(ctx, step{script: "tailscale", args: []string{"join", controlURL, name}, input: []byte(authKey), limit: 5 * time.Minute})
}

// RemoveTailscale stops tailscaled and deletes it with its keys, if the machine has it.
func (s *Session) RemoveTailscale(ctx context.Context) error {
	_, err := s.run(ctx, step{script: "tailscale", args: []string{"remove"}})
	return err
}

func (s *Session) membership(ctx context.Context, st step) (Membership, error) {
	told, err := s.run(ctx, st)
	if err != nil {
		return Membership{}, err
	}
	var status struct {
		BackendState string
		Self         struct{ ID string }
	}
	if err := json.Unmarshal([]byte(told.last("status")), &status); err != nil {
		return Membership{}, fmt.Errorf("reading the status of tailscaled: %w", err)
	}
	return Membership{Node: status.Self.ID, Running: status.BackendState == "Running"}, nil
}

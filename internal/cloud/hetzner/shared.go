package hetzner

import (
	"context"
	"fmt"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"
)

const sshPort = "22"

// findOrCreate returns something that a fleet's hosts share, and creates it once however many ask together.
func findOrCreate[T any](ctx context.Context, p *Provider, find, create func() (*T, error)) (*T, error) {
	if found, err := find(); found != nil || err != nil {
		return found, err
	}
	if err := p.creating.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.creating.Release(1)
	if found, err := find(); found != nil || err != nil {
		return found, err
	}
	return create()
}

// sshKey returns the deploy key as the project knows it. Without a key, Hetzner sets and mails a root password.
func (p *Provider) sshKey(ctx context.Context, fleet labelSet, authorizedKey string) (*hcloud.SSHKey, error) {
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(authorizedKey))
	if err != nil {
		return nil, fmt.Errorf("reading the deploy key: %w", err)
	}
	// A project holds each public key once, so one that a user uploaded is used as it is.
	fingerprint := ssh.FingerprintLegacyMD5(public)
	return findOrCreate(ctx, p, func() (*hcloud.SSHKey, error) {
		key, _, err := p.api.SSHKey.GetByFingerprint(ctx, fingerprint)
		return key, err
	}, func() (*hcloud.SSHKey, error) {
		key, _, err := p.api.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{
			Name:      "clawup-" + fleet[labelFleet] + "-" + strings.ReplaceAll(fingerprint, ":", "")[:8],
			PublicKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))),
			Labels:    fleet.with(labelFormat, format),
		})
		return key, err
	})
}

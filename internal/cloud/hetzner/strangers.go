package hetzner

import (
	"context"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud"
)

// Strangers lists the project's servers that have no fleet's label, and a name with the prefix.
func (p *Provider) Strangers(ctx context.Context, prefix string) ([]cloud.Stranger, error) {
	return run(ctx, p, "listing other servers", func(ctx context.Context) ([]cloud.Stranger, error) {
		unlabelled := func(ctx context.Context, opts hcloud.ListOpts) ([]*hcloud.Server, *hcloud.Response, error) {
			opts.LabelSelector = "!" + labelFleet
			return p.listServers(ctx, opts)
		}
		all, err := listAll(ctx, nil, unlabelled, func(s *hcloud.Server) (cloud.Stranger, error) {
			name := s.Name
			if s.Labels["component"] == cloud.OriginalComponent {
				name = s.Labels["Environment"] + "-" + s.Labels["name"]
			}
			return cloud.Stranger{Name: name, Address: sshAddress(s)}, nil
		})
		return slices.DeleteFunc(all, func(s cloud.Stranger) bool { return !strings.HasPrefix(s.Name, prefix) }), err
	})
}

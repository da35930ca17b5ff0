package controller

import (
	"context"
	"maps"
	"slices"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/aws"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
)

// Opening makes a provider for one fleet, and calls nobody. It is asked for every fleet, since one that the manifest
// no longer names may still hold memory. It returns nil if there is nothing that the provider could observe.
type Opening func(ctx context.Context, c Config, files *fleet.Fleet, keys secret.Keyring) (cloud.Provider, error)

// openings has the providers by their name in a manifest. Config.Local is the last.
var openings = map[string]Opening{"hetzner": openHetzner, "aws": openAWS, "ssh": openSSH}

func openHetzner(_ context.Context, c Config, _ *fleet.Fleet, _ secret.Keyring) (cloud.Provider, error) {
	if c.HetznerToken == "" {
		return nil, nil
	}
	return hetzner.New(hetzner.Options{Token: c.HetznerToken, Endpoint: c.HetznerEndpoint})
}

func openAWS(ctx context.Context, c Config, files *fleet.Fleet, _ secret.Keyring) (cloud.Provider, error) {
	options := aws.Options{Getenv: c.getenv}
	for _, h := range files.Hosts {
		if h.Provider == "aws" && !slices.Contains(options.Regions, h.Region) {
			options.Regions = append(options.Regions, h.Region)
		}
	}
	if options.Regions == nil && !aws.Configured(c.getenv) {
		return nil, nil
	}
	if settings := files.Providers["aws"]; settings.Subnet != "" {
		options.Subnets = map[string]string{settings.Region: settings.Subnet}
	}
	return aws.New(ctx, options)
}

func (c Config) getenv(name string) string {
	if c.Getenv == nil {
		return ""
	}
	return c.Getenv(name)
}

func uses(files *fleet.Fleet, provider string) bool {
	return slices.ContainsFunc(files.Hosts, func(h *fleet.Host) bool { return h.Provider == provider })
}

func (f *Fleet) openProviders(ctx context.Context) error {
	all := maps.Clone(openings)
	if f.config.Local != nil {
		all["local"] = f.config.Local
	}
	f.reconciler.Clouds = map[string]cloud.Provider{}
	for name, open := range all {
		provider, err := open(ctx, f.config, f.Files, f.reconciler.Keys)
		if err != nil && uses(f.Files, name) {
			return err
		} else if err == nil && provider != nil {
			f.reconciler.Clouds[name] = provider
		}
	}
	return nil
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/cloud/hetzner"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

// Why a probe has not run.
var (
	ErrNeedsKey = errors.New("this needs the fleet key")
	ErrNoAlerts = errors.New("there is no token here, and an apply needs none")
)

// Probe tries one thing that a fleet needs, and changes nothing. It returns what it found, or what to mend.
type Probe struct {
	Name string
	Run  func(context.Context) (string, error)
}

// probing is a fleet whose credentials may be missing or wrong.
type probing struct {
	Config
	files    *fleet.Fleet
	releases *release.Set
	repo     string
}

// Probes has one for each credential that sound files use. They can run side by side.
func (c Config) Probes(files *fleet.Fleet, releases *release.Set, repo string) []Probe {
	p := probing{c, files, releases, repo}
	probes := []Probe{{"fleet key", p.key}, {"secrets", p.secrets}, {"agents' tokens", p.tokens}}
	add := func(used bool, name string, run func(context.Context) (string, error)) {
		if used {
			probes = append(probes, Probe{name, run})
		}
	}
	add(uses(files, "hetzner"), "hetzner", p.hetzner)
	add(uses(files, "aws"), "aws", p.aws)
	add(c.RefusesLocal(files), "provider", func(context.Context) (string, error) {
		return "", errors.New("only the command line may deploy to the provider local: run `clawup apply` there, or choose another provider")
	})
	add(files.Network == fleet.NetworkTailscale && (uses(files, "hetzner") || uses(files, "aws")), "tailscale", p.tailscale)
	add(files.Notify.Slack != "", "slack", p.alerts)
	add(files.Notify.Telegram != "", "telegram", p.alerts)
	return probes
}

func (p probing) key(context.Context) (string, error) {
	// With no hosts, check looks at the key alone.
	if err := p.check(&fleet.Fleet{SecretFile: p.files.SecretFile}); err != nil {
		return "", err
	}
	return "it opens " + secret.FileName + " of fleet " + p.files.SecretFile.FleetID, nil
}

// open makes a Fleet for one probe, since reading Tailscale's secrets changes it.
func (p probing) open(ctx context.Context) (*Fleet, error) {
	if _, err := p.key(ctx); err != nil {
		return nil, ErrNeedsKey
	}
	return &Fleet{Files: p.files, config: p.Config, repo: p.repo, releases: p.releases}, nil
}

func (p probing) secrets(ctx context.Context) (string, error) {
	if missing := p.MissingSecrets(p.files); len(missing) > 0 {
		return "", fmt.Errorf("an apply would stop for %s: run `clawup secrets set %s` and commit %s, or set CLAWUP_SECRET_%[2]s",
			words.List(missing, 10), missing[0], secret.FileName)
	}
	f, err := p.open(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range p.files.SecretFile.Names() {
		if _, _, err := f.secret(name); err != nil {
			return "", err
		}
	}
	return "each that is required has a value", nil
}

func (p probing) tokens(ctx context.Context) (string, error) {
	f, err := p.open(ctx)
	if err != nil {
		return "", err
	}
	_, _ = f.tailscaleSecrets() // so that vet knows them; the probe of Tailscale reports a failure
	if p.repo == "" {
		return "none is the controller's", f.vet(ctx)
	}
	return "none is the controller's, and none can push to " + p.repo, f.vet(ctx)
}

func (p probing) hetzner(ctx context.Context) (string, error) {
	project, err := hetzner.New(hetzner.Options{Token: p.HetznerToken, Endpoint: p.HetznerEndpoint})
	if err != nil {
		return "", err
	}
	return "HCLOUD_TOKEN is accepted, and is not refused as read-only", project.CheckToken(ctx)
}

func (p probing) aws(ctx context.Context) (string, error) {
	account, err := openAWS(ctx, p.Config, p.files, secret.Keyring{})
	if err == nil {
		const anyFleet = "00000000"
		_, err = account.Observe(ctx, cmp.Or(p.releases.FleetID, anyFleet))
	}
	return "the credentials can list instances and volumes; only an apply shows whether they can make them", err
}

func (p probing) tailscale(ctx context.Context) (string, error) {
	f, err := p.open(ctx)
	if err != nil {
		return "", err
	}
	defer f.Close()
	network, err := f.tailnet()
	if err != nil {
		return "", err
	}
	return "the credential can list devices; only an apply shows whether it can make auth keys", network.Check(ctx)
}

func (p probing) alerts(ctx context.Context) (string, error) {
	variables := []string{notify.SlackTokenVariable, notify.TelegramTokenVariable}
	onCommandLine := p.Local != nil
	if onCommandLine && !slices.ContainsFunc(variables, func(name string) bool { return p.getenv(name)+p.getenv(name+"_FILE") != "" }) {
		return "", ErrNoAlerts
	}
	return notify.Check(ctx, notify.Target(p.files.Notify), p.getenv)
}

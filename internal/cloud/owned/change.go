package owned

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
)

var errNoVolume = errors.New("it has no labels, so the host's data folder is gone")

// change edits the owner's labels, and starts over if another controller wrote them meanwhile.
// edit returns what the machine is to do first. If it changes nothing, nothing is done.
func (p *Provider) change(ctx context.Context, o cloud.Owner, create bool, edit func(*labels) (host.Occasion, error)) (result labels, at Place, err error) {
	if at, err = p.places.Of(o); err != nil {
		return result, at, err
	}
	attempt := func(link host.Link, text string, before labels) error {
		if err := before.refuse(o); err != nil {
			return err
		}
		result = before
		occasion, err := edit(&result)
		if err != nil || result == before {
			return err
		}
		if at.Check != nil && (occasion == host.Claim || occasion == host.Activate) {
			if err := at.Check(ctx, link); err != nil {
				return err
			}
		}
		return host.Relabel{Occasion: occasion, From: text, To: result.String(), Port: at.Port, Arch: at.Arch}.Run(ctx, link)
	}
	for {
		if err = p.withLabels(ctx, at, create, attempt); !errors.Is(err, host.ErrStaleLabels) {
			return result, at, err
		}
	}
}

// CreateVolume claims the place.
func (p *Provider) CreateVolume(ctx context.Context, spec cloud.VolumeSpec) (cloud.Volume, error) {
	l, at, err := p.change(ctx, spec.Owner, true, func(l *labels) (host.Occasion, error) {
		occasion := host.Update
		if l.none() {
			*l, occasion = labels{Version: labelsVersion, Fleet: spec.Fleet, Stack: spec.Stack, Host: spec.Host, SizeGB: spec.SizeGB}, host.Claim
		}
		l.merge(spec.Agents)
		return occasion, nil
	})
	return l.volume(at), err
}

// UpdateVolume records any size.
func (p *Provider) UpdateVolume(ctx context.Context, v cloud.Volume) (cloud.Volume, error) {
	l, at, err := p.change(ctx, v.Owner, false, func(l *labels) (host.Occasion, error) {
		if l.none() {
			return "", errNoVolume
		}
		l.SizeGB, l.Node, l.Destroyed, l.Retired = v.SizeGB, v.Node, v.Destroyed, v.Retired
		l.merge(v.Agents)
		return host.Update, nil
	})
	return l.volume(at), err
}

// DeleteVolume deletes the data folder, which frees the place.
func (p *Provider) DeleteVolume(ctx context.Context, v cloud.Volume) error {
	_, _, err := p.change(ctx, v.Owner, false, func(l *labels) (host.Occasion, error) {
		if l.Machine != "" {
			return "", errors.New("its host is active: retire it first")
		}
		*l = labels{}
		return host.Purge, nil
	})
	return err
}

// CreateMachine makes the host active. Its first session sets it up.
func (p *Provider) CreateMachine(ctx context.Context, spec cloud.MachineSpec) (cloud.Machine, error) {
	l, at, err := p.change(ctx, spec.Volume.Owner, false, func(l *labels) (host.Occasion, error) {
		if l.none() {
			return "", errNoVolume
		}
		if l.Machine == "" {
			l.Machine = strings.ToLower(rand.Text()[:12])
		}
		return host.Activate, nil
	})
	return l.machine(at), err
}

// DeleteMachine stops the gateway for good and takes its secrets off. All else stays.
func (p *Provider) DeleteMachine(ctx context.Context, m cloud.Machine) error {
	_, _, err := p.change(ctx, m.Owner, false, func(l *labels) (host.Occasion, error) {
		if l.Machine == m.ID {
			l.Machine = ""
		}
		return host.Retire, nil
	})
	return err
}

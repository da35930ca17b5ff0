package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"golang.org/x/net/proxy"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/problem"
)

// Access is how the user reaches the servers of the original tool.
type Access struct {
	Keys *host.UserKeys
	From map[string]string // by agent, as [user@]address
	// Trust is asked about a host key that known_hosts lacks. Without a yes, nothing goes to that server.
	Trust  func(agent string, key *host.UnknownKeyError) error
	Banner func(text string)
}

// Newcomer is an agent, and what is left of it from the original tool.
type Newcomer struct {
	Agent, Host string
	// Imported says that the fleet has its memory already, and the old server is left alone.
	Imported bool
	Provider string // that lists the old server; may be empty
	Server   string // the old server's name, or else its address; empty if there is none
	Login    string // as user@address; empty unless there is memory to import
	Old      host.OriginalState

	original host.Original
}

type stranger struct {
	cloud.Stranger
	provider string
}

// FindOriginals finds each agent's old server, and checks that its memory could be copied. It changes nothing.
func (f *Fleet) FindOriginals(ctx context.Context, access Access) ([]Newcomer, error) {
	var names []string
	for _, a := range f.Files.AllAgents() {
		names = append(names, a.Name)
	}
	for agent := range access.From {
		if !slices.Contains(names, agent) {
			return nil, fmt.Errorf("--from names the unknown agent %q; %s", agent, problem.Suggest(agent, names))
		}
	}
	held, err := f.reconciler.Held(ctx, f.releases)
	if err != nil {
		return nil, err
	}
	strangers, err := f.strangers(ctx)
	if err != nil {
		return nil, err
	}
	var newcomers []Newcomer
	var faults []error
	for _, h := range f.Files.Hosts {
		for _, a := range h.Agents {
			n := Newcomer{Agent: a.Name, Host: h.Name, Imported: held[a.Name] || held[a.RenamedFrom]}
			name := f.Files.StackName + "-" + cmp.Or(a.RenamedFrom, a.Name)
			if err := f.findOriginal(ctx, &n, name, strangers[name], access); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", a.Name, err))
			} else if h.VolumeGB > 0 && n.Old.Size > int64(h.VolumeGB)<<30 {
				faults = append(faults, fmt.Errorf("%s: its workspace has %d GB, and its volume %d; raise volumeSize", a.Name, n.Old.Size>>30+1, h.VolumeGB))
			}
			// It came before and has moved on, to a volume that is out of sight.
			if _, known := held[a.Name]; known && n.Old.Stopped {
				n.Imported, n.Login = true, ""
			}
			newcomers = append(newcomers, n)
		}
	}
	return newcomers, cmp.Or(ctx.Err(), errors.Join(faults...))
}

func (f *Fleet) strangers(ctx context.Context) (map[string][]stranger, error) {
	byName := map[string][]stranger{}
	for _, provider := range slices.Sorted(maps.Keys(f.reconciler.Clouds)) {
		found, err := f.reconciler.Clouds[provider].Strangers(ctx, f.Files.StackName+"-")
		if err != nil && uses(f.Files, provider) {
			return nil, fmt.Errorf("looking for servers of the original tool: %w", err)
		}
		for _, s := range found {
			byName[s.Name] = append(byName[s.Name], stranger{s, provider})
		}
	}
	return byName, nil
}

func (f *Fleet) findOriginal(ctx context.Context, n *Newcomer, name string, listed []stranger, access Access) error {
	if len(listed) > 0 {
		n.Server, n.Provider = name, listed[0].provider
	}
	from, given := access.From[n.Agent]
	switch {
	case n.Imported:
		return nil
	case len(listed) > 1 && !given:
		return fmt.Errorf("%d servers go by the name %s; give the right one with --from %s=ADDRESS", len(listed), name, n.Agent)
	}
	// The original let ubuntu in over Tailscale, and gave Hetzner's root its key.
	users, addresses := []string{"ubuntu", "root"}, f.addresses(name, listed)
	if user, address, ok := strings.Cut(from, "@"); ok {
		users, addresses = []string{user}, []string{address}
	} else if given {
		addresses = []string{from}
	}
	var faults []error
	answered := false
	for _, address := range addresses {
		err := f.logIn(ctx, n, users, withPort(address), access)
		if err == nil {
			n.Server = cmp.Or(n.Server, address)
			return nil
		} else if !errors.Is(err, host.ErrNoAnswer) && !errors.Is(err, host.ErrRefused) {
			return errors.Join(append(faults, err)...)
		}
		faults, answered = append(faults, err), answered || errors.Is(err, host.ErrRefused)
	}
	if len(listed) == 0 && !given && !answered {
		return nil
	}
	return fmt.Errorf("its old server could not be entered; join the tailnet, load a key with ssh-add or --ssh-key, or give another way in with --from %s=[USER@]ADDRESS\n%w",
		n.Agent, errors.Join(faults...))
}

// addresses starts with the name on the tailnet, since the original opened no other way in unless it was told to.
func (f *Fleet) addresses(name string, listed []stranger) (addresses []string) {
	written := f.Files.TailscaleSecret("TAILNET_DNS_NAME")
	domain := written.Literal
	if written.Name != "" {
		domain, _, _ = f.secret(written.Name) // without it there are the other ways
	}
	if domain = strings.Trim(domain, ". \n"); domain != "" {
		addresses = append(addresses, name+"."+domain)
	} else if len(listed) > 0 {
		addresses = append(addresses, name)
	}
	if len(listed) > 0 && listed[0].Address != "" {
		addresses = append(addresses, listed[0].Address)
	}
	return addresses
}

func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return net.JoinHostPort(strings.Trim(address, "[]"), "22")
	}
	return address
}

// logIn checks the server as the first of the users that it admits.
func (f *Fleet) logIn(ctx context.Context, n *Newcomer, users []string, address string, access Access) (err error) {
	o := host.Original{Login: host.UserLogin{Address: address, Keys: access.Keys, Dial: f.config.Dial, Banner: access.Banner}}
	if o.Login.Dial == nil {
		o.Login.Dial = proxy.Dial
	}
	var refusals []error
	for _, o.Login.User = range users {
		n.Old, err = o.Check(ctx)
		if unknown, ok := errors.AsType[*host.UnknownKeyError](err); ok {
			if err := access.Trust(n.Agent, unknown); err != nil {
				return err
			}
			o.Login.Trusted = unknown.Fingerprint
			n.Old, err = o.Check(ctx)
		}
		if err == nil {
			n.original, n.Login = o, o.Login.String()
		}
		if !errors.Is(err, host.ErrRefused) {
			return err
		}
		refusals = append(refusals, err)
	}
	return errors.Join(refusals...)
}

package hetzner_test

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/cloudtest"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	fake "github.com/clawup/clawup/internal/fake/hetzner"
)

const token = "the-token-of-the-project"

// project is a provider, the stand-in behind it, and a second client that plays a user in the console.
type project struct {
	cloudtest.Subject
	t       *testing.T
	standIn *fake.Cloud
	console *hcloud.Client
}

func newProject(t *testing.T, standIn *fake.Cloud, opts hetzner.Options) project {
	provider, err := hetzner.New(opts)
	require.NoError(t, err)
	p := project{t: t, standIn: standIn, console: hcloud.NewClient(
		hcloud.WithEndpoint(opts.Endpoint), hcloud.WithToken(token), hcloud.WithHTTPClient(&http.Client{Transport: opts.Transport}),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ExponentialBackoff(2, 5*time.Millisecond)}),
	)}
	p.Subject = cloudtest.Subject{
		Provider: provider, Region: "fsn1", OtherRegion: "hel1", Type: "cpx22", LargerType: "cpx32", ArmType: "cax21",
		PowerOff:    func(m cloud.Machine) { p.await(p.console.Server.Poweroff(t.Context(), p.server(m))) },
		AddStranger: p.addStranger, OpenPorts: p.openPorts,
	}
	return p
}

func (p project) addStranger(region, name string) {
	created, _, err := p.console.Server.Create(p.t.Context(), hcloud.ServerCreateOpts{
		Name: name, Location: &hcloud.Location{Name: region}, ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{ID: 101},
	})
	p.awaitAll(created.NextActions, nil, err)
}

func (p project) openPorts(m cloud.Machine) (ports []string) {
	server, _, err := p.console.Server.GetByID(p.t.Context(), p.id(m.ID))
	require.NoError(p.t, err)
	if len(server.PublicNet.Firewalls) == 0 {
		return []string{"all"}
	}
	for _, firewall := range p.standIn.Firewalls() {
		applied := slices.ContainsFunc(server.PublicNet.Firewalls, func(f *hcloud.ServerFirewallStatus) bool { return f.Firewall.ID == firewall.ID })
		for _, rule := range firewall.Rules {
			if applied && rule.Direction == "in" {
				ports = append(ports, *rule.Port)
			}
		}
	}
	return ports
}

func (p project) await(action *hcloud.Action, _ *hcloud.Response, err error) {
	p.awaitAll([]*hcloud.Action{action}, nil, err)
}

func (p project) awaitAll(actions []*hcloud.Action, _ *hcloud.Response, err error) {
	require.NoError(p.t, err)
	require.NoError(p.t, p.console.Action.WaitFor(p.t.Context(), actions...))
}

func (p project) id(text string) int64 {
	id, err := strconv.ParseInt(text, 10, 64)
	require.NoError(p.t, err)
	return id
}

func (p project) server(m cloud.Machine) *hcloud.Server { return &hcloud.Server{ID: p.id(m.ID)} }
func (p project) volume(v cloud.Volume) *hcloud.Volume  { return &hcloud.Volume{ID: p.id(v.ID)} }

// routesSince returns the routes of the writes after the first n.
func (p project) routesSince(n int) (routes []string) {
	for _, w := range p.standIn.Writes()[n:] {
		routes = append(routes, w.Route)
	}
	return routes
}

// simulate runs a test on a simulated clock and network, with the pace that the real API gets.
func simulate(t *testing.T, opts fake.Options, test func(*testing.T, project)) {
	simulateWithToken(t, opts, token, test)
}

func simulateWithToken(t *testing.T, opts fake.Options, providerToken string, test func(*testing.T, project)) {
	synctest.Test(t, func(t *testing.T) {
		opts.Token = token
		if opts.ActionTime == 0 {
			opts.ActionTime = 5 * time.Second
		}
		standIn, listener := fake.New(opts), pipeListener{make(chan net.Conn), make(chan struct{})}
		server := &http.Server{Handler: standIn}
		go server.Serve(listener) //nolint:errcheck // it ends with Close
		transport := &http.Transport{DialContext: listener.dial}
		defer func() {
			synctest.Wait()
			server.Close()
			standIn.Close()
			transport.CloseIdleConnections()
		}()
		test(t, newProject(t, standIn, hetzner.Options{Token: providerToken, Endpoint: "http://hetzner.invalid/v1", Transport: transport}))
	})
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error   { close(l.closed); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// Package hetzner provides machines and volumes on Hetzner Cloud.
package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

const (
	requestTimeout = 30 * time.Second
	perPage        = 50
)

// Options configures a Provider. Only Token is required.
type Options struct {
	Token     string
	Endpoint  string
	Transport http.RoundTripper
}

// Provider is one Hetzner project. Share it between hosts, so that they share their polling too.
type Provider struct {
	api     *hcloud.Client
	token   string
	retry   settle.API
	actions actionWatcher
	// creating lets one caller at a time make what a whole fleet shares.
	creating *semaphore.Weighted
}

var _ cloud.Provider = (*Provider)(nil)

// New returns a Provider without calling the API.
func New(opts Options) (*Provider, error) {
	token := strings.TrimSpace(opts.Token)
	if token == "" {
		return nil, errors.New("HCLOUD_TOKEN is not set: " + tokenAdvice)
	}
	endpoint, err := url.Parse(cmp.Or(opts.Endpoint, hcloud.Endpoint))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, errors.New("HCLOUD_ENDPOINT must be a URL such as " + hcloud.Endpoint)
	}
	pace := settle.PaceFor(endpoint.Hostname())
	p := &Provider{token: token, creating: semaphore.NewWeighted(1)}
	p.retry = settle.API{Pace: pace, Kind: failureKind, Explain: p.explain}
	p.api = hcloud.NewClient(
		hcloud.WithToken(token),
		hcloud.WithEndpoint(endpoint.String()),
		hcloud.WithApplication("clawup", ""),
		hcloud.WithHTTPClient(&http.Client{Transport: patientTransport{&http.Client{Transport: opts.Transport, Timeout: requestTimeout}, pace}}),
		// The SDK would resend a write blindly. Here a retry looks at the state first.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	)
	p.actions = actionWatcher{api: p.api, retry: p.retry, waiting: map[int64]waiter{}}
	return p, nil
}

// Observe lists the fleet's servers and volumes side by side: two requests for up to 50 hosts.
func (p *Provider) Observe(ctx context.Context, fleet string) (cloud.Inventory, error) {
	return run(ctx, p, "listing the fleet's servers and volumes", func(ctx context.Context) (cloud.Inventory, error) {
		var inventory cloud.Inventory
		labels, err := fleetLabels(fleet)
		if err != nil {
			return inventory, err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			inventory.Machines, err = listAll(ctx, labels, p.listServers, toMachine)
			return err
		})
		group.Go(func() (err error) {
			inventory.Volumes, err = listAll(ctx, labels, p.listVolumes, toVolume)
			return err
		})
		err = group.Wait()
		return inventory, err
	})
}

// A deletion moves all that follows it up, and so one item to a page that may have been read already.
var errListShrank = errors.New("the list got shorter while its pages were read")

type lister[T any] func(context.Context, hcloud.ListOpts) ([]*T, *hcloud.Response, error)

// listAll reads the first page, which says how many there are, and then the others at once.
func listAll[T, V any](ctx context.Context, labels labelSet, list lister[T], convert func(*T) (V, error)) ([]V, error) {
	page := func(ctx context.Context, n int) ([]*T, *hcloud.Response, error) {
		return list(ctx, hcloud.ListOpts{LabelSelector: labels.selector(), Page: n, PerPage: perPage})
	}
	first, resp, err := page(ctx, 1)
	if err != nil {
		return nil, err
	}
	meta := resp.Meta.Pagination
	if meta == nil {
		return nil, errors.New("the answer is not a list from Hetzner's API: check HCLOUD_ENDPOINT")
	}
	rest := make([][]*T, max(meta.LastPage, meta.NextPage, 1)-1)
	next := meta.NextPage
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(10)
	for i := range rest {
		group.Go(func() error {
			items, resp, err := page(groupCtx, i+2)
			if rest[i] = items; err == nil && i == len(rest)-1 {
				next = cmp.Or(resp.Meta.Pagination, &hcloud.Pagination{}).NextPage
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for next != 0 { // last_page may be null, and the list may have grown
		items, resp, err := page(ctx, next)
		if err != nil {
			return nil, err
		}
		rest, next = append(rest, items), cmp.Or(resp.Meta.Pagination, &hcloud.Pagination{}).NextPage
	}
	items := append(first, slices.Concat(rest...)...)
	if len(rest) > 0 && len(items) < meta.TotalEntries {
		return nil, errListShrank
	}
	var all []V
	for _, item := range items {
		v, err := convert(item)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// findOne returns the resource with these labels, or nil. Names are not used, as the console can change them.
func findOne[T any](ctx context.Context, labels labelSet, list lister[T]) (*T, error) {
	found, err := listAll(ctx, labels, list, func(item *T) (*T, error) { return item, nil })
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%d resources have the labels %s: take them off all but one", len(found), labels.selector())
	}
	return found[0], nil
}

// CheckStock fails if the location cannot supply the server type now.
func (p *Provider) CheckStock(ctx context.Context, region, machineType string) error {
	_, err := run(ctx, p, "checking stock", func(ctx context.Context) (*hcloud.ServerType, error) {
		return p.stockedType(ctx, region, machineType)
	})
	return err
}

func (p *Provider) stockedType(ctx context.Context, region, name string) (*hcloud.ServerType, error) {
	serverType, _, err := p.api.ServerType.GetByName(ctx, name)
	if err != nil {
		return nil, err
	}
	if serverType == nil {
		return nil, fmt.Errorf("there is no server type %q: choose another instanceType", name)
	}
	problem, stocked := "is not sold", []string{}
	for _, l := range serverType.Locations {
		if l.IsDeprecated() && time.Now().After(l.UnavailableAfter()) {
			continue
		}
		switch here := l.Location.Name == region; {
		case here && l.Available:
			return serverType, nil
		case here:
			problem = "is out of stock"
		case l.Available:
			stocked = append(stocked, l.Location.Name)
		}
	}
	return nil, fmt.Errorf("server type %s %s in %s (in stock in: %s): choose another instanceType",
		name, problem, region, cmp.Or(strings.Join(stocked, ", "), "no location"))
}

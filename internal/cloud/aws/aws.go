// Package aws provides machines and volumes on Amazon EC2.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

const requestTimeout = 30 * time.Second

// Options configures a Provider. The zero value uses the process's environment and each region's default VPC.
type Options struct {
	// Getenv reads the AWS_* variables. What it lacks, the SDK looks for in its usual places.
	Getenv func(string) string
	// Regions are those that the manifest names. Being denied access to any other is no error.
	Regions []string
	Subnets map[string]string // by region
	// HTTPClient replaces the SDK's.
	HTTPClient sdk.HTTPClient
}

// Provider is one AWS account.
type Provider struct {
	opts   Options
	config sdk.Config
	retry  settle.API

	mu      sync.Mutex
	regions map[string]*region
}

var _ cloud.Provider = (*Provider)(nil)

// New returns a Provider without calling AWS. Credentials are fetched at the first call.
func New(ctx context.Context, opts Options) (*Provider, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	env := environment(opts.Getenv)
	var host string
	if text := env.endpoint("EC2"); text != nil {
		endpoint, err := url.Parse(*text)
		if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
			return nil, errors.New("AWS_ENDPOINT_URL must be a URL such as https://ec2.us-east-1.amazonaws.com")
		}
		host = endpoint.Hostname()
	}
	config, err := env.load(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("aws: %w", err)
	}
	keys := &usedKeys{chain: config.Credentials}
	config.Credentials = keys
	retry := settle.API{Pace: settle.PaceFor(host), Lags: true, Kind: failureKind, Explain: keys.explain}
	return &Provider{opts: opts, config: config, retry: retry, regions: map[string]*region{}}, nil
}

// region is the account's EC2 in one region.
type region struct {
	name   string
	subnet string // empty for those of the default VPC
	api    *client
}

func (p *Provider) in(name string) *region {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.regions[name] == nil {
		p.regions[name] = &region{name: name, subnet: p.opts.Subnets[name], api: callsOf(ec2.NewFromConfig(p.config, func(o *ec2.Options) {
			o.Region, o.BaseEndpoint = name, cmp.Or(environment(p.opts.Getenv).endpoint("EC2"), o.BaseEndpoint)
			// The SDK would resend a write blindly. Here a retry looks at the state first.
			o.Retryer, o.RetryMaxAttempts = sdk.NopRetryer{}, 0
			o.HTTPClient = wholeAnswers{o.HTTPClient}
		}))}
	}
	return p.regions[name]
}

// run settles one call for a host, in the host's region.
func run[T any](ctx context.Context, p *Provider, o cloud.Owner, activity string, step func(context.Context, *region) (T, error)) (T, error) {
	return settle.Call(ctx, p.retry, fmt.Sprintf("aws: %s of %s in %s", activity, o.Host, o.Region), func(ctx context.Context) (none T, err error) {
		if err := checkNames(o); err != nil {
			return none, err
		}
		return step(ctx, p.in(o.Region))
	})
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

type paginator[Page any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*ec2.Options)) (Page, error)
}

func allPages[Page, T any](ctx context.Context, pages paginator[Page], items func(Page) []T) (all []T, err error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// text is the value of an optional field.
func text(s *string) string { return sdk.ToString(s) }

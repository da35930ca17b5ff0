package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

// defaultRegions are enabled in every account.
var defaultRegions = strings.Fields(`ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-southeast-1 ap-southeast-2 ca-central-1
	eu-central-1 eu-north-1 eu-west-1 eu-west-2 eu-west-3 sa-east-1 us-east-1 us-east-2 us-west-1 us-west-2`)

// allRegions has those that the account has enabled, and those that the manifest names.
func (p *Provider) allRegions(ctx context.Context) ([]string, error) {
	return settle.Call(ctx, p.retry, "aws: listing the regions, in "+p.config.Region, func(ctx context.Context) ([]string, error) {
		names := slices.Clone(p.opts.Regions)
		for _, name := range names {
			if err := checkRegion(name); err != nil {
				return nil, err
			}
		}
		out, err := p.in(p.config.Region).api.DescribeRegions(ctx, &ec2.DescribeRegionsInput{})
		switch {
		case hasCode(err, "UnauthorizedOperation"): // a policy that closes this region may leave others open
			names = append(append(names, p.config.Region), defaultRegions...)
		case err != nil:
			return nil, err
		default:
			for _, r := range out.Regions {
				names = append(names, text(r.RegionName))
			}
		}
		slices.Sort(names)
		return slices.Compact(names), nil
	})
}

// everywhere looks at all regions at once, since one that the manifest no longer names may hold memory.
func everywhere[T any](ctx context.Context, p *Provider, activity string, look func(context.Context, *region) (T, error)) ([]T, error) {
	names, err := p.allRegions(ctx)
	if err != nil {
		return nil, err
	}
	found := make([]T, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range names {
		group.Go(func() (err error) {
			found[i], err = settle.Call(ctx, p.retry, "aws: "+activity+" in "+name, func(ctx context.Context) (none T, err error) {
				result, err := look(ctx, p.in(name))
				if hasCode(err, "UnauthorizedOperation", "AuthFailure", "OptInRequired") && !slices.Contains(p.opts.Regions, name) {
					return none, nil
				}
				return result, err
			})
			return err
		})
	}
	return found, group.Wait()
}

// Observe lists the fleet's instances and volumes: two requests in each region.
func (p *Provider) Observe(ctx context.Context, fleet string) (all cloud.Inventory, err error) {
	if err := checkFleet(fleet); err != nil {
		return all, err
	}
	regions, err := everywhere(ctx, p, "listing the fleet's instances and volumes", func(ctx context.Context, r *region) (cloud.Inventory, error) {
		return r.observe(ctx, fleet)
	})
	if err != nil {
		return all, err
	}
	for _, found := range regions {
		all.Machines, all.Volumes = append(all.Machines, found.Machines...), append(all.Volumes, found.Volumes...)
	}
	return all, nil
}

func (r *region) observe(ctx context.Context, fleet string) (found cloud.Inventory, err error) {
	ours := filter("tag:"+tagFleet, fleet)
	instances, err := r.instances(ctx, ours, alive)
	if err != nil {
		return found, err
	}
	for _, instance := range instances {
		m, err := r.toMachine(instance)
		if err != nil {
			return found, err
		}
		found.Machines = append(found.Machines, m)
	}
	volumes, err := r.volumes(ctx, ours)
	if err != nil {
		return found, err
	}
	for _, volume := range volumes {
		v, err := r.toVolume(volume)
		if err != nil {
			return found, err
		}
		found.Volumes = append(found.Volumes, v)
	}
	return found, nil
}

// Strangers lists the instances that have no fleet's tag, and a Name tag with the prefix.
func (p *Provider) Strangers(ctx context.Context, prefix string) ([]cloud.Stranger, error) {
	regions, err := everywhere(ctx, p, "listing other instances", func(ctx context.Context, r *region) ([]cloud.Stranger, error) {
		return r.strangers(ctx, prefix)
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(regions...), nil
}

func (r *region) strangers(ctx context.Context, prefix string) (found []cloud.Stranger, err error) {
	instances, err := r.instances(ctx, filter("tag:"+tagName, "*"), alive)
	for _, instance := range instances {
		tags := tagsOf(instance.Tags)
		name := tags[tagName]
		if tags["Component"] == cloud.OriginalComponent {
			name = tags["Environment"] + "-" + name
		}
		if tags[tagFleet] == "" && strings.HasPrefix(name, prefix) {
			found = append(found, cloud.Stranger{Name: name, Address: sshAddress(instance)})
		}
	}
	return found, err
}

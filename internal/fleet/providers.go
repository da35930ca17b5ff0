package fleet

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

var subnetShape = regexp.MustCompile(`^subnet-[0-9a-f]+$`)

// checkProviders checks where the fleet runs, and leaves in Providers the defaults of every provider.
func (l *loading) checkProviders() {
	l.Provider, l.Region, l.InstanceType = cmp.Or(lower(l.Provider), registry.DefaultProvider), lower(l.Region), lower(l.InstanceType)
	l.checkProvider(l.Provider, l.At.In("provider"))
	main, written := registry.Providers[l.Provider], l.Providers
	l.Providers = map[string]ProviderSettings{}
	for name, s := range written {
		at, provider := l.At.In("providers", name), registry.Providers[lower(name)]
		s.Region, s.InstanceType, s.Subnet = lower(s.Region), lower(s.InstanceType), lower(s.Subnet)
		l.checkProvider(lower(name), at)
		if lower(name) == l.Provider && s.Region+s.InstanceType != "" {
			l.errorf(at, "the region and instanceType of the fleet's own provider are those at the top of the file; remove them here")
		}
		if s.Subnet != "" && (lower(name) != "aws" || !subnetShape.MatchString(s.Subnet)) {
			l.errorf(at.In("subnet"), "subnet is for aws, and is an id such as subnet-0a1b2c3d")
		}
		l.checkListed("region", s.Region, provider.RegionNames(), provider.RegionShape, at.In("region"))
		l.checkType(provider, s.Region, s.InstanceType, at.In("instanceType"))
		l.Providers[lower(name)] = s
	}
	for name, provider := range registry.Providers {
		s := l.Providers[name]
		if s.Region = cmp.Or(s.Region, provider.RegionNear(main, l.Region)); name == l.Provider {
			s.Region, s.InstanceType = l.Region, l.InstanceType
		}
		l.Providers[name] = s
	}
	if !main.Sells() {
		return
	}
	for key, value := range map[string]string{"region": l.Region, "instanceType": l.InstanceType} {
		if value == "" {
			l.errorf(l.At.In(key), "%s is missing, and %s needs one; add it", key, main.Name)
		}
	}
	l.checkListed("region", l.Region, main.RegionNames(), main.RegionShape, l.At.In("region"))
	l.checkType(main, l.Region, l.InstanceType, l.At.In("instanceType"))
}

func (l *loading) checkProvider(name string, at yamlfile.Place) {
	if _, known := registry.Providers[name]; !known {
		l.errorf(at, "unknown provider %q; %s", name, problem.Suggest(name, registry.Providers.Names()))
	}
}

// chooseMachine settles what a host runs on: what its agents ask for, or else the provider's defaults in this fleet.
func (l *loading) chooseMachine(h *Host) {
	named := l.agree(h, "provider", asked(h, "provider", func(e *Entry) string { return e.Provider }))
	if h.Provider = cmp.Or(named.value, l.Provider); named.value != "" {
		l.checkProvider(named.value, named.at)
	}
	provider, defaults := registry.Providers[h.Provider], l.Providers[h.Provider]
	h.Arch = provider.Arch("")
	if !provider.Sells() {
		return
	}

	region := l.agree(h, "region", asked(h, "region", func(e *Entry) string { return e.Region }))
	l.checkListed("region", region.value, provider.RegionNames(), provider.RegionShape, region.at)
	if h.Region = cmp.Or(region.value, defaults.Region); h.Region == "" && h.Provider != l.Provider {
		l.errorf(named.at, "%s needs a region; set region here, or under providers.%s", provider.Name, h.Provider)
	}

	types := asked(h, "instanceType", func(e *Entry) string { return e.InstanceType })
	if types == nil {
		types = l.usualTypes(h, provider)
	}
	machineType := l.agree(h, "instanceType", types)
	h.Type = cmp.Or(machineType.value, defaults.InstanceType, provider.DefaultType(h.Region))
	if machineType.value != "" || region.value != "" {
		l.checkType(provider, h.Region, h.Type, first(machineType, region).at)
	}
	h.Arch = provider.Arch(h.Type)
	for _, a := range h.Agents {
		h.VolumeGB = max(h.VolumeGB, l.volumeGB(a, provider))
	}
}

// asked lists what the host's agents set for one key.
func asked(h *Host, key string, value func(*Entry) string) (settings []setting) {
	for _, a := range h.Agents {
		if v := lower(value(a.entry)); v != "" {
			settings = append(settings, setting{v, a.At.In(key)})
		}
	}
	return settings
}

func (l *loading) agree(h *Host, key string, wanted []setting) setting {
	for _, s := range wanted {
		if s.value != wanted[0].value {
			l.errorf(s.at, "the host %q is one machine, but %s asks for %s; give its agents one %s", h.Name, wanted[0].at.Position(), wanted[0].value, key)
		}
	}
	return first(wanted...)
}

// usualTypes lists the types that the identities of the host's agents ask for.
func (l *loading) usualTypes(h *Host, provider registry.Provider) (settings []setting) {
	for _, a := range h.Agents {
		switch usual := (setting{lower(a.Identity.InstanceType), a.Identity.At.In("instanceType")}); {
		case usual.value == "":
		case !provider.TypeShape.MatchString(usual.value) && isAnotherProviders(usual.value):
			l.warnf(usual.at, "%s is not a type of %s, so the fleet's instanceType is used; set instanceType on the agent to choose another", usual.value, provider.Name)
		default:
			settings = append(settings, usual)
		}
	}
	return settings
}

func isAnotherProviders(machineType string) bool {
	for _, p := range registry.Providers {
		if p.Sells() && p.TypeShape.MatchString(machineType) {
			return true
		}
	}
	return false
}

func (l *loading) volumeGB(a *Agent, provider registry.Provider) int {
	size, at := a.entry.VolumeSize, a.At.In("volumeSize")
	if size == 0 {
		size, at = a.Identity.VolumeSize, a.Identity.At.In("volumeSize")
	}
	gb := int(math.Ceil(size))
	if gb > provider.MaxVolumeGB {
		l.errorf(at, "volumeSize is in GB, and %s allows at most %d", provider.Name, provider.MaxVolumeGB)
	}
	return max(gb, provider.MinVolumeGB)
}

func (l *loading) checkType(provider registry.Provider, region, machineType string, at yamlfile.Place) {
	sold := provider.TypeNames(region)
	if successor, withdrawn := provider.Withdrawn[machineType]; withdrawn {
		l.warnf(at, "%s no longer sells %s, so a new host cannot be made; did you mean %q?", provider.Name, machineType, successor)
	} else if !slices.Contains(sold, machineType) && slices.Contains(provider.TypeNames(""), machineType) {
		l.warnf(at, "%s is not sold in %s, so a new host cannot be made; %s", machineType, region, problem.Suggest(machineType, sold))
	} else {
		l.checkListed("server type", machineType, sold, provider.TypeShape, at)
	}
}

// checkListed refuses a name that cannot be the provider's, and only doubts one that may be newer than the list.
func (l *loading) checkListed(what, name string, known []string, shape *regexp.Regexp, at yamlfile.Place) {
	if name == "" || shape == nil || slices.Contains(known, name) {
		return
	}
	if !shape.MatchString(name) {
		l.errorf(at, "unknown %s %q; %s", what, name, problem.Suggest(name, known))
	} else {
		l.warnf(at, "clawup does not know the %s %q or its price; %s", what, name, problem.Suggest(name, known))
	}
}

// Package registry is what clawup knows of the outside world, as data: machines and their prices,
// model providers, plugins, deps, coding agents and pinned versions.
package registry

import (
	"cmp"
	"regexp"
	"slices"
)

// PricesAsOf dates the price lists. They leave out VAT and traffic.
const PricesAsOf = "August 2026"

// Provider is a place where hosts can run.
type Provider struct {
	Name    string
	Regions []Region
	Types   []MachineType
	// TypeShape and RegionShape match what could be a name newer than these lists. They are nil where any name does.
	TypeShape, RegionShape *regexp.Regexp
	ArmShape               *regexp.Regexp
	Withdrawn              map[string]string // types no longer sold, and their successors

	// DefaultTypes and DefaultRegions, by a region's zone, are for an agent that names only this provider.
	// The regions are keyed by the zones of other providers, so that an agent stays in its part of the world.
	DefaultTypes, DefaultRegions map[string]string

	Currency                 string // empty for a provider that sells nothing
	MinVolumeGB, MaxVolumeGB int
	VolumePerGB              float64 // a month
	Extras                   float64 // a month for each machine: its address, and its root disk where that is not in its price
}

// Region is a location, and the price list that it uses.
type Region struct{ Name, Zone string }

// MachineType is a size of server.
type MachineType struct {
	Name string
	// Monthly has the price in each zone that sells the type. Zero means that the price is not known.
	Monthly map[string]float64
}

type prices = map[string]float64

const hoursAMonth = 730

func hourly(usEast, euCentral float64) prices {
	return prices{"us-east-1": usEast * hoursAMonth, "eu-central-1": euCentral * hoursAMonth, "other": 0}
}

// DefaultProvider is what a manifest without one means.
const DefaultProvider = "aws"

// Providers lists the providers that a manifest may name.
var Providers = Table[Provider]{
	"hetzner": {
		Name: "Hetzner", Currency: "EUR",
		MinVolumeGB: 10, MaxVolumeGB: 10240, VolumePerGB: 0.0572, Extras: 0.50,
		TypeShape:      regexp.MustCompile(`^(cx|cax|cpx|ccx)\d\d$`),
		RegionShape:    regexp.MustCompile(`^(fsn|nbg|hel)\d$`),
		ArmShape:       regexp.MustCompile(`^cax`),
		Regions:        []Region{{"fsn1", "eu"}, {"nbg1", "eu"}, {"hel1", "eu"}, {"ash", "us"}, {"hil", "us"}, {"sin", "asia"}},
		DefaultTypes:   map[string]string{"eu": "cpx22", "asia": "cpx22", "us": "cpx21", "": "cpx22"},
		DefaultRegions: map[string]string{"us-east-1": "ash", "eu-central-1": "fsn1"},
		Withdrawn:      map[string]string{"cx22": "cx23", "cx32": "cx33", "cx42": "cx43", "cx52": "cx53"},
		Types: []MachineType{
			{"cx23", prices{"eu": 5.49}},
			{"cx33", prices{"eu": 8.49}},
			{"cx43", prices{"eu": 15.99}},
			{"cx53", prices{"eu": 29.49}},
			{"cax11", prices{"eu": 5.99}},
			{"cax21", prices{"eu": 10.49}},
			{"cax31", prices{"eu": 20.99}},
			{"cax41", prices{"eu": 40.99}},
			{"cpx12", prices{"eu": 11.49, "asia": 15.49}},
			{"cpx22", prices{"eu": 19.49, "asia": 26.49}},
			{"cpx32", prices{"eu": 35.49, "asia": 0}},
			{"cpx42", prices{"eu": 69.49, "asia": 0}},
			{"cpx52", prices{"eu": 100.49, "asia": 0}},
			{"cpx62", prices{"eu": 129.99, "asia": 0}},
			{"cpx11", prices{"us": 17.49}},
			{"cpx21", prices{"us": 31.99}},
			{"cpx31", prices{"us": 62.49}},
			{"cpx41", prices{"us": 120.49}},
			{"cpx51", prices{"us": 237.99}},
			{"ccx13", prices{"eu": 42.99, "us": 0, "asia": 0}},
			{"ccx23", prices{"eu": 85.99, "us": 0, "asia": 0}},
		},
	},
	"aws": {
		Name: "AWS", Currency: "USD",
		MinVolumeGB: 1, MaxVolumeGB: 16384, VolumePerGB: 0.08, Extras: 0.005*hoursAMonth + 30*0.08,
		TypeShape:      regexp.MustCompile(`^[a-z]+\d[a-z0-9-]*\.(nano|micro|small|medium|\d*x?large|metal.*)$`),
		RegionShape:    regexp.MustCompile(`^[a-z]{2}(-gov)?-(central|(north|south)?(east|west)?)-\d$`),
		DefaultTypes:   map[string]string{"": "t3.medium"},
		DefaultRegions: map[string]string{"eu": "eu-central-1", "us": "us-east-1", "asia": "ap-southeast-1"},
		ArmShape:       regexp.MustCompile(`^(a1|[a-z]+\dg)`),
		Regions: []Region{
			{"us-east-1", "us-east-1"}, {"eu-central-1", "eu-central-1"}, {"us-east-2", "other"}, {"us-west-1", "other"},
			{"us-west-2", "other"}, {"ca-central-1", "other"}, {"sa-east-1", "other"}, {"eu-west-1", "other"},
			{"eu-west-2", "other"}, {"eu-west-3", "other"}, {"eu-north-1", "other"}, {"ap-south-1", "other"},
			{"ap-northeast-1", "other"}, {"ap-northeast-2", "other"}, {"ap-southeast-1", "other"}, {"ap-southeast-2", "other"},
		},
		Types: []MachineType{
			{"t3.small", hourly(0.0208, 0.0240)},
			{"t3.medium", hourly(0.0416, 0.0480)},
			{"t3.large", hourly(0.0832, 0.0960)},
			{"t3.xlarge", hourly(0.1664, 0.1920)},
			{"t3.2xlarge", hourly(0.3328, 0.3840)},
			{"t4g.medium", hourly(0.0336, 0.0384)},
		},
	},
	"ssh":   {Name: "your own machines"},
	"local": {Name: "this computer"},
}

// Sells reports whether the provider makes machines, and so has regions, types and sizes.
func (p Provider) Sells() bool { return p.Currency != "" }

// DefaultType is a small type that the region has, and that runs a gateway.
func (p Provider) DefaultType(region string) string {
	return cmp.Or(p.DefaultTypes[p.zone(region)], p.DefaultTypes[""])
}

// RegionNear returns the provider's region in the same part of the world as another provider's, if that is known.
func (p Provider) RegionNear(other Provider, region string) string {
	return p.DefaultRegions[other.zone(region)]
}

// RegionNames lists the known regions.
func (p Provider) RegionNames() []string {
	names := make([]string, len(p.Regions))
	for i, r := range p.Regions {
		names[i] = r.Name
	}
	return names
}

// TypeNames lists the known types that a region sells, or all of them for an unknown region.
func (p Provider) TypeNames(region string) (names []string) {
	zone := p.zone(region)
	for _, t := range p.Types {
		if _, sold := t.Monthly[zone]; sold || zone == "" {
			names = append(names, t.Name)
		}
	}
	return names
}

// MachinePrice is what a machine and its extras cost a month, if that is known.
func (p Provider) MachinePrice(region, machineType string) (float64, bool) {
	if p.Currency == "" {
		return 0, true
	}
	i := slices.IndexFunc(p.Types, func(t MachineType) bool { return t.Name == machineType })
	if i < 0 || p.Types[i].Monthly[p.zone(region)] == 0 {
		return 0, false
	}
	return p.Types[i].Monthly[p.zone(region)] + p.Extras, true
}

// Arch is a type's processor, as Node names it.
func (p Provider) Arch(machineType string) string {
	if p.ArmShape != nil && p.ArmShape.MatchString(machineType) {
		return "arm64"
	}
	return "x64"
}

func (p Provider) zone(region string) string {
	if i := slices.IndexFunc(p.Regions, func(r Region) bool { return r.Name == region }); i >= 0 {
		return p.Regions[i].Zone
	}
	return ""
}

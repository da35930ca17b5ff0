package hetzner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

var (
	eu        = []string{"fsn1", "nbg1", "hel1"}
	us        = []string{"ash", "hil"}
	euAndSin  = slices.Concat(eu, []string{"sin"})
	zones     = map[string]string{"ash": "us-east", "hil": "us-west", "sin": "ap-southeast"}
	locations = slices.Concat(euAndSin, us)
)

var serverTypes = []struct {
	name                    string
	cores, memoryGB, diskGB int
	where                   []string
}{
	{"cx23", 2, 4, 40, eu}, {"cx33", 4, 8, 80, eu}, {"cx43", 8, 16, 160, eu}, {"cx53", 16, 32, 320, eu},
	{"cax11", 2, 4, 40, eu}, {"cax21", 4, 8, 80, eu}, {"cax31", 8, 16, 160, eu}, {"cax41", 16, 32, 320, eu},
	{"cpx12", 1, 2, 40, euAndSin}, {"cpx22", 2, 4, 80, euAndSin}, {"cpx32", 4, 8, 160, euAndSin},
	{"cpx42", 8, 16, 320, euAndSin}, {"cpx52", 12, 24, 480, euAndSin}, {"cpx62", 16, 32, 640, euAndSin},
	{"cpx11", 2, 2, 40, us}, {"cpx21", 3, 4, 80, us}, {"cpx31", 4, 8, 160, us}, {"cpx41", 8, 16, 240, us}, {"cpx51", 16, 32, 360, us},
	{"ccx13", 2, 8, 80, locations}, {"ccx23", 4, 16, 160, locations},
}

// SetStock says whether a location can supply a server type. At first, each can supply all that it sells.
func (c *Cloud) SetStock(location, serverType string, inStock bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.soldOut[[2]string{location, serverType}] = !inStock
}

func findLocation(name string) (schema.Location, *apiError) {
	i := slices.Index(locations, name)
	if i < 0 {
		return schema.Location{}, invalid("location", "unknown location")
	}
	return schema.Location{ID: int64(i + 1), Name: name, NetworkZone: cmp.Or(zones[name], "eu-central")}, nil
}

func (c *Cloud) catalog() (all []*schema.ServerType) {
	for i, t := range serverTypes {
		entry := &schema.ServerType{
			ID: int64(i + 1), Name: t.name, Cores: t.cores, Memory: float32(t.memoryGB), Disk: t.diskGB,
			StorageType: "local", CPUType: "shared", Architecture: "x86", Prices: []schema.PricingServerTypePrice{},
		}
		if strings.HasPrefix(t.name, "cax") {
			entry.Architecture = "arm"
		}
		if strings.HasPrefix(t.name, "ccx") {
			entry.CPUType = "dedicated"
		}
		for _, name := range t.where {
			entry.Locations = append(entry.Locations, schema.ServerTypeLocation{
				ID: int64(slices.Index(locations, name) + 1), Name: name, Available: !c.soldOut[[2]string{name, t.name}],
			})
		}
		all = append(all, entry)
	}
	return all
}

func (c *Cloud) stockedType(ref schema.IDOrName, location string) (*schema.ServerType, *apiError) {
	for _, t := range c.catalog() {
		for _, l := range t.Locations {
			switch {
			case t.ID != ref.ID && t.Name != ref.Name || l.Name != location:
			case l.Available:
				return t, nil
			default:
				return nil, fail("resource_unavailable", "server type is unavailable in this location")
			}
		}
	}
	return nil, invalid("server_type", "unsupported location for server type")
}

func (c *Cloud) listServerTypes(req call) (object, *apiError) {
	return list(req, "server_types", c.catalog(), func(t *schema.ServerType) (string, map[string]string) { return t.Name, nil })
}

// images returns those for one architecture, or for all if it is empty.
func images(architecture string) (all []*schema.Image) {
	for i, arch := range []string{"x86", "arm"} {
		if architecture == "" || architecture == arch {
			all = append(all, &schema.Image{
				ID: int64(101 + i), Name: new("ubuntu-24.04"), Architecture: arch, Type: "system", Status: "available",
				OSFlavor: "ubuntu", Created: new(time.Date(2024, 4, 25, 0, 0, 0, 0, time.UTC)), Labels: map[string]string{},
			})
		}
	}
	return all
}

func listImages(req call) (object, *apiError) {
	return list(req, "images", images(req.URL.Query().Get("architecture")), func(i *schema.Image) (string, map[string]string) { return *i.Name, i.Labels })
}

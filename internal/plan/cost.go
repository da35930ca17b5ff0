package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
)

// Cost is what the fleet's machines, addresses and volumes cost a month, at list prices. Models are not in it.
type Cost struct {
	Currency string  `json:"currency"`
	Before   float64 `json:"before"`
	After    float64 `json:"after"` // with the volumes that this plan retires
	// Unpriced lists the machine types whose price is unknown, and which the sums leave out.
	Unpriced []string `json:"unpriced,omitempty"`
}

func cost(before, after indexed) (c Cost) {
	monthly := func(m release.Machine) float64 {
		provider := registry.Providers[m.Provider]
		if provider.Currency != c.Currency {
			return 0
		}
		price, known := provider.MachinePrice(m.Region, m.Type)
		if !known && !slices.Contains(c.Unpriced, m.Type) {
			c.Unpriced = append(c.Unpriced, m.Type)
		}
		return price + volumePrice(m)
	}
	for _, host := range slices.Sorted(maps.Keys(after.hosts)) {
		m := after.hosts[host].Machine
		c.Currency = registry.Providers[m.Provider].Currency
		c.After += monthly(m)
	}
	for _, host := range slices.Sorted(maps.Keys(before.hosts)) {
		m := before.hosts[host].Machine
		c.Before += monthly(m)
		if after.hosts[host] == nil {
			c.After += volumePrice(m)
		}
	}
	c.Before, c.After = math.Round(c.Before*100)/100, math.Round(c.After*100)/100
	return c
}

func volumePrice(m release.Machine) float64 {
	return float64(m.VolumeGB) * registry.Providers[m.Provider].VolumePerGB
}

func (c Cost) String() string {
	if c.Currency == "" {
		return "no cloud bill"
	}
	var text string
	switch change := c.After - c.Before; {
	case change == 0:
		text = "still " + money(c.After, c.Currency) + " a month"
	case change > 0:
		text = fmt.Sprintf("+%s a month (%s in all)", money(change, c.Currency), money(c.After, c.Currency))
	default:
		text = fmt.Sprintf("−%s a month (%s in all)", money(-change, c.Currency), money(c.After, c.Currency))
	}
	if len(c.Unpriced) > 0 {
		text += ", without the " + strings.Join(c.Unpriced, " and ") + " machines, whose price is unknown"
	}
	return text
}

var symbols = map[string]string{"EUR": "€", "USD": "$"}

func money(amount float64, currency string) string {
	return fmt.Sprintf("%s%.2f", symbols[currency], amount)
}

package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

// Cost is what the fleet's machines, addresses and volumes cost a month, at list prices. Models are not in it.
type Cost struct {
	Bills []Bill `json:"bills"` // by currency
	// Unpriced lists the machine types whose price is unknown, and which the sums leave out.
	Unpriced []string `json:"unpriced,omitempty"`
}

// Bill is the cost in one currency.
type Bill struct {
	Currency string  `json:"currency"`
	Before   float64 `json:"before"`
	After    float64 `json:"after"` // with the volumes that this plan leaves behind
}

func (c *comparison) cost() Cost {
	cost := Cost{Bills: []Bill{}}
	before, after := map[string]float64{}, map[string]float64{}
	add := func(sums map[string]float64, m release.Machine, withMachine bool) {
		provider := registry.Providers[m.Provider]
		price, known := provider.MachinePrice(m.Region, m.Type)
		if !withMachine {
			price = 0
		} else if !known && !slices.Contains(cost.Unpriced, m.Type) {
			cost.Unpriced = append(cost.Unpriced, m.Type)
		}
		sums[provider.Currency] += price + volumePrice(m)
	}
	for _, host := range slices.Sorted(maps.Keys(c.after.hosts)) {
		add(after, c.after.hosts[host].Machine, true)
	}
	for _, host := range slices.Sorted(maps.Keys(c.before.hosts)) {
		m, now := c.before.hosts[host].Machine, c.after.hosts[host]
		if add(before, m, true); now == nil || c.relocates(m, now.Machine) {
			add(after, m, false)
		} else if m.VolumeGB -= now.Machine.VolumeGB; m.VolumeGB > 0 {
			add(after, m, false) // a volume does not shrink
		}
	}
	for _, currency := range slices.Sorted(maps.Keys(after)) {
		if currency != "" {
			cost.Bills = append(cost.Bills, Bill{currency, math.Round(before[currency]*100) / 100, math.Round(after[currency]*100) / 100})
		}
	}
	return cost
}

func volumePrice(m release.Machine) float64 {
	return float64(m.VolumeGB) * registry.Providers[m.Provider].VolumePerGB
}

func (c Cost) String() string {
	if len(c.Bills) == 0 {
		return "no cloud bill"
	}
	var changes, totals []string
	for _, b := range c.Bills {
		totals = append(totals, words.Money(b.After, b.Currency))
		if change := b.After - b.Before; change > 0 {
			changes = append(changes, "+"+words.Money(change, b.Currency))
		} else if change < 0 {
			changes = append(changes, "−"+words.Money(-change, b.Currency))
		}
	}
	text := "still " + strings.Join(totals, " and ") + " a month"
	if changes != nil {
		text = fmt.Sprintf("%s a month (%s in all)", strings.Join(changes, " and "), strings.Join(totals, " and "))
	}
	if len(c.Unpriced) > 0 {
		text += ", without the " + strings.Join(c.Unpriced, " and ") + " machines, whose price is unknown"
	}
	return text
}

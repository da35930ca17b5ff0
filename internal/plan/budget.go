package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

// Budget is what a plan has to say of the fleet's budgets. Each entry is a sentence.
type Budget struct {
	Exceeded []string `json:"exceeded,omitempty"` // why the plan's check fails
	Raised   []string `json:"raised,omitempty"`   // limits that this change raises or removes
	Notes    []string `json:"notes,omitempty"`

	changed bool // the machines' budget
}

// Rejected reports whether the plan's check fails: for errors, or for the budget.
func (p *Plan) Rejected() bool { return p.Failed() || len(p.Budget.Exceeded) > 0 }

// checkMachineBudget fails only a change that makes things worse, so that the way back under a budget is always open.
func (c *comparison) checkMachineBudget(before, after *release.Set) {
	b, limits := &c.plan.Budget, after.MachineBudget
	if before.Manifest != nil && !maps.Equal(before.MachineBudget, limits) { // a host knows no such budget
		b.compareLimits(before.MachineBudget, limits)
	}
	if limits == nil {
		return
	}
	unpriced := map[release.Machine]int{} // how many more there will be
	for sign, hosts := range map[int]map[string]*release.Release{-1: c.before.hosts, 1: c.after.hosts} {
		for _, r := range hosts {
			if _, known := registry.Providers[r.Machine.Provider].MachinePrice(r.Machine.Region, r.Machine.Type); !known {
				unpriced[release.Machine{Provider: r.Machine.Provider, Region: r.Machine.Region, Type: r.Machine.Type}] += sign
			}
		}
	}
	for m, more := range unpriced {
		if more > 0 {
			b.Exceeded = append(b.Exceeded, fmt.Sprintf("The price of %s in %s is unknown, so such a machine cannot be held to the budget. "+
				"Choose another type, or remove budget.monthlyMachines.", m.Type, m.Region))
		}
	}
	// A host whose price was unknown may have cost what it will. It excuses no other host.
	understated := map[string]float64{}
	for host, old := range c.before.hosts {
		if now := c.after.hosts[host]; now != nil && now.Machine.Provider == old.Machine.Provider {
			provider := registry.Providers[old.Machine.Provider]
			if _, known := provider.MachinePrice(old.Machine.Region, old.Machine.Type); !known {
				price, _ := provider.MachinePrice(now.Machine.Region, now.Machine.Type)
				understated[provider.Currency] += price
			}
		}
	}
	slices.Sort(b.Exceeded)
	for _, bill := range c.plan.Cost.Bills {
		limit, set := limits[bill.Currency]
		cost, against := words.Money(bill.After, bill.Currency), "the budget of "+words.Money(limit, bill.Currency)
		if !set {
			against = "the budget, which has no amount in " + bill.Currency
		}
		switch {
		case bill.After <= limit && (bill.After != bill.Before || b.changed):
			b.Notes = append(b.Notes, fmt.Sprintf("The machines take %s of %s a month.", cost, against))
		case bill.After <= limit:
		case bill.After <= bill.Before:
			b.Notes = append(b.Notes, fmt.Sprintf("The machines cost %s a month, which is above %s. This change does not add to that.", cost, against))
		case understated[bill.Currency] > 0 && bill.After < bill.Before+understated[bill.Currency]+0.011: // both bills are rounded
			b.Notes = append(b.Notes, fmt.Sprintf("The machines will cost %s a month, which is above %s. Whether that is more than now is unknown.", cost, against))
		default:
			b.Exceeded = append(b.Exceeded, fmt.Sprintf("The machines would cost %s a month, which is above %s. "+
				"Choose fewer or smaller ones, or raise budget.monthlyMachines.", cost, against))
		}
	}
}

func (b *Budget) compareLimits(was, is map[string]float64) {
	describe := func(limits map[string]float64) string {
		var amounts []string
		for _, currency := range slices.Sorted(maps.Keys(limits)) {
			amounts = append(amounts, words.Money(limits[currency], currency))
		}
		return strings.Join(amounts, " and ")
	}
	raised := false
	for currency, limit := range is {
		raised = raised || limit > was[currency]
	}
	switch b.changed = true; {
	case was == nil:
		b.Notes = append(b.Notes, "The machines get a budget of "+describe(is)+" a month.")
	case is == nil:
		b.Raised = append(b.Raised, "The machines' budget of "+describe(was)+" a month is removed.")
	case raised:
		b.Raised = append(b.Raised, "The machines' budget goes from "+describe(was)+" to "+describe(is)+" a month.")
	default:
		b.Notes = append(b.Notes, "The machines' budget is lowered from "+describe(was)+" to "+describe(is)+" a month.")
	}
}

// dailyTokens rounds nothing, so that two budgets never look the same.
func dailyTokens(a placed) string {
	digits := strconv.Itoa(a.DailyTokens)
	if a.DailyTokens == 0 {
		return ""
	} else if len(strings.TrimRight(digits, "0")) > 3 {
		return digits
	}
	return words.Tokens(a.DailyTokens)
}

// noteRaisedTokens has a sentence for all the agents whose daily budgets rise alike.
func (c *comparison) noteRaisedTokens() {
	for _, g := range grouped(c.plan.Changes, func(change Change) []string {
		old, now := c.before.agents[change.Agent], c.after.agents[change.Agent]
		if old.Agent == nil && now.Agent != nil {
			old = c.before.agents[now.RenamedFrom]
		}
		switch {
		case old.Agent == nil || now.Agent == nil || old.DailyTokens == 0:
		case now.DailyTokens == 0:
			return []string{"is removed; it was " + dailyTokens(old) + " tokens"}
		case now.DailyTokens > old.DailyTokens:
			return []string{"goes from " + dailyTokens(old) + " to " + dailyTokens(now) + " tokens"}
		}
		return nil
	}) {
		c.plan.Budget.Raised = append(c.plan.Budget.Raised, "The daily budget of "+words.Some(g.agents, maxNamed, plain)+" "+g.what+".")
	}
}

// forgive is for a base that could not be read in full, whose bill is then too low to compare with.
func (b *Budget) forgive() { b.Notes, b.Exceeded = append(b.Exceeded, b.Notes...), nil }

func (b Budget) headline() string {
	switch {
	case len(b.Exceeded) > 0:
		return "Over budget: "
	case len(b.Raised) > 0:
		return "Raises a budget: "
	}
	return ""
}

// attention is for plain text.
func (b Budget) attention() (entries []string) {
	for _, why := range b.Exceeded {
		entries = append(entries, "over budget: "+why)
	}
	for _, what := range b.Raised {
		entries = append(entries, "budget raised: "+what)
	}
	return entries
}

func (b Budget) write(d *document) {
	d.section("budget line", "> [!CAUTION]\n", "", len(b.Exceeded), quarter, func(i int) string { return "> - **Over budget.** " + text(b.Exceeded[i]) + "\n" })
	d.section("budget change", "> [!WARNING]\n", "", len(b.Raised), quarter, func(i int) string { return "> - **Budget raised.** " + text(b.Raised[i]) + "\n" })
}

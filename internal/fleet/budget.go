package fleet

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// BudgetSettings is the manifest's budget key as it is written.
type BudgetSettings struct {
	DailyTokens     string `yaml:"dailyTokens"`
	MonthlyMachines string `yaml:"monthlyMachines"`
}

// AgentBudget is an entry's budget key as it is written.
type AgentBudget struct {
	DailyTokens string `yaml:"dailyTokens"`
}

// Budget is what the manifest's comes to.
type Budget struct {
	DailyTokens int                // for an agent with none of its own; zero for no limit
	Machines    map[string]float64 // a month, by currency; nil for no limit
}

const leastTokens, mostTokens = 1000, 1e12

var (
	tokensShape = regexp.MustCompile(`^(\d+|\d{1,3}(?:[,_]\d{3})+)$|^(\d+(?:\.\d+)?) ?([kmb])$`)
	tokenUnits  = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9}

	amountShape = regexp.MustCompile(`^([A-Z]{3})? ?(\d{1,9}(?:\.\d\d?)?) ?([A-Z]{3})?$`)
	amountSigns = strings.NewReplacer("€", "EUR", "$", "USD", " AND ", "+", ", ", "+")
)

func (l *loading) settleBudget() {
	at := l.At.In("budget")
	l.Budget.DailyTokens = l.tokens(l.BudgetSettings.DailyTokens, 0, at.In("dailyTokens"))
	if written := strings.TrimSpace(l.BudgetSettings.MonthlyMachines); written != "" && lower(written) != "off" {
		l.Budget.Machines = l.amounts(written, at.In("monthlyMachines"))
	}
}

// tokens returns zero for off.
func (l *loading) tokens(written string, usual int, at yamlfile.Place) int {
	switch written = lower(written); written {
	case "":
		return usual
	case "off":
		return 0
	}
	var count float64
	if parts := tokensShape.FindStringSubmatch(written); parts != nil {
		count, _ = strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(parts[1]+parts[2]), 64) // one that is too large is infinite
		count = math.Round(count * tokenUnits[parts[3]])
	}
	if count < leastTokens || count > mostTokens {
		l.errorf(at, "dailyTokens must be a number of tokens from 1k to 1000B, such as 500k or 2M, or off")
		return 0
	}
	if _, known := l.ownersZone(); !known {
		l.warnf(at, "this budget's day ends at midnight UTC, since timezone names no known zone; write one such as Europe/Berlin")
	}
	return int(count)
}

func (l *loading) amounts(written string, at yamlfile.Place) map[string]float64 {
	var currencies []string
	for _, p := range registry.Providers {
		if p.Currency != "" && !slices.Contains(currencies, p.Currency) {
			currencies = append(currencies, p.Currency)
		}
	}
	slices.Sort(currencies)
	amounts := map[string]float64{}
	for one := range strings.SplitSeq(amountSigns.Replace(strings.ToUpper(written)), "+") {
		parts := amountShape.FindStringSubmatch(strings.TrimSpace(one))
		if parts == nil || !slices.Contains(currencies, parts[1]+parts[3]) {
			l.errorf(at, "monthlyMachines must be an amount in the currency of the bill (%s), such as 50 EUR, or 50 EUR + 40 USD for two clouds",
				strings.Join(currencies, " or "))
			return nil
		} else if _, twice := amounts[parts[1]+parts[3]]; twice {
			l.errorf(at, "monthlyMachines has two amounts in %s; keep one", parts[1]+parts[3])
			return nil
		}
		amounts[parts[1]+parts[3]], _ = strconv.ParseFloat(parts[2], 64) // it has the shape of one
	}
	return amounts
}

// Zone is where the owner's days begin and end: UTC, unless the manifest names a zone.
func (m *Manifest) Zone() *time.Location {
	zone, _ := m.ownersZone()
	return zone
}

// ownersZone finds a zone's name in free text such as "PST (America/Los_Angeles)". known is false for text that has none.
func (m *Manifest) ownersZone() (zone *time.Location, known bool) {
	written := m.Timezone
	if m.TemplateVars["TIMEZONE"] != "" {
		written = m.TemplateVars["TIMEZONE"]
	}
	if name := zoneName.FindString(written); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, true
		}
	}
	return time.UTC, written == ""
}

// Budgeted names the agents that have a daily budget.
func (f *Fleet) Budgeted() (names []string) {
	for _, a := range f.AllAgents() {
		if a.DailyTokens > 0 {
			names = append(names, a.Name)
		}
	}
	return names
}

package cloud

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Holdings has each agent whose memory a volume has held, with the generation of that copy.
// A move labels its copy one higher, so the volume with the highest owns the agent.
type Holdings map[string]int

// An entry whose name ends in this says that another volume has that generation. It tells a stale copy
// for what it is even while the newer one is out of sight.
const elsewhere = ">"

// Elsewhere is the entry for a volume that an agent has left.
func Elsewhere(agent string, generation int) Holdings { return Holdings{agent + elsewhere: generation} }

// Known has the highest generation of each agent that the volume knows of, here or elsewhere.
func (h Holdings) Known() map[string]int {
	known := map[string]int{}
	for name, generation := range h {
		agent := strings.TrimSuffix(name, elsewhere)
		known[agent] = max(known[agent], generation)
	}
	return known
}

// Names lists the agents, sorted.
func (h Holdings) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h)), func(name string) bool { return strings.HasSuffix(name, elsewhere) })
}

// Merge returns the agents of both, each at its higher generation, so that a late write takes nothing back.
func (h Holdings) Merge(other Holdings) Holdings {
	if len(h)+len(other) == 0 {
		return nil
	}
	merged := Holdings{}
	maps.Copy(merged, h)
	for agent, generation := range other {
		merged[agent] = max(merged[agent], generation)
	}
	return merged
}

// String is the form in a label, such as "eng:2.pm". It is a stored format.
func (h Holdings) String() string {
	parts := slices.Sorted(maps.Keys(h))
	for i, agent := range parts {
		if h[agent] > 0 {
			parts[i] += ":" + strconv.Itoa(h[agent])
		}
	}
	return strings.Join(parts, ".")
}

// ParseHoldings reads what String wrote.
func ParseHoldings(text string) Holdings {
	if text == "" {
		return nil
	}
	h := Holdings{}
	for part := range strings.SplitSeq(text, ".") {
		agent, generation, _ := strings.Cut(part, ":")
		h[agent], _ = strconv.Atoi(generation) // none is the first
	}
	return h
}

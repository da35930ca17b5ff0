package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/clawup/clawup/internal/words"
)

// About this many characters of English make a token.
const charsPerToken = 4

// Prompt is the size of what the repo puts into each of an agent's model calls: the files that OpenClaw injects, and the list of skills.
type Prompt struct {
	Before Size `json:"before"`
	After  Size `json:"after"`
}

// Size is that of a prompt.
type Size struct {
	Characters      int `json:"characters"`
	EstimatedTokens int `json:"estimatedTokens"`
}

func sizeOf(chars int) Size { return Size{chars, int(math.Round(float64(chars) / charsPerToken))} }

func promptChange(old, now placed) *Prompt {
	if old.PromptChars == now.PromptChars {
		return nil
	}
	return &Prompt{sizeOf(old.PromptChars), sizeOf(now.PromptChars)}
}

const maxPromptNotes = 5

// promptNotes has the largest moves, each with all the agents whose prompts move by as much.
func (p *Plan) promptNotes(name func(string) string) (notes []string) {
	type move struct {
		chars int
		isNew bool
	}
	after := map[string]int{}
	moves := grouped(p.Changes, func(c Change) []move {
		if c.Prompt == nil {
			return nil
		}
		after[c.Agent] = c.Prompt.After.Characters
		return []move{{c.Prompt.After.Characters - c.Prompt.Before.Characters, c.Action == Create}}
	})
	size := func(g group[move]) int { return max(g.what.chars, -g.what.chars) }
	slices.SortStableFunc(moves, func(a, b group[move]) int { return cmp.Compare(size(b), size(a)) })
	rest := 0
	for i, g := range moves {
		if i >= maxPromptNotes {
			rest += len(g.agents)
			continue
		}
		verb, to := "grows by", ""
		if g.what.isNew {
			verb = "has"
		} else if g.what.chars < 0 {
			verb = "shrinks by"
		}
		if len(g.agents) == 1 && !g.what.isNew {
			to = fmt.Sprintf(" to %d", after[g.agents[0]])
		}
		notes = append(notes, fmt.Sprintf("The prompt of %s %s %s%s: an estimated %s%s in each model call.",
			words.Some(g.agents, 3, name), verb, words.Count(size(g), "character"), to,
			words.Count(sizeOf(size(g)).EstimatedTokens, "token"), map[string]string{"grows by": " more", "shrinks by": " fewer"}[verb]))
	}
	if rest > 0 {
		notes = append(notes, fmt.Sprintf("The prompts of %s move by less. %s has each.", words.Count(rest, "other agent"), name("clawup plan --format json")))
	}
	return notes
}

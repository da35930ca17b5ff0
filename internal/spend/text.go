package spend

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/words"
)

// Unseen ends each report.
const Unseen = "A token read from a cache counts as a tenth. Calls of Claude Code and Codex are included, and those of Amp are not."

// Table has a heading in its first row.
type Table [][]string

// Standing says where an agent is with its budget.
func (a Agent) Standing() string {
	if a.Budget == 0 {
		return "none"
	}
	text := words.Tokens(a.Used) + " of " + words.Tokens(a.Budget)
	if a.Paused {
		text += ", paused"
	}
	return text
}

func (t Tokens) cells(first ...string) []string {
	return append(first, words.Tokens(t.Counted()), words.Tokens(t.Input), words.Tokens(t.Output), words.Tokens(t.CacheWrite), words.Tokens(t.CacheRead))
}

func heading(first ...string) Table {
	return Table{append(first, "Tokens", "Input", "Output", "Cache write", "Cache read")}
}

// ByAgent has the paused agents first, and then those that used most.
func (r Report) ByAgent() Table {
	agents := slices.Clone(r.Agents)
	slices.SortStableFunc(agents, func(a, b Agent) int {
		if a.Paused != b.Paused {
			return map[bool]int{true: -1, false: 1}[a.Paused]
		}
		return byCount(b.Tokens, a.Tokens)
	})
	table := Table{{"Agent", "Today", words.Count(len(r.Days), "day"), "Daily budget"}}
	for _, a := range agents {
		table = append(table, []string{a.Name, words.Tokens(a.Today().Counted()), words.Tokens(a.Tokens.Counted()), a.Standing()})
	}
	return table
}

// ByDay starts with today.
func (r Report) ByDay() Table {
	table := heading("Day")
	for _, day := range slices.Backward(r.Days) {
		table = append(table, day.Tokens.cells(day.Date))
	}
	return table
}

// BySubject has at most so many pull requests and tickets, the dearest first, each with all its agents' tokens.
func (r Report) BySubject(most int, title func(subject string) string) Table {
	type row struct {
		subject string
		tokens  Tokens
		agents  []string
	}
	var subjects []*row
	rows := map[string]*row{}
	for _, a := range r.Agents {
		for _, s := range a.Subjects {
			key := strings.ToLower(s.Subject)
			if rows[key] == nil {
				rows[key] = &row{subject: s.Subject}
				subjects = append(subjects, rows[key])
			}
			rows[key].tokens, rows[key].agents = rows[key].tokens.Add(s.Tokens), append(rows[key].agents, a.Name)
		}
	}
	slices.SortStableFunc(subjects, func(a, b *row) int { return byCount(b.tokens, a.tokens) })
	table := Table{{"Pull request or ticket", "Tokens", "Agents"}}
	for _, s := range subjects[:min(most, len(subjects))] {
		table = append(table, []string{markdown.Line(markdown.Cut(title(s.subject), 70)), words.Tokens(s.tokens.Counted()), strings.Join(s.agents, ", ")})
	}
	if more := len(subjects) - most; more > 0 {
		table = append(table, []string{fmt.Sprintf("and %d more", more), "", ""})
	}
	return table
}

// On has a row for each agent that has worked on the subject, and the sum if those are several.
func (r Report) On(subject string) Table {
	table, sum := heading("Agent", "Turns"), Subject{}
	for _, a := range r.Agents {
		for _, s := range a.Subjects {
			if strings.EqualFold(s.Subject, subject) {
				table, sum.Turns, sum.Tokens = append(table, s.Tokens.cells(a.Name, fmt.Sprint(s.Turns))), sum.Turns+s.Turns, sum.Tokens.Add(s.Tokens)
			}
		}
	}
	if len(table) > 2 {
		table = append(table, sum.Tokens.cells("in all", fmt.Sprint(sum.Turns)))
	}
	return table
}

// Gaps has a sentence for each reason why figures may be too low.
func (r Report) Gaps(name func(string) string) (lines []string) {
	var reasons []string
	agents := map[string][]string{}
	for _, a := range r.Agents {
		if agents[a.Gap] = append(agents[a.Gap], a.Name); a.Gap != "" && len(agents[a.Gap]) == 1 {
			reasons = append(reasons, a.Gap)
		}
	}
	for _, reason := range reasons {
		lines = append(lines, "Not fully counted: "+words.Some(agents[reason], 20, name)+": "+reason+".")
	}
	return lines
}

// Markdown is empty for a table with no rows. It shows at most so many.
func (t Table) Markdown(most int) string {
	if len(t) < 2 {
		return ""
	}
	var b strings.Builder
	b.WriteString("| " + strings.Join(t[0], " | ") + " |\n" + strings.Repeat("| --- ", len(t[0])) + "|\n")
	for _, row := range t[1:min(len(t), most+1)] {
		b.WriteString("| " + markdown.Code(row[0]) + " | " + strings.Join(row[1:], " | ") + " |\n")
	}
	if more := len(t) - 1 - most; more > 0 {
		fmt.Fprintf(&b, "\n…and %d more. `clawup spend` lists all.\n", more)
	}
	return b.String() + "\n"
}

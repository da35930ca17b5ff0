package adopt

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawup/clawup/internal/identity"
)

// So much text on each side of a value is compared, to tell which of its occurrences came from a placeholder.
const contextBytes = 60

// filled is the value of a placeholder in a rendered text.
type filled struct {
	name, value string
	at          int
}

func (v filled) end() int { return v.at + len(v.value) }

// tracing follows values from a rendered text into its edited form.
type tracing struct {
	old, text string
	hunks     []udiff.Edit
	shifts    []int  // by hunk: how far those before it have moved the text
	taken     []bool // by byte of text: it belongs to a value that was found
	found     []filled
}

// untemplate returns a template that renders as text, with each placeholder of f whose value is still there.
// It names those that are gone.
func untemplate(f identity.File, vars map[string]string, text string) (template string, lost []string) {
	t := &tracing{old: f.Fill(vars), text: text, shifts: []int{0}, taken: make([]bool, len(text))}
	t.hunks = hunks(t.old, text)
	for i, h := range t.hunks {
		t.shifts = append(t.shifts, t.shifts[i]+len(h.New)-(h.End-h.Start))
	}
	var touched []filled
	grown := 0
	for _, p := range f.Placeholders {
		value, ok := vars[p.Name]
		if !ok {
			continue
		}
		v := filled{p.Name, value, p.Offset + grown}
		grown += len(value) - len(placeholder(p.Name))
		if first, last := t.touching(v); first == last {
			t.take(v, v.at+t.shifts[first])
		} else {
			touched = append(touched, v)
		}
	}
	// A long value may hold a short one, and a line that only moved is a surer match than one that changed.
	slices.SortStableFunc(touched, func(a, b filled) int { return len(b.value) - len(a.value) })
	touched = slices.DeleteFunc(touched, t.followMove)
	for _, v := range slices.DeleteFunc(touched, t.followEdit) {
		if !slices.Contains(lost, v.name) {
			lost = append(lost, v.name)
		}
	}

	slices.SortStableFunc(t.found, func(a, b filled) int { return cmp.Or(a.at-b.at, a.end()-b.end()) })
	var out strings.Builder
	done := 0
	for _, v := range t.found {
		if v.at >= done { // an empty value may lie within another
			out.WriteString(text[done:v.at] + placeholder(v.name))
			done = v.end()
		}
	}
	return out.String() + text[done:], lost
}

func placeholder(name string) string { return "{{" + name + "}}" }

// touching returns the range of the hunks that change a value's lines.
func (t *tracing) touching(v filled) (first, last int) {
	first = sort.Search(len(t.hunks), func(i int) bool { return t.hunks[i].End > v.at })
	last = sort.Search(len(t.hunks), func(i int) bool { return t.hunks[i].Start >= max(v.end(), v.at+1) })
	if first > 0 && v.at == len(t.old) && t.hunks[first-1].Start < v.at { // an empty value at the very end
		first--
	}
	return first, last
}

func (t *tracing) free(v filled, at int) bool {
	return !slices.Contains(t.taken[at:at+len(v.value)], true)
}

func (t *tracing) take(v filled, at int) {
	v.at = at
	for i := range len(v.value) {
		t.taken[at+i] = true
	}
	t.found = append(t.found, v)
}

// followMove looks for the value's whole line among the new ones.
func (t *tracing) followMove(v filled) bool {
	start := strings.LastIndexByte(t.old[:v.at], '\n') + 1
	rest, _, _ := strings.Cut(t.old[v.end():], "\n")
	line := t.old[start:v.end()] + rest
	for i, h := range t.hunks {
		for _, offset := range occurrences("\n"+h.New+"\n", "\n"+line+"\n") {
			if at := h.Start + t.shifts[i] + offset + v.at - start; line != "" && t.free(v, at) {
				t.take(v, at)
				return true
			}
		}
	}
	return false
}

// followEdit looks for the value in the lines that replaced its own, and takes it where the text around is most alike.
func (t *tracing) followEdit(v filled) bool {
	first, last := t.touching(v)
	from := min(v.at, t.hunks[first].Start) + t.shifts[first]
	to := max(v.end(), t.hunks[last-1].End) + t.shifts[last]
	best, bestScore := -1, -1
	if v.value == "" {
		bestScore = 2 // it is everywhere, so only the text around can place it
	}
	for _, offset := range occurrences(t.text[from:to], v.value) {
		at := from + offset
		end := at + len(v.value)
		partOfWord := inWord(t.text, at) && !inWord(t.old, v.at) || inWord(t.text, end) && !inWord(t.old, v.end())
		if score := t.likeness(v, at); score > bestScore && !partOfWord && t.free(v, at) {
			best, bestScore = at, score
		}
	}
	if best >= 0 {
		t.take(v, best)
	}
	return best >= 0
}

// likeness counts the bytes that are the same just before and just after the value in both texts.
func (t *tracing) likeness(v filled, at int) int {
	before, after, end := 0, 0, at+len(v.value)
	for before < min(v.at, at, contextBytes) && t.old[v.at-1-before] == t.text[at-1-before] {
		before++
	}
	for after < min(len(t.old)-v.end(), len(t.text)-end, contextBytes) && t.old[v.end()+after] == t.text[end+after] {
		after++
	}
	return before + after
}

// occurrences lists where part starts in text, between characters.
func occurrences(text, part string) (offsets []int) {
	for at := 0; at <= len(text); at++ {
		skip := strings.Index(text[at:], part)
		if skip < 0 {
			break
		}
		if at += skip; at == len(text) || utf8.RuneStart(text[at]) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

// inWord reports whether an offset parts two letters or digits.
func inWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return unicode.In(before, unicode.Letter, unicode.Digit) && unicode.In(after, unicode.Letter, unicode.Digit)
}

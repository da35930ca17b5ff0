package problem

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns the known name that word is most likely a slip for, if any is close enough.
func Nearest(word string, known []string) (string, bool) {
	word = separators.Replace(strings.ToLower(word))
	best, least := "", 0
	for _, name := range known {
		plain := separators.Replace(strings.ToLower(name))
		allowed := min(1+len(plain)/7, 3)
		if len(word) > len(plain)+allowed {
			continue
		}
		cost := levenshtein.ComputeDistance(word, plain)
		if cost == 2 && sameLetters(word, plain) {
			cost = 1 // a swap is one slip
		}
		if cost <= allowed && (best == "" || cost < least) {
			best, least = name, cost
		}
	}
	return best, best != ""
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// Suggest ends a message about an unknown name: with the nearest known one, or else with all of them.
func Suggest(word string, known []string) string {
	if name, ok := Nearest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of " + strings.Join(known, ", ")
}

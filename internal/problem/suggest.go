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
		if cost := slips(word, plain); cost <= allowed && (best == "" || cost < least) {
			best, least = name, cost
		}
	}
	return best, best != ""
}

// OneSlip reports whether a single wrong, lost, extra or swapped letter tells two words apart.
func OneSlip(a, b string) bool { return len(a) <= len(b)+1 && len(b) <= len(a)+1 && slips(a, b) == 1 }

func slips(a, b string) int {
	cost := levenshtein.ComputeDistance(a, b)
	if cost == 2 && sameLetters(a, b) {
		return 1 // a swap
	}
	return cost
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

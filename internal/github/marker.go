package github

import (
	"regexp"
	"strings"
)

// A marker starts each text of clawup's, and tells its kind. Anyone can paste one, so believe it only with the right author.
const markerStart = "<!-- clawup:"

var markerShape = regexp.MustCompile(`^` + markerStart + `(\S+) -->`)

func marked(kind, text string) string { return markerStart + kind + " -->\n" + text }

// unmarked undoes marked. The kind is empty if the text starts with no marker.
func unmarked(text string) (kind, rest string) {
	found := markerShape.FindStringSubmatch(text)
	if found == nil {
		return "", text
	}
	return found[1], strings.TrimSpace(text[len(found[0]):])
}

// RoomAfter is the most bytes of text that a comment, a review or a reply of a kind can hold.
func RoomAfter(kind string) int { return MaxText - len(marked(kind, "")) }

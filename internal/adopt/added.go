package adopt

import (
	"errors"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

// withoutAdded takes the end that a release adds to a file, and that no template holds, off both sides of an edit.
// now is the file as the templates give it.
func (r *adoption) withoutAdded(e Edit, now string) (Edit, error) {
	start, source := -1, ""
	switch {
	case e.Path == agentsFile:
		start, source = strings.LastIndex(e.Deployed, release.SquadMarker+"\n"), "the whole squad's; change it under squads in the manifest"
	case e.Path == "SOUL.md" && r.agent.Personality != "":
		start, source = strings.LastIndex(e.Deployed, r.agent.Personality), "a personality's; remove personality from the manifest, and write your own into SOUL.md"
	}
	if start < 0 {
		return e, nil
	}
	join := func(before, after string) string {
		if before = strings.TrimRight(before, "\n"); before == "" {
			return after
		} else if after != "" {
			return before + "\n" + after
		}
		return before + now[len(strings.TrimRight(now, "\n")):]
	}
	before, after, intact := strings.Cut(strings.ReplaceAll(e.Edited, "\r\n", "\n"), e.Deployed[start:])
	if !intact && !e.Deleted {
		return e, errors.New("the agent changed the end of the file, which is " + source)
	}
	e.Deployed, e.Edited = join(e.Deployed[:start], ""), join(before, after)
	return e, nil
}

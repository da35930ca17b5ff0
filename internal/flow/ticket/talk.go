package ticket

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

// The last line of a comment that clawup posts for an agent counts the hand-offs, and names those whom the comment wakes.
// The thread is so the only record of both. An @ would notify whoever has that name on the service.
var handOffLine = regexp.MustCompile("(?:^|\n)Hand-off (\\d{1,6})((?:(?:, for|,) `[\\w.-]+`)*)$")

func handOff(text string, number int, wakes []string) string {
	line := fmt.Sprint("Hand-off ", number)
	if len(wakes) > 0 {
		line += ", for `" + strings.Join(wakes, "`, `") + "`"
	}
	return strings.TrimLeft(text+"\n\n"+line, "\n")
}

// handOffsEnd starts the comment that says so.
const handOffsEnd = "Hand-offs stop here"

// A service may drop an indent when it stores a text.
var ownLines = regexp.MustCompile(`(?m)^([ \t]*[HR])(and-off|` + regexp.QuoteMeta(queue.ReadyForReview[1:]) + `)`)

// safe is an agent's text in a form that mentions nobody, and is never taken for clawup's own words.
func safe(text string, limit int) string {
	for room := limit; ; room = room * 3 / 4 {
		if out := ownLines.ReplaceAllString(markdown.Safe(text, room), "$1\u200b$2"); len(out) <= max(0, limit) {
			return out
		}
	}
}

// outsideLabel marks a sub-ticket of an outsider's ticket. clawup is its author, and would else count as a writer.
const outsideLabel = "from-outside"

func isOutside(t tracker.Ticket) bool {
	return !t.Author.CanWrite || tracker.Has(t.Labels, outsideLabel)
}

// remark is a comment by a writer or an agent of the fleet.
type remark struct {
	tracker.Comment
	by    string   // the agent; "" for a person
	wakes []string // agents
	over  bool     // it is a hand-off past the bound
}

// talk is what a thread's comments amount to.
type talk struct {
	remarks []remark
	// The rest counts from when a person last spoke.
	handOffs  int
	ended     bool // clawup has said that the hand-offs stop
	announced bool // clawup has linked a pull request, and no agent has been called since
}

func (o *office) talkOf(thread tracker.Thread) (t talk) {
	for _, c := range thread.Comments {
		c = o.reclaimed(c)
		r, number := remark{Comment: c, by: c.Author.Agent}, 0
		if r.by == "" && !c.Author.CanWrite || r.by != "" && o.team.byName[r.by] == nil {
			continue
		}
		if r.by == "" || !c.Own {
			r.wakes = o.team.mentioned(c.Text, thread.Handles)
		} else if line := handOffLine.FindStringSubmatch(c.Text); line != nil {
			number, _ = strconv.Atoi(line[1])
			r.wakes = strings.Split(line[2], "`")
		}
		r.wakes = slices.DeleteFunc(r.wakes, func(name string) bool { return name == r.by || o.team.byName[name] == nil })
		switch {
		case r.by == "":
			t = talk{remarks: t.remarks}
		case number > 0 || len(r.wakes) > 0:
			t.handOffs, t.announced = max(number, t.handOffs+1), t.announced && len(r.wakes) == 0
			r.over = t.handOffs > o.tasks.HandOffs
		case c.Own:
			t.ended = t.ended || strings.HasPrefix(c.Text, handOffsEnd)
			t.announced = t.announced || strings.HasPrefix(c.Text, queue.ReadyForReview)
		}
		t.remarks = append(t.remarks, r)
	}
	return t
}

// vouches reports whether a person with write access has called the agent to the ticket since a time.
func (t talk) vouches(agent string, since time.Time) bool {
	return slices.ContainsFunc(t.remarks, func(r remark) bool {
		return r.by == "" && slices.Contains(r.wakes, agent) && (r.Created.IsZero() || r.Created.After(since))
	})
}

// reclaimed keeps what clawup has posted for an agent from passing for a person's word while the board cannot tell that agent's user.
func (o *office) reclaimed(c tracker.Comment) tracker.Comment {
	if claimed := c; len(o.locked) > 0 && !c.Own && c.Author.CanWrite {
		_, signed := tracker.Unmarked(c.Text)
		if claimed.Claim(signed); o.locked[claimed.Author.Agent] != nil {
			return claimed
		}
	}
	return c
}

// ending tells the ticket and the owner, once, that the agents have reached the bound.
func (p *post) ending(thread tracker.Thread, t talk) []queue.Deed {
	if t.ended {
		return nil
	}
	text := handOffsEnd + ": the agents have used up `tasks.handOffs` on this ticket. To have them go on, comment and mention the one whose turn it is."
	return []queue.Deed{{Act: queue.Comment, Text: text}, p.alert(thread, text)}
}

func (p *post) alert(thread tracker.Thread, text string) queue.Deed {
	return queue.Deed{Act: queue.Alert, Text: fmt.Sprintf("%s, %s: %s\n%s", p.agent.Name, thread.Key, text, thread.URL)}
}

package review

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
)

// A round costs up to two writes for each point, and GitHub takes 500 an hour. The rest wait for the next round.
const mostPoints = 200

// voice is what a remark counts as.
type voice string

const (
	unheard    voice = ""
	byWriter   voice = "a person with write access"
	byTester   voice = "the tester"
	byBot      voice = "a review bot"
	byResolver voice = "you, earlier"
)

// talk is what has been said on a pull request.
type talk struct {
	threads []github.ReviewThread
	reviews github.Reviews
	// voices has, by login in lower case, the people and bots whose remarks count.
	voices map[string]voice
}

func (t talk) voiceOf(r github.Remark) voice {
	switch {
	case r.Own && replyKind.MatchString(r.Kind):
		return byResolver
	case r.Own && r.Marked:
		return byTester
	case r.Marked:
		return unheard
	}
	return t.voices[strings.ToLower(r.Author)]
}

// calls reports whether a remark calls for a reply.
func (t talk) calls(r github.Remark) bool {
	v := t.voiceOf(r)
	return v != unheard && v != byResolver && strings.TrimSpace(markdown.Visible(r.Text)) != ""
}

// A reply's marker names the newest remark that it covers: one that came during the run is before the reply, and still waits.
var replyKind = regexp.MustCompile(`^reply-(\d+)-(fixed|fixed_another_way|declined)(?:-([0-9a-f]{40}))?$`)

func kindOfReply(p point) string {
	if p.Outcome == declined {
		return fmt.Sprintf("reply-%d-%s", p.Through, p.Outcome)
	}
	return fmt.Sprintf("reply-%d-%s-%s", p.Through, p.Outcome, p.Commit)
}

// lastReply is the resolver's newest in a thread, or zero. Anyone can paste a marker, so under another login
// it is believed only of a writer, who could resolve the thread too. A bot may repeat whatever it is told.
func (t talk) lastReply(thread github.ReviewThread) point {
	for _, c := range slices.Backward(thread.Comments) {
		parts := replyKind.FindStringSubmatch(c.ClaimedKind())
		if parts != nil && (c.Own || t.voices[strings.ToLower(c.Author)] == byWriter) {
			through, _ := strconv.ParseInt(parts[1], 10, 64) // too many digits give the largest number
			p := point{ID: threadID(thread), Through: min(through, c.ID), Outcome: outcome(parts[2]), Commit: parts[3]}
			if c.Own {
				_, p.Reply, _ = strings.Cut(c.Text, "\n\n")
			}
			return p
		}
	}
	return point{}
}

func isBot(login string) bool { return strings.HasSuffix(login, "[bot]") }

// newest is the last remark of a thread that calls for a reply, or zero.
func (t talk) newest(thread github.ReviewThread) int64 {
	for _, c := range slices.Backward(thread.Comments) {
		if !c.Hidden && t.calls(c.Remark) {
			return c.ID
		}
	}
	return 0
}

func threadID(t github.ReviewThread) string { return fmt.Sprint("t", t.Comments[0].ID) }
func reviewID(r github.Review) string       { return fmt.Sprint("r", r.ID) }

// objections are the reviews that request changes, still stand, and need a reply of their own.
func (t talk) objections(head string) (standing []github.Review) {
	settled := map[string]bool{}
	for _, r := range slices.Backward(t.reviews) {
		author := strings.ToLower(r.Author)
		if settled[author] || r.State == github.StateCommented || t.voiceOf(r.Remark) == byTester {
			continue
		}
		if settled[author] = true; r.State == github.StateChangesRequested && t.calls(r.Remark) {
			standing = append(standing, r)
		}
	}
	slices.Reverse(standing)
	if r, ok := t.testersObjection(head); ok && !t.hasThreads(r) {
		standing = append(standing, r)
	}
	return standing
}

// testersObjection is the tester's last review, if that fails the head. Its state does not say so: on clawup's own pull request it is a comment.
func (t talk) testersObjection(head string) (github.Review, bool) {
	for _, r := range slices.Backward(t.reviews) {
		if t.voiceOf(r.Remark) == byTester {
			return r, r.Commit == head && r.State != github.StateDismissed && outcomeOf(r) == testFailed
		}
	}
	return github.Review{}, false
}

// hasThreads reports whether the tester has started threads at its review's commit. The review then only sums them up.
func (t talk) hasThreads(r github.Review) bool {
	return slices.ContainsFunc(t.threads, func(thread github.ReviewThread) bool {
		return thread.Commit == r.Commit && t.voiceOf(thread.Comments[0].Remark) == byTester
	})
}

// waiting lists what the next round is to answer.
func (t talk) waiting(head string, answered []point) (points []point) {
	for _, r := range t.objections(head) {
		if !slices.ContainsFunc(answered, func(p point) bool { return p.ID == reviewID(r) }) {
			points = append(points, point{ID: reviewID(r), Through: r.ID})
		}
	}
	for _, thread := range t.threads {
		if thread.Resolved {
			continue
		}
		if newest := t.newest(thread); newest > t.lastReply(thread).Through {
			points = append(points, point{ID: threadID(thread), Through: newest})
		}
	}
	return points[:min(len(points), mostPoints)]
}

// lastHeard is the newest remark by a person with write access. The empty review that comes with each comment
// does not count, since that comment may be another controller's reply.
func (t talk) lastHeard() (last moment) {
	hear := func(r github.Remark) {
		if now := (moment{r.At, r.ID}); t.voiceOf(r) == byWriter && now.after(last) {
			last = now
		}
	}
	for _, r := range t.reviews {
		if r.Text != "" || r.State != github.StateCommented {
			hear(r.Remark)
		}
	}
	for _, thread := range t.threads {
		for _, c := range thread.Comments {
			hear(c.Remark)
		}
	}
	return last
}

func (t talk) thread(id string) (github.ReviewThread, bool) {
	i := slices.IndexFunc(t.threads, func(thread github.ReviewThread) bool { return threadID(thread) == id })
	if i < 0 {
		return github.ReviewThread{}, false
	}
	return t.threads[i], true
}

func (t talk) review(id string) (github.Review, bool) {
	i := slices.IndexFunc(t.reviews, func(r github.Review) bool { return reviewID(r) == id })
	if i < 0 {
		return github.Review{}, false
	}
	return t.reviews[i], true
}

// digestOf names a piece of work.
func digestOf(head string, points []point) string {
	sum := sha256.New()
	for _, p := range points {
		fmt.Fprintln(sum, p.ID, p.Through)
	}
	return fmt.Sprintf("%.12s-%.6x", head, sum.Sum(nil))
}

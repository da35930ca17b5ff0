package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

const (
	resolverSkill = "pr-review-resolver"
	// A run with more points gets them in several tasks, so that each result fits one answer of a model.
	pointsPerTask = 50
	// The bytes of remarks and diffs in all of a run's tasks, and in one point.
	mostQuoted, mostQuotedOfPoint = 160 << 10, 24 << 10
	mostCheckOutput               = 24 << 10
)

// outcome is the agent's decision on a point.
type outcome string

const (
	fixed           outcome = "fixed"
	fixedAnotherWay outcome = "fixed_another_way"
	declined        outcome = "declined"
)

const fixInstructions = `Decide on each thread in the data, and make the fixes in the working copy.
An entry without a path is the text of a review that requests changes: treat it as a thread.
The tester's review, if the data has it, needs no decision. Mend a failed check or an unmet criterion in it together with the tester's thread that comes closest.
An outdated thread's lines and diff are those of an earlier commit.
The result has each of these threads once, and no other. Call a thread fixed only if your edits fix it; if it needs no edit, decline it and say why.
If you decline all threads, no edit is kept.`

const fixShape = `{"threads": [{"id": "as in the data", "decision": "fixed, fixed_another_way or declined", "reply": "a few sentences of Markdown for the reviewer"}]}`

type fixData struct {
	Title       string        `json:"title,omitempty"`
	Description string        `json:"description,omitempty"`
	Verdict     string        `json:"testersReview,omitempty"`
	Threads     []quotedPoint `json:"threads"`
}

type quotedPoint struct {
	ID        string         `json:"id"`
	Path      string         `json:"path,omitempty"`
	StartLine int            `json:"startLine,omitempty"`
	Line      int            `json:"line,omitempty"`
	Removed   bool           `json:"onRemovedLines,omitempty"`
	Outdated  bool           `json:"outdated,omitempty"`
	Diff      string         `json:"diff,omitempty"`
	LeftOut   int            `json:"commentsLeftOut,omitempty"`
	Comments  []quotedRemark `json:"comments"`
}

type quotedRemark struct {
	Author string `json:"author,omitempty"`
	Role   voice  `json:"role"`
	Text   string `json:"text"`
}

// fixTask is the task for one part of a round's points. A valid result is written into them.
func (d *desk) fixTask(number int, part []point, all int) run.Task {
	var data fixData
	if d.trusted && number == 0 { // another author could edit these after a writer has asked
		data.Title, data.Description = markdown.VisibleTitle(d.facts.Title), markdown.Cut(markdown.Visible(d.facts.Body), 8<<10)
	}
	if r, ok := d.testersObjection(d.facts.Head); ok && number == 0 && d.hasThreads(r) {
		data.Verdict = markdown.Cut(markdown.Visible(r.Text), mostQuotedOfPoint)
	}
	for _, p := range part {
		data.Threads = append(data.Threads, d.quote(p, min(mostQuoted/all, mostQuotedOfPoint)))
	}
	instructions := fixInstructions
	if all > len(part) {
		instructions += fmt.Sprintf("\nThis is part %d of %d. All parts share the working copy, and become one commit.", number+1, (all-1)/pointsPerTask+1)
	}
	return run.Task{
		Step: fmt.Sprint("threads-", number+1), Skill: resolverSkill, Instructions: instructions, Data: data, Shape: fixShape,
		Validate: func(result json.RawMessage) error { return takeDecisions(result, part, true) },
	}
}

// quote gives the model what a reader sees of the remarks that count, in about room bytes.
func (t talk) quote(p point, room int) quotedPoint {
	q := quotedPoint{ID: p.ID, Comments: []quotedRemark{}}
	var remarks []github.Remark
	if r, ok := t.review(p.ID); ok {
		remarks = append(remarks, r.Remark)
	} else if thread, ok := t.thread(p.ID); ok {
		q.Path, q.StartLine, q.Line, q.Removed, q.Outdated = thread.Path, thread.StartLine, thread.Line, thread.Old, thread.Outdated
		q.Diff = run.EndOf(thread.Hunk, min(room/4, 1500)) // a hunk ends at the line that the thread is on
		for _, c := range thread.Comments {
			if c.Hidden || t.voiceOf(c.Remark) == unheard {
				q.LeftOut++
			} else if c.ID <= p.Through || t.voiceOf(c.Remark) == byResolver {
				remarks = append(remarks, c.Remark)
			}
		}
	}
	room -= len(q.Diff)
	// A remark that came during the last run is shown after that run's reply, which did not answer it.
	slices.SortStableFunc(remarks, func(a, b github.Remark) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	// The first says what the thread is about, and the last ones what is wanted now.
	if most := max(2, room/400); len(remarks) > most {
		q.LeftOut += len(remarks) - most
		remarks = slices.Delete(remarks, 1, 1+len(remarks)-most)
	}
	for i, r := range remarks {
		text := markdown.Cut(markdown.Visible(r.Text), room/(len(remarks)-i))
		q.Comments, room = append(q.Comments, quotedRemark{r.Author, t.voiceOf(r), text}), room-len(text)
	}
	return q
}

// placeOf puts a reply right after the newest remark that it covers.
func placeOf(r github.Remark) int64 {
	if parts := replyKind.FindStringSubmatch(r.Kind); parts != nil {
		through, _ := strconv.ParseInt(parts[1], 10, 64) // the pattern lets only digits through
		return through
	}
	return r.ID
}

// mendTask hands a commit back: with its failed checks, or with none if it is empty.
func mendTask(number int, points []point, failures []failedCheck) run.Task {
	task := run.Task{
		Step: fmt.Sprint("mend-", number), Skill: resolverSkill, Shape: fixShape,
		Instructions: "You called threads fixed, but the working copy has no change. Make those fixes, or decline those threads.",
		Validate:     func(result json.RawMessage) error { return takeDecisions(result, points, false) },
	}
	if len(failures) > 0 {
		failures = slices.Clone(failures)
		for i, f := range failures {
			failures[i].Output = run.EndOf(f.Output, mostCheckOutput/len(failures))
		}
		task.Instructions = "clawup ran the repo's checks on your edits, and those in the data did not pass. Nothing is pushed while one fails that passed before. " +
			"Mend the cause, or undo that fix and decline its thread. Leave alone a failure that was there before and that no thread is about."
		task.Data = struct {
			Checks []failedCheck `json:"failedChecks"`
		}{failures}
	}
	task.Instructions += "\nThe result has only the threads whose decision or reply changes, and may have none."
	return task
}

// takeDecisions writes a result into the points, or none of it. With whole, it must have them all.
func takeDecisions(result json.RawMessage, points []point, whole bool) error {
	var parsed struct {
		Threads []struct {
			ID       string  `json:"id"`
			Decision outcome `json:"decision"`
			Reply    string  `json:"reply"`
		} `json:"threads"`
	}
	if err := run.Decode(result, &parsed); err != nil {
		return err
	} else if parsed.Threads == nil {
		return errors.New("it has no list of threads")
	}
	taken, seen := slices.Clone(points), map[string]bool{}
	for _, t := range parsed.Threads {
		i := slices.IndexFunc(points, func(p point) bool { return p.ID == t.ID })
		switch {
		case i < 0:
			return fmt.Errorf("%.40q is not one of the task's threads", t.ID)
		case seen[t.ID]:
			return fmt.Errorf("the thread %s is there twice", t.ID)
		case !slices.Contains([]outcome{fixed, fixedAnotherWay, declined}, t.Decision):
			return fmt.Errorf("the decision on %s must be %s, %s or %s", t.ID, fixed, fixedAnotherWay, declined)
		case strings.TrimSpace(t.Reply) == "":
			return fmt.Errorf("the thread %s has no reply", t.ID)
		}
		seen[t.ID], taken[i].Outcome, taken[i].Reply = true, t.Decision, strings.TrimSpace(t.Reply)
	}
	var missing []string
	for _, p := range points {
		if whole && !seen[p.ID] {
			missing = append(missing, p.ID)
		}
	}
	if len(missing) > 0 {
		return errors.New("these threads have no decision: " + words.List(missing, pointsPerTask))
	}
	copy(points, taken)
	return nil
}

package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/store"
	"github.com/clawup/clawup/internal/words"
)

// A plan is kept as sheets, each quick to show. It may take half of the shelf.
const sheetBytes, planBytes, planDays = 200 << 10, 32 << 20, 30

func planShelf(fleet string) store.Shelf {
	return store.Shelf{Name: shelfName("plan", fleet), Life: planDays * day, Most: 1000, Room: 2 * planBytes}
}

// sheet is one page of a plan.
type sheet struct {
	Headline string
	Sheets   int
	plan.Outline
	Problems problem.List `json:",omitempty"`
	Diffs    []diff       `json:",omitempty"`
	LeftOut  int          `json:",omitempty"` // diffs
}

type diff struct {
	Path, Agents, Patch string
	Added, Removed      int
	Continued           bool `json:",omitempty"`
}

// PlanAddress is where KeepPlan will show the plan of a commit, or empty if the server does not know its own address.
func (d *Dashboard) PlanAddress(fleet, commit string) string {
	if d.URL == "" {
		return ""
	}
	return d.URL + Path + fleetPath(fleet) + "/plans/" + commit
}

// KeepPlan replaces the plan of a commit.
func (d *Dashboard) KeepPlan(ctx context.Context, fleet, commit string, p *plan.Plan) error {
	sheets := sheetsOf(p, func(text string) string { return markdown.Printable(d.Redactor.Redact(text)) })
	records := make([]store.Record, len(sheets))
	for i, s := range sheets {
		s.Headline, s.Sheets = p.Headline(), len(sheets)
		records[i] = store.Record{ID: sheetID(commit, i+1), Body: encode(s)}
	}
	return d.Records.Put(ctx, planShelf(fleet), records...)
}

func sheetID(commit string, number int) string { return fmt.Sprintf("%s-%04d", commit, number) }

func sheetsOf(p *plan.Plan, clean func(string) string) []*sheet {
	sheets, used, total := []*sheet{{}}, 0, 0
	// with returns the sheet that has room for a thing. Each thing counts for the markup around it too.
	with := func(thing any) *sheet {
		size := len(encode(thing)) + 200
		if total += size; used > 0 && used+size > sheetBytes {
			sheets, used = append(sheets, &sheet{}), 0
		}
		used += size
		return sheets[len(sheets)-1]
	}
	outline := p.Outline()
	for _, entry := range outline.Attention {
		s := with(entry)
		s.Attention = append(s.Attention, clean(entry))
	}
	for _, one := range p.Problems {
		s := with(one)
		one.Message = clean(one.Message)
		s.Problems = append(s.Problems, one)
	}
	for _, row := range outline.Rows {
		s := with(row)
		row.What = clean(row.What)
		s.Rows = append(s.Rows, row)
	}
	for _, note := range outline.Notes {
		s := with(note)
		s.Notes = append(s.Notes, clean(note))
	}
	for _, whole := range p.Diffs {
		if total > planBytes {
			sheets[len(sheets)-1].LeftOut++
			continue
		}
		part := diff{Path: markdown.Line(whole.Path), Agents: words.Some(whole.Agents, 25, markdown.Line), Added: whole.Added, Removed: whole.Removed}
		for rest := clean(whole.Patch()); rest != "" || !part.Continued; part.Continued = true {
			end := len(rest)
			if next := strings.IndexByte(rest[min(end, sheetBytes/2):], '\n'); next >= 0 {
				end = sheetBytes/2 + next + 1
			}
			part.Patch, rest = rest[:end], rest[end:]
			s := with(part)
			s.Diffs = append(s.Diffs, part)
		}
	}
	return sheets
}

// Lines colours the patch. A template would be too slow for its thousands of lines.
func (d diff) Lines() template.HTML {
	var out strings.Builder
	for line := range strings.Lines(d.Patch) {
		tag := "span"
		switch line[0] {
		case '+':
			tag = "ins"
		case '-':
			tag = "del"
		case '@':
			tag = "b"
		}
		out.WriteString("<" + tag + ">" + template.HTMLEscapeString(line) + "</" + tag + ">")
	}
	return template.HTML(out.String())
}

func (d *Dashboard) planPage(v *visit) error {
	page := struct {
		sheet
		Commit string
		Pager  pager
	}{Commit: v.PathValue("commit")}
	record, err := d.Records.Get(v.Context(), planShelf(v.fleet), sheetID(page.Commit, pageNumber(v)))
	if errors.Is(err, store.ErrNoRecord) {
		return &notice{http.StatusNotFound, "This plan is not here", fmt.Sprintf("A plan is kept for %d days, or until newer ones need the room. ", planDays) +
			"If its comment is seconds old, load this page again. Otherwise comment /clawup plan on the pull request."}
	} else if err != nil {
		return err
	} else if err := json.Unmarshal([]byte(record.Body), &page.sheet); err != nil {
		return err
	}
	page.Pager = newPager(v, page.Sheets)
	return d.show(v, "plan", frame{Title: "Plan", Page: page})
}

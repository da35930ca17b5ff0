package file

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/yamlfile"
)

const bom = "\uFEFF"

var (
	opening = regexp.MustCompile(`^---[ \t]*\n`)
	closing = regexp.MustCompile(`(?m)^---[ \t]*(?:\n|\z)`)
	doubled = regexp.MustCompile(`^---[ \t]*\n---[ \t]*\n(?:title|state|priority|labels|assignee):`)
	anyKey  = regexp.MustCompile(`(?m)^\s*[^\s#]`)
	// set edits whole lines, so it would harm front matter that starts with a brace or an indent.
	notByLines  = regexp.MustCompile(`^---.*\n(?:[ \t]*(?:#.*)?\n)*(?:\{|[ \t]+[^\s#])`)
	commentLine = regexp.MustCompile(`(?m)^## Comment by (.*?)(?: <!-- clawup:([0-9a-f]+) -->)?[ \t]*$`)
	// A line of text that looks like the start of a comment is stored with one more backslash.
	toEscape, escaped = regexp.MustCompile(`(?m)^(\\*## Comment by )`), regexp.MustCompile(`(?m)^\\(\\*## Comment by )`)
)

// page is a ticket's file in the parts that can be edited. Together they are all of its text, with LF line ends.
type page struct {
	front, fence, description, comments string
	bom, crlf                           bool

	fields struct {
		Title     string   `yaml:"title"`
		State     string   `yaml:"state"`
		Priority  string   `yaml:"priority"`
		Labels    []string `yaml:"labels"`
		Assignee  string   `yaml:"assignee"`
		Author    string   `yaml:"author"`
		Created   string   `yaml:"created"`
		Parent    string   `yaml:"parent"`
		BlockedBy []string `yaml:"blockedBy"`
		Written   []string `yaml:"clawup"` // the marks of the last writes
	}
}

// parse returns nil for a file with no front matter, which is no ticket, and for one whose faults it has reported.
func parse(name string, data []byte, problems *problem.List) *page {
	if len(data) > maxFile {
		problems.Errorf(problem.Start(name), "this file is too large for a ticket")
		return nil
	}
	text, ok := yamlfile.Text(name, data, problems)
	if !ok || !opening.MatchString(text) {
		if opening.MatchString(strings.TrimSpace(text)) {
			problems.Errorf(problem.Start(name), "white space comes before the front matter; make --- the start of the file")
		}
		return nil
	}
	end := closing.FindStringIndex(text[len("---"):])
	if end == nil {
		problems.Errorf(problem.Start(name), "the front matter has no end; close it with a line of ---")
		return nil
	}
	p := &page{
		front: text[:end[0]+3], fence: text[end[0]+3 : end[1]+3], description: text[end[1]+3:],
		bom: strings.HasPrefix(string(data), bom), crlf: strings.Contains(string(data), "\r\n"),
	}
	if at := commentLine.FindStringIndex(p.description); at != nil {
		p.description, p.comments = p.description[:at[0]], p.description[at[0]:]
	}
	if doubled.MatchString(text) {
		problems.Errorf(problem.Start(name), "the file starts with two lines of ---, so its keys would count as text; remove one")
		return nil
	} else if !anyKey.MatchString(p.front[len("---"):]) {
		return p
	}
	var found problem.List
	if doc := yamlfile.Parse(name, []byte(p.front), &found); doc != nil {
		doc.Decode(&p.fields, &found)
		if _, ok := tracker.ParsePriority(cmp.Or(p.fields.Priority, "none")); !ok {
			found.Errorf(doc.Root().In("priority").Position(), "this is no priority; write urgent, high, medium, low or none")
		}
	}
	if *problems = append(*problems, found.Only(problem.Error).Shortened()...); found.Failed() {
		return nil
	}
	return p
}

func (p *page) String() string {
	text := p.front + p.fence + p.description + p.comments
	if p.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if p.bom {
		return bom + text
	}
	return text
}

// set replaces or adds one key of the front matter, and leaves all other lines as they are. JSON is YAML that fits on one line.
func (p *page) set(key string, value any) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings and lists of them
	line := key + ": " + strings.TrimSpace(encoded.String())
	lines := strings.Split(strings.TrimSuffix(p.front, "\n"), "\n")
	from, to := len(lines), len(lines)
	var doc yaml.Node
	if yaml.Unmarshal([]byte(p.front), &doc) == nil && len(doc.Content) == 1 {
		for pairs := doc.Content[0].Content; len(pairs) >= 2; pairs = pairs[2:] {
			if pairs[0].Value != key {
				continue
			}
			if from = min(pairs[0].Line-1, to); len(pairs) > 2 {
				to = min(pairs[2].Line-1, to)
			}
			for to > from+1 && (strings.TrimSpace(lines[to-1]) == "" || strings.HasPrefix(strings.TrimSpace(lines[to-1]), "#")) {
				to--
			}
			line = strings.TrimSpace(line + " " + cmp.Or(pairs[1].LineComment, pairs[0].LineComment))
			break
		}
	}
	p.front = strings.Join(slices.Replace(lines, from, to, line), "\n") + "\n"
}

func stored(text string) string { return toEscape.ReplaceAllString(text, `\$1`) }
func shown(text string) string  { return tracker.Tidy(escaped.ReplaceAllString(text, "$1")) }

func (p *page) describe(text string) {
	p.fence, p.description = "---\n", "\n"+stored(text)+"\n"
	if p.comments != "" {
		p.description += "\n"
	}
}

func (p *page) comment(author, mark, text string) {
	if !strings.HasSuffix(p.fence+p.description+p.comments, "\n") {
		p.comments += "\n"
	}
	p.comments += "\n## Comment by " + author + " <!-- clawup:" + mark + " -->\n\n" + stored(text) + "\n"
}

func (p *page) ticket(id, url string) tracker.Ticket {
	f := p.fields
	priority, _ := tracker.ParsePriority(f.Priority)
	created, err := time.Parse(time.RFC3339, f.Created)
	if err != nil {
		created, _ = time.Parse(time.DateOnly, f.Created)
	}
	return tracker.Ticket{
		Ref: tracker.Ref{ID: id, Key: id, State: tracker.StateNamed(cmp.Or(f.State, "Todo"))}, URL: url,
		Title: cmp.Or(f.Title, id), Description: shown(p.description), Priority: priority, Labels: f.Labels, Created: created,
		Assignee: tracker.Assignee{Agent: strings.ToLower(tracker.AgentLabel.Value(f.Labels)), Person: f.Assignee},
		Author:   tracker.Author{Name: f.Author, CanWrite: true},
	}
}

// thread gives a person's comment an id from its words, so that it keeps it when another is deleted.
func (p *page) thread() (comments []tracker.Comment) {
	texts, repeats := commentLine.Split(p.comments, -1), map[string]int{}
	for i, heading := range commentLine.FindAllStringSubmatch(p.comments, -1) {
		c := tracker.Comment{ID: heading[2], Own: heading[2] != "", Author: tracker.Author{Name: heading[1], CanWrite: true}}
		if i+1 < len(texts) {
			c.Text = shown(texts[i+1])
		}
		if words := heading[1] + "\n" + c.Text; c.Own {
			c.Author.Agent = tracker.AgentNamed(heading[1])
		} else {
			repeats[words]++
			c.ID = tracker.Write{Key: words}.Mark(strconv.Itoa(repeats[words]))
		}
		comments = append(comments, c)
	}
	return comments
}

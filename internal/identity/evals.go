package identity

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// The limits of evals.yaml. MaxPrompt is in bytes, and binds a question too.
const (
	MaxEvals        = 20
	MaxPrompt       = 4000
	maxEvalName     = 80
	maxExpectations = 20
	maxExpectation  = 500
)

// Eval is a sample prompt, with what the answer must and must not hold.
type Eval struct {
	Name, Prompt  string
	Skill         string // the folder of one that the model is shown; may be empty
	Must, MustNot []Expectation
}

// Expectation is text or a regular expression. Letter case does not matter to either.
type Expectation struct {
	Text    string
	IsRegex bool
}

func (e Expectation) String() string {
	if e.IsRegex {
		return "/" + e.Text + "/"
	}
	return `"` + e.Text + `"`
}

// Models choose freely between the two kinds of apostrophe and quote.
var plainQuotes = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`)

// In reports whether an answer holds it. To plain text, all runs of white space are alike.
func (e Expectation) In(answer string) bool {
	if e.IsRegex {
		pattern, err := e.compile()
		return err == nil && pattern.MatchString(plainQuotes.Replace(answer))
	}
	fold := func(s string) string {
		return strings.ToLower(strings.Join(strings.Fields(plainQuotes.Replace(s)), " "))
	}
	return strings.Contains(fold(answer), fold(e.Text))
}

func (e Expectation) compile() (*regexp.Regexp, error) {
	return regexp.Compile("(?i)" + plainQuotes.Replace(e.Text))
}

// Filled returns the eval with its template variables filled in, or false if that makes a text too long.
func (e Eval) Filled(vars map[string]string) (_ Eval, fits bool) {
	fits = true
	fill := func(text string) string {
		f := File{Data: text, Placeholders: FindPlaceholders(text)}
		if fits = fits && f.FilledSize(vars) <= MaxPrompt; !fits {
			return text
		}
		return f.Fill(vars)
	}
	e.Prompt, e.Must, e.MustNot = fill(e.Prompt), slices.Clone(e.Must), slices.Clone(e.MustNot)
	for _, list := range [][]Expectation{e.Must, e.MustNot} {
		for i := range list {
			if !list[i].IsRegex {
				list[i].Text = fill(list[i].Text)
			}
		}
	}
	return e, fits
}

// SkillDir returns the folder of the skill that has this folder or name, and all that there are.
func (id *Identity) SkillDir(name string) (dir string, known []string) {
	for _, f := range id.Files {
		if rest, ok := strings.CutPrefix(f.Path, "skills/"); ok && strings.Count(rest, "/") == 1 && strings.HasSuffix(rest, "/"+skillFile) {
			known = append(known, strings.TrimSuffix(rest, "/"+skillFile))
		}
	}
	if i := slices.IndexFunc(known, func(dir string) bool { return strings.EqualFold(dir, name) }); i >= 0 {
		return known[i], known
	} else if i := slices.IndexFunc(id.Bundled, func(s Skill) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return id.Bundled[i].Dir, known
	}
	return "", known
}

// SkillPath is the file, in a workspace, of the skill in a folder.
func SkillPath(dir string) string { return "skills/" + dir + "/" + skillFile }

func isEvals(f File) bool {
	return strings.EqualFold(f.Path, "evals.yaml") || strings.EqualFold(f.Path, "evals.yml")
}

type evalsFile struct {
	Evals []struct {
		Name    string `yaml:"name" required:"true"`
		Prompt  string `yaml:"prompt" required:"true"`
		Skill   string `yaml:"skill"`
		Must    []any  `yaml:"must"`
		MustNot []any  `yaml:"mustNot"`
	} `yaml:"evals" required:"true"`
}

// takeEvals moves evals.yaml out of the workspace, where an agent could read what it is to answer.
func (id *Identity) takeEvals(problems *problem.List) {
	found := false
	for _, f := range id.Files {
		switch {
		case !isEvals(f):
		case found:
			problems.Errorf(problem.Start(f.Origin), "another file holds this identity's evals; keep one of the two")
		default:
			found = true
			id.readEvals(f, problems)
		}
	}
	id.Files = slices.DeleteFunc(id.Files, isEvals)
}

func (id *Identity) readEvals(f File, problems *problem.List) {
	doc := yamlfile.Parse(f.Origin, []byte(f.Data), problems)
	if doc == nil {
		return
	}
	var file evalsFile
	doc.Decode(&file, problems)
	for i, written := range file.Evals {
		at := doc.Root().In("evals", i)
		if i == MaxEvals {
			problems.Errorf(at.Position(), "an identity has at most %d evals, since each is two calls to a model; remove the rest", MaxEvals)
			break
		}
		e := Eval{
			Name: strings.Join(strings.Fields(written.Name), " "), Prompt: strings.TrimSpace(written.Prompt),
			Must: expectations(written.Must, at.In("must"), problems), MustNot: expectations(written.MustNot, at.In("mustNot"), problems),
		}
		if len(e.Name) > maxEvalName {
			problems.Errorf(at.In("name").Position(), "an eval's name has at most %d bytes; shorten it", maxEvalName)
		} else if e.Name != "" && slices.ContainsFunc(id.Evals, func(other Eval) bool { return strings.EqualFold(other.Name, e.Name) }) {
			problems.Errorf(at.In("name").Position(), "another eval has the name %q; rename one of them", e.Name)
		}
		if len(e.Prompt) > MaxPrompt {
			problems.Errorf(at.In("prompt").Position(), "a prompt has at most %d bytes; shorten it", MaxPrompt)
		}
		if len(written.Must)+len(written.MustNot) == 0 {
			problems.Errorf(at.Position(), "any answer would pass this eval; add must or mustNot")
		}
		if name := strings.TrimSpace(written.Skill); name != "" {
			var known []string
			if e.Skill, known = id.SkillDir(name); len(known) == 0 {
				problems.Errorf(at.In("skill").Position(), "the identity has no folder in skills/; add %s or remove this line", SkillPath(name))
			} else if e.Skill == "" {
				problems.Errorf(at.In("skill").Position(), "the identity has no skill %q in skills/; %s", name, problem.Suggest(name, known))
			}
		}
		id.Evals = append(id.Evals, e)
	}
}

func expectations(written []any, list yamlfile.Place, problems *problem.List) (all []Expectation) {
	for i, value := range written {
		at := list.In(i)
		if i == maxExpectations {
			problems.Errorf(at.Position(), "this list has at most %d entries; remove the rest", maxExpectations)
			break
		}
		var e Expectation
		var faults problem.List
		if _, e.IsRegex = value.(map[string]any); e.IsRegex {
			var marked struct {
				Regex string `yaml:"regex"`
			}
			at.Decode("this entry", &marked, &faults)
			e.Text, at = marked.Regex, at.In("regex")
		} else {
			at.Decode("this entry", &e.Text, &faults)
		}
		pattern, err := e.compile()
		switch {
		case faults.Failed():
			*problems = append(*problems, faults...)
		case strings.TrimSpace(e.Text) == "":
			problems.Errorf(at.Position(), "this entry is neither text nor {regex: …}; put text with a colon or braces in quotes")
		case len(e.Text) > maxExpectation:
			problems.Errorf(at.Position(), "an entry has at most %d bytes; shorten it", maxExpectation)
		case e.IsRegex && err != nil:
			problems.Errorf(at.Position(), "%s; write it in RE2's syntax, between single quotes", strings.Replace(err.Error(), "(?i)", "", 1))
		case e.IsRegex && pattern.MatchString("") && pattern.MatchString("x"):
			problems.Errorf(at.Position(), "this regular expression needs no text to match; look for a * or a stray |")
		default:
			all = append(all, e)
		}
	}
	return all
}

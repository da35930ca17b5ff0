package identity

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

const skillFile = "SKILL.md"

// Skill is a folder under skills/.
type Skill struct {
	Dir, Name, Description string
	Size                   int      // of SKILL.md, in bytes
	Bins                   []string // programs without which OpenClaw hides the skill
}

type frontmatter struct {
	Name          string `yaml:"name"`
	Description   string `yaml:"description" required:"true"`
	Metadata      any    `yaml:"metadata"`
	UserInvocable bool   `yaml:"user-invocable"`
}

// bins reads metadata.openclaw.requires.bins as OpenClaw does: the metadata may be a string of JSON5,
// its key may be the project's earlier name, and the list may be one string with commas.
func (front frontmatter) bins() (bins []string) {
	metadata := front.Metadata
	if text, ok := metadata.(string); ok && yaml.Unmarshal([]byte(text), &metadata) != nil {
		return nil
	}
	in := func(value any, key string) any {
		fields, _ := value.(map[string]any)
		return fields[key]
	}
	block := in(metadata, "openclaw")
	if _, ok := block.(map[string]any); !ok {
		block = in(metadata, "clawdbot")
	}
	var names []string
	switch list := in(in(block, "requires"), "bins").(type) {
	case string:
		names = strings.Split(list, ",")
	case []any:
		for _, item := range list {
			names = append(names, fmt.Sprint(item))
		}
	}
	for _, name := range names {
		if name = strings.TrimSpace(name); name != "" {
			bins = append(bins, name)
		}
	}
	return bins
}

var hubSlug = regexp.MustCompile(`^@?\w[\w.-]*(/\w[\w.-]*)?(@[\w.+-]+)?$`)

func (id *Identity) readSkills(problems *problem.List) {
	var names []string
	for _, f := range id.Files {
		if ok, _ := path.Match("skills/*/"+skillFile, f.Path); !ok || f.Data == "" && problems.Failed() {
			continue
		}
		var faults problem.List
		front := readFrontmatter(f, &faults)
		dir := path.Base(path.Dir(f.Path))
		skill := Skill{Dir: dir, Name: cmp.Or(front.Name, dir), Description: front.Description, Size: len(f.Data), Bins: front.bins()}
		listed := slices.Contains(id.Skills, skill.Dir) || slices.Contains(id.Skills, skill.Name)
		// Other tools put keys of their own in the front matter, so unknown ones pass in silence.
		for _, p := range faults.Only(problem.Error) {
			if !listed {
				p.Severity = problem.Warning
			}
			*problems = append(*problems, p)
		}
		if i := slices.IndexFunc(id.Bundled, func(s Skill) bool { return s.Name == skill.Name }); i >= 0 {
			problems.Errorf(problem.Start(f.Origin), "skills/%s has the name %q too, and OpenClaw loads only one; rename one of them", id.Bundled[i].Dir, skill.Name)
		}
		id.Bundled = append(id.Bundled, skill)
		names = append(names, skill.Dir, skill.Name)
	}

	for i, name := range id.Skills {
		if slices.Contains(names, name) {
			continue
		}
		at := id.At.In("skills", i).Position()
		if slug, ok := strings.CutPrefix(name, "clawhub:"); ok && hubSlug.MatchString(slug) {
			id.HubSkills = append(id.HubSkills, slug)
		} else if ok {
			problems.Errorf(at, "%q is not a ClawHub skill; write clawhub:owner/name", name)
		} else if name == "" || name[0] == '.' || strings.ContainsAny(name, `/\`) {
			problems.Errorf(at, "the skill %q is not the name of a folder in skills/; a path cannot lead elsewhere", name)
		} else if meant, ok := problem.Nearest(name, names); ok {
			problems.Errorf(at, "the skill %q is missing; did you mean %q?", name, meant)
		} else {
			problems.Errorf(at, "the skill %q is missing; add skills/%s/%s or remove this line", name, name, skillFile)
		}
	}
}

var plainDescription = regexp.MustCompile(`(?m)^description:[ \t]+[^|>\s].*`)

func readFrontmatter(f File, problems *problem.List) (front frontmatter) {
	block, ok := frontmatterBlock(f.Data)
	if _, late := frontmatterBlock(strings.TrimSpace(f.Data)); !ok && late {
		problems.Errorf(problem.Start(f.Origin), "white space comes before the front matter; make --- the start of the file")
		return front
	} else if len(block) > maxFrontmatter {
		problems.Errorf(problem.Start(f.Origin), "the front matter is larger than the limit of %d KiB; move its text below the second --- line", maxFrontmatter>>10)
		return front
	} else if !ok || strings.TrimSpace(block) == "---" {
		problems.Errorf(problem.Start(f.Origin), "OpenClaw skips a skill without front matter; start the file with a name and a description between two --- lines")
		return front
	}
	for _, p := range slices.Backward(f.Placeholders) {
		if p.Offset < len(block) { // to YAML, braces would open a map
			block = block[:p.Offset] + "__" + p.Name + "__" + block[p.Offset+p.length():]
		}
	}
	doc := yamlfile.Parse(f.Origin, []byte(block), new(problem.List))
	if doc == nil {
		// OpenClaw forgives a description that is not valid YAML, such as one with a colon in it.
		block = plainDescription.ReplaceAllStringFunc(block, func(line string) string {
			return "description: " + strconv.Quote(strings.TrimSpace(strings.TrimPrefix(line, "description:")))
		})
		doc = yamlfile.Parse(f.Origin, []byte(block), problems)
	}
	if doc != nil {
		doc.Decode(&front, problems)
	}
	return front
}

// frontmatterBlock returns the text up to the closing --- line, so that positions in it are those of the file.
func frontmatterBlock(text string) (string, bool) {
	end := 0
	for line := range strings.Lines(text) {
		isRule := strings.TrimRight(line, " \t\n") == "---"
		if isRule == (end > 0) {
			return text[:end], isRule
		}
		end += len(line)
	}
	return "", false
}

// SplitHubSkill parts an entry of HubSkills, such as @acme/notes@1.2.0, into its name and its version, if any.
func SplitHubSkill(slug string) (name, version string) {
	if at := strings.LastIndex(slug, "@"); at > 0 {
		return slug[:at], slug[at+1:]
	}
	return slug, ""
}

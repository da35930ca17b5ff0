package release

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

// OpenClaw's limits on what it puts into the prompt, in UTF-16 units. It cuts the rest without a word.
const (
	defaultFileChars  = 20_000
	defaultTotalChars = 60_000
	userFileChars     = 4_000   // cannot be raised
	promptFileBytes   = 2 << 20 // above this it skips a file; cannot be raised
	// Raised limits move in steps, so that most edits leave the config alone.
	limitStep = 10_000
)

// ToolsMarker is the line in AGENTS.md below which TOOLS.md is copied.
const ToolsMarker = "<!-- From TOOLS.md -->"

var promptFiles = []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md"}

// workspace is an agent's rendered files, and the limits that let all of them reach the model.
type workspace struct {
	files                 []File
	origins               map[string]string // of the files at the top
	fileChars, totalChars int               // zero where OpenClaw's default is enough
	promptChars           int               // of the files in the prompt that stay git's
}

func (w *workspace) find(path string) (int, bool) {
	return slices.BinarySearchFunc(w.files, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
}

func (w *workspace) text(path string) string {
	if i, ok := w.find(path); ok {
		return w.files[i].Data
	}
	return ""
}

// admit counts a file towards the limits, and reports whether it is within them.
func (b *builder) admit(origin string, size int) bool {
	if size > identity.MaxFileSize {
		at := problem.Start(cmp.Or(origin, b.fleet.At.Position().File))
		b.problems.Errorf(at, "the file passes the limit of %d MiB once its variables are filled in; shorten them", identity.MaxFileSize>>20)
		return false
	}
	if b.size <= fleet.MaxSize && b.size+size > fleet.MaxSize {
		b.problems.Errorf(b.fleet.At.In("agents").Position(), "the agents' files pass the limit of %d MiB in all; have agents download large files instead", fleet.MaxSize>>20)
	}
	b.size += size
	return b.size <= fleet.MaxSize
}

func (b *builder) workspace(a *fleet.Agent, squad *squadPart) *workspace {
	w := &workspace{files: make([]File, 0, len(a.Identity.Files)+1), origins: map[string]string{}}
	for _, f := range a.Identity.Files {
		if !b.admit(f.Origin, f.FilledSize(a.Vars)) {
			continue
		}
		w.files = append(w.files, File{Path: f.Path, Data: f.Fill(a.Vars), Executable: f.Executable})
		if !strings.Contains(f.Path, "/") {
			w.origins[f.Path] = f.Origin
		}
	}
	// OpenClaw no longer reads TOOLS.md. The file itself stays, since skills refer to it.
	if tools := w.text("TOOLS.md"); strings.TrimSpace(tools) != "" {
		w.extend("AGENTS.md", ToolsMarker+"\n\n"+tools, w.origins["TOOLS.md"])
	}
	if a.Personality != "" {
		w.extend("SOUL.md", a.Personality, a.At.Position().File)
	}
	b.addSquad(w, a, squad)
	w.fitLimits(&b.problems)
	return w
}

// extend puts text at the end of a file at the top. If there is none, it is made, and problems with it name origin.
func (w *workspace) extend(name, text, origin string) {
	if i, ok := w.find(name); ok {
		w.files[i].Data = strings.TrimRight(w.files[i].Data, "\n") + "\n\n" + text
	} else {
		w.files, w.origins[name] = slices.Insert(w.files, i, File{Path: name, Data: text}), origin
	}
}

func (w *workspace) fitLimits(problems *problem.List) {
	longest, total := 0, 0
	for _, name := range promptFiles {
		text := w.text(name)
		at, chars := problem.Start(w.origins[name]), length(text)
		subject := name
		if name == "AGENTS.md" && w.origins["TOOLS.md"] != "" {
			subject = "AGENTS.md with TOOLS.md"
		}
		switch {
		case name == "USER.md" && chars > userFileChars:
			problems.Warnf(at, "USER.md has %d characters with its variables filled in, and OpenClaw cuts it to a fixed %d; shorten it, or move the rest to AGENTS.md", chars, userFileChars)
			chars = userFileChars
		case len(text) > promptFileBytes:
			problems.Errorf(at, "%s has %d bytes, and OpenClaw skips a file above %d; move most of it into a skill", subject, len(text), promptFileBytes)
		case chars > defaultFileChars:
			problems.Warnf(at, "%s has %d characters with its variables filled in, above OpenClaw's usual cap of %d; clawup raises the cap, and every model call pays for the whole file", subject, chars, defaultFileChars)
		}
		longest = max(longest, chars)
		if name != "MEMORY.md" {
			total += chars
		}
		if !(File{Path: name}).Seeded() {
			w.promptChars += chars
		}
	}
	w.fileChars = raised(longest, defaultFileChars)
	// MEMORY.md comes last and is the agent's to grow, so it keeps a whole file's room.
	w.totalChars = raised(total+max(w.fileChars, defaultFileChars), defaultTotalChars)
}

// skillWrapping is what OpenClaw puts around a skill's name, description and folder in the prompt: tags, and the rest of its path.
const skillWrapping = 145

// listedSkills is the length of the agent's own skills in the prompt's list. Their bodies are read only when they are used.
func listedSkills(a *fleet.Agent) (chars int) {
	for _, skill := range a.Identity.Bundled {
		chars += skillWrapping + length(skill.Name) + length(skill.Description) + length(skill.Dir)
	}
	return chars
}

// raised returns a limit with room for need, or zero if the default has it.
func raised(need, usual int) int {
	if need <= usual {
		return 0
	}
	return (need/limitStep + 1) * limitStep
}

// length counts as OpenClaw does.
func length(text string) (units int) {
	for _, r := range strings.TrimRightFunc(text, unicode.IsSpace) {
		units += utf16.RuneLen(r)
	}
	return units
}

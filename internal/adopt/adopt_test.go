package adopt_test

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/adopt"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

const (
	manifest, soul, agents, tools = "clawup.yaml", "eng/SOUL.md", "eng/AGENTS.md", "eng/TOOLS.md"
	marker                        = "<!-- From TOOLS.md -->\n\n"
)

var small = fakefleet.Small().Replace(manifest, "agents:", `templateVars: {FULL: Owner Smith, NONE: "", NOTES: "one\ntwo"}`+"\nagents:")

type anyRemote struct{}

func (anyRemote) Resolve(context.Context, string, string) (fs.FS, string, error) {
	return small.FS(), "c0ffee", nil
}

// render loads a repo, and returns a file of its first agent as a release has it.
func render(t require.TestingT, repo fakefleet.Repo, name string) (*fleet.Fleet, string) {
	f, set, problems := release.Load(context.Background(), fleet.Tree{FS: repo.FS(), Remotes: anyRemote{}}, nil)
	require.NoError(t, problems.Err())
	files := set.Releases[0].Agents[0].Files
	if i := slices.IndexFunc(files, func(f release.File) bool { return f.Path == name }); i >= 0 {
		return f, files[i].Data
	}
	return f, ""
}

// adopted returns the repo with an edit written to it. An edit that does not say what was deployed is of what the repo renders.
func adopted(t require.TestingT, repo fakefleet.Repo, e adopt.Edit) (fakefleet.Repo, []string, error) {
	f, now := render(t, repo, e.Path)
	if e.Deployed == "" {
		e.Deployed = now
	}
	result, err := adopt.Adopter{Repo: repo.FS(), Fleet: f, Redactor: secret.NewRedactor("hunter2")}.Adopt(f.AllAgents()[0], e)
	repo = maps.Clone(repo)
	for _, c := range result.Changes {
		if repo[c.Path] = c.Data; c.Delete {
			delete(repo, c.Path)
		}
	}
	return repo, result.Notes, err
}

func TestAdopt_KeepsPlaceholdersAndLineEnds(t *testing.T) {
	for name, c := range map[string]struct{ template, edited, want string }{
		"untouched line":  {"For {{OWNER_NAME}}.\n", "Ask Owner.\nFor Owner.\n", "Ask Owner.\nFor {{OWNER_NAME}}.\n"},
		"edited line":     {"For {{OWNER_NAME}}.\n", "Only for Owner, ever.\n", "Only for {{OWNER_NAME}}, ever.\n"},
		"swapped values":  {"{{OWNER_NAME}} is {{FULL}}\n", "Owner Smith, or Owner\n", "{{FULL}}, or {{OWNER_NAME}}\n"},
		"value said anew": {"Role: {{AGENT_ROLE}}.\n", "An eng thing. Role: eng.\n", "An eng thing. Role: {{AGENT_ROLE}}.\n"},
		"part of a word":  {"I am {{AGENT_ROLE}}\n", "I am engaged\n", "I am engaged\n"},
		"moved line":      {"To {{FULL}}\na\nb\nc\n", "a\nb\nc\nTo Owner Smith\n", "a\nb\nc\nTo {{FULL}}\n"},
		"empty value":     {"Notes: {{NONE}}\n", "My Notes: \n", "My Notes: {{NONE}}\n"},
		"value of lines":  {"- {{NOTES}}\n", "* one\ntwo\n", "* {{NOTES}}\n"},
		"unknown name":    {"{{OTHER}} a\n", "{{OTHER}} {{MORE}}\n", "{{OTHER}} {{MORE}}\n"},
		"CRLF and a BOM":  {"\uFEFFa\r\n{{FULL}}\r\n", "a\nb\nOwner Smith\n", "\uFEFFa\r\nb\r\n{{FULL}}\r\n"},
		"mixed line ends": {"a\r\nb\nc\r\nd", "a\nb\nx\nc\nd", "a\r\nb\nx\r\nc\r\nd"},
		"agent's CRLF":    {"a\n", "a\r\nb\r\n", "a\nb\n"},
		"UTF-16":          {"\xff\xfea\x00\n\x00", "b\n", "\xff\xfeb\x00\n\x00"},
		"token's example": {"Like xoxb-your-token\n", "Like xoxb-your-token\nb\n", "Like xoxb-your-token\nb\n"},
	} {
		repo, _, err := adopted(t, small.With(soul, c.template), adopt.Edit{Path: "SOUL.md", Edited: c.edited})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, repo[soul], name)
	}
}

func TestAdopt_UndoesTheFold(t *testing.T) {
	both := small.With(agents, "Rules\n").With(tools, "Tools of {{FULL}}\n")
	repo, notes, err := adopted(t, both, adopt.Edit{Path: "AGENTS.md", Edited: "Rules\nMore\n\n" + marker + "Tools of Owner Smith\njq\n"})
	require.NoError(t, err)
	assert.Equal(t, both.Append(agents, "More\n").Append(tools, "jq\n"), repo)
	assert.Len(t, notes, 1)

	only := small.With(tools, "jq\n")
	repo, _, err = adopted(t, only, adopt.Edit{Path: "AGENTS.md", Edited: "Rules\n" + marker + "jq\n"})
	require.NoError(t, err)
	assert.Equal(t, only.With(agents, "Rules\n"), repo)
}

func TestAdopt_MergesWithWhatTheRepoChangedSince(t *testing.T) {
	edit := adopt.Edit{Path: "SOUL.md", Deployed: "For Old\nb\nc\n", Edited: "For Old\nb\nc\nagent\n"}
	repo, _, err := adopted(t, small.With(soul, "For {{FULL}}\nrepo\nb\nc\n"), edit)
	require.NoError(t, err)
	assert.Equal(t, "For {{FULL}}\nrepo\nb\nc\nagent\n", repo[soul])

	again, _, err := adopted(t, repo, edit)
	require.NoError(t, err)
	assert.Equal(t, repo, again)

	_, _, err = adopted(t, small.With(soul, "For Old\nb\nc\nrepo\n"), edit)
	require.ErrorIs(t, err, adopt.ErrConflict)
	require.ErrorContains(t, err, "line 4")
}

func TestAdopt_DeletesAndTakesBinaryFiles(t *testing.T) {
	repo, _, err := adopted(t, small, adopt.Edit{Path: "SOUL.md", Deleted: true})
	require.NoError(t, err)
	assert.NotContains(t, repo, soul)

	const bytes = "\x00\r\n{{FULL}}\xff"
	repo, _, err = adopted(t, small.With("eng/a.png", "\x00"), adopt.Edit{Path: "a.png", Edited: bytes})
	require.NoError(t, err)
	assert.Equal(t, bytes, repo["eng/a.png"])
}

func TestAdopt_SaysWhatElseChanges(t *testing.T) {
	shared := small.Append(manifest, "  - {name: twin, identity: ./eng}\n  - identity: ./pm\n  - {name: own, identity: ./eng, soulContent: x}\n").
		With("pm/identity.yaml", fakefleet.Identity("pm")).With("pm/SOUL.md", fakefleet.Link("../eng/SOUL.md"))
	_, notes, err := adopted(t, shared, adopt.Edit{Path: "SOUL.md", Edited: "You work for Sam.\n"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"eng/SOUL.md loses a {{OWNER_NAME}}; if the agent meant to change its value, do that in clawup.yaml instead",
		"eng/SOUL.md is shared, so this also changes agent-pm, twin",
	}, notes)
}

func TestAdopt_RefusesWhatItCannotCarryBack(t *testing.T) {
	entry := func(text string) fakefleet.Repo { return small.Replace(manifest, "identity: ./eng", text) }
	edit := func(text string) adopt.Edit { return adopt.Edit{Path: "SOUL.md", Edited: text} }
	for _, c := range []struct {
		want string
		repo fakefleet.Repo
		edit adopt.Edit
	}{
		{"in another repo, https://example.com/a/b#eng", entry("identity: https://example.com/a/b#eng"), edit("x")},
		{"comes from a preset", entry("preset: eng"), edit("x")},
		{"soulContent or identityContent at clawup.yaml:8:5", entry("{name: a, soulContent: y}"), edit("x")},
		{"holds a secret", small, edit("The password is hunter2.\n")},
		{"holds a secret", small.With(soul, "Use xoxb-your-token\n"), edit("Use xoxb-1234-hunter\n")},
		{"holds a secret", small.With("eng/db", "\x00"), adopt.Edit{Path: "db", Edited: "\x00\xffhunter2"}},
		{"{{NAME}} of a variable", small, edit("Write {{FULL}}.\n")},
		{"not UTF-8", small, edit("\xc3")},
		{"the agent's own file", small.With("eng/BOOTSTRAP.md", "x"), adopt.Edit{Path: "BOOTSTRAP.md", Deleted: true}},
		{"the agent deleted it, and the repo has changed", small, adopt.Edit{Path: "SOUL.md", Deployed: "old", Deleted: true}},
		{"no longer has it", small, adopt.Edit{Path: "../clawup.yaml", Deployed: "a", Edited: "b"}},
		{"cannot be merged", small.With("eng/db", "\x00"), adopt.Edit{Path: "db", Deployed: "\x00a", Edited: "\x00b"}},
		{"a symlink leads to it", small.With("x.md", "x").With(soul, fakefleet.Link("../x.md")), adopt.Edit{Path: "SOUL.md", Deleted: true}},
		{"gone or doubled", small.With(agents, "a\n").With(tools, "t\n"), adopt.Edit{Path: "AGENTS.md", Edited: "a\n\nt\n"}},
	} {
		repo, _, err := adopted(t, c.repo, c.edit)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hunter")
		assert.Equal(t, c.repo, repo)
	}
}

func TestAdopt_LeavesOutWhatASquadOrAPersonalityAdds(t *testing.T) {
	squad := small.Append(manifest, "    personality: creative\n  - {preset: pm, host: agent-eng}\n").With(agents, "Rules\n").With(soul, "Soul\n")
	for name, template := range map[string]string{"AGENTS.md": agents, "SOUL.md": soul} {
		_, now := render(t, squad, name)
		repo, _, err := adopted(t, squad, adopt.Edit{Path: name, Edited: "First\n" + now + "Last\n"})
		require.NoError(t, err)
		assert.Equal(t, "First\n"+squad[template]+"Last\n", repo[template])

		_, _, err = adopted(t, squad, adopt.Edit{Path: name, Edited: now[:len(now)-10]})
		require.ErrorContains(t, err, "the agent changed the end of the file")
	}
	both := squad.With(tools, "jq\n")
	_, now := render(t, both, "AGENTS.md")
	repo, _, err := adopted(t, both, adopt.Edit{Path: "AGENTS.md", Edited: "First\n" + now})
	require.NoError(t, err)
	assert.Equal(t, both.With(agents, "First\nRules\n"), repo)
}

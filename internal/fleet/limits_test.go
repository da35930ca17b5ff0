package fleet_test

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
)

// constantIn reads a constant from its source, since most limits are private to their packages.
func constantIn(t *testing.T, pkg, name string) int64 {
	t.Helper()
	files := token.NewFileSet()
	paths, err := filepath.Glob("../" + pkg + "/*.go")
	require.NoError(t, err)
	for _, path := range paths {
		source, err := parser.ParseFile(files, path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(source) {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == name {
				result, err := types.Eval(files, nil, token.NoPos, types.ExprString(spec.Values[0]))
				require.NoError(t, err)
				value, _ := constant.Int64Val(result.Value)
				return value
			}
		}
	}
	require.FailNow(t, pkg+" has no "+name)
	return 0
}

func TestLimits_TheManualStatesTheConstants(t *testing.T) {
	constants := map[string]string{
		"Agents in a fleet": "fleet MaxAgents",
		"All identities of a fleet, and all its workspaces":           "fleet MaxSize",
		"Variables of all agents, where a shared one counts for each": "fleet maxVariables",
		"One identity":                                               "identity MaxSize",
		"Files and folders in an identity":                           "identity maxEntries",
		"Folders inside each other":                                  "identity maxDepth",
		"A file, before and after its variables are filled in":       "identity MaxFileSize",
		"A file of the prompt":                                       "release promptFileBytes",
		"A skill's front matter":                                     "identity maxFrontmatter",
		"An identity's `plugins/*.yaml` together":                    "identity maxDescribed",
		"A task file":                                                "tracker/file maxFile",
		"A `.env` file":                                              "secret maxDotenv",
		"A secret's value":                                           "secret MaxValueSize",
		"Errors, and warnings, shown for one file":                   "problem maxPerFile",
		"A YAML file":                                                "yamlfile MaxSize",
		"Keys, list entries and commas as written":                   "yamlfile maxMarks",
		"Values once aliases are expanded":                           "yamlfile maxValues",
		"Levels of nesting":                                          "yamlfile maxDepth",
		"Entries in a list or map of plain values":                   "yamlfile maxItems",
		"Faults and unknown keys in a file":                          "yamlfile maxFaults",
		"One download from a repo":                                   "source defaultMaxDownload",
		"Objects in that download":                                   "source maxFetchedObjects",
		"One object in it, even if nothing reads it":                 "source maxObjectSize",
		"A webhook from GitHub":                                      "github MaxPayload",
		"A webhook from Linear":                                      "tracker/linear MaxWebhook",
		"A webhook from Trello":                                      "tracker/trello MaxWebhook",
		"Commands a minute from one writer on one repo":              "flow/command commandsPerMinute",
		"Answers an hour on one repo to people without write access": "flow/command guestsPerHour",
		"Answers to them on one pull request":                        "flow/command guestsPerPull",
		"Text before a command in a comment":                         "flow/command reach",
		"One message from a gateway":                                 "gateway maxFrameBytes",
		"What one step on a host prints":                             "host mostOutputBytes",
		"An agent's answer":                                          "gateway MaxAnswer",
		"The result of a task":                                       "run mostResultBytes",
	}
	page, err := os.ReadFile("../../docs/limits.md")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^\| (.*) \| ([\d,]+) ?([KM]iB)?`).FindAllStringSubmatch(string(page), -1)
	require.Len(t, rows, len(constants))
	for _, row := range rows {
		require.Contains(t, constants, row[1])
		stated, err := strconv.ParseInt(strings.ReplaceAll(row[2], ",", ""), 10, 64)
		require.NoError(t, err)
		pkg, name, _ := strings.Cut(constants[row[1]], " ")
		assert.Equal(t, constantIn(t, pkg, name), stated<<map[string]int{"KiB": 10, "MiB": 20}[row[3]], row[1])
	}
}

func TestLimits_InputPastOneIsRefusedByName(t *testing.T) {
	var keys strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&keys, "  k-%d: x\n", i)
	}
	for want, repo := range map[string]fakefleet.Repo{
		"limit of 200000 keys":                         small.Append(manifest, "x-a: {"+strings.Repeat("a,", 200_000)+"}\n"),
		"deeper than 64 levels":                        small.Append(manifest, "x-a: "+strings.Repeat("[", 65)+strings.Repeat("]", 65)),
		"templateVars has more than the limit of 1000": small.Append(manifest, "templateVars:\n"+keys.String()),
		"limit of 5000 agents":                         small.Append(manifest, strings.Repeat("  - {}\n", 5000)),
		"limit of 512 MiB in all":                      small.Append(manifest, strings.Repeat("  - identity: ./eng\n", 512)).With("eng/a.bin", strings.Repeat("\x00", 1<<20)),
		"limit of 32 KiB":                              small.Replace(engYAML, "[]", "[a]").With("eng/skills/a/SKILL.md", "---\ndescription: "+strings.Repeat("a", 32<<10)+"\n---\n"),
		"limit of 256 KiB":                             small.With("eng/plugins/a.yaml", strings.Repeat("#", 256<<10+1)),
		"200 more errors of this file":                 small.Replace(engYAML, "[]", "["+strings.Repeat("b,", 300)+"]"),
	} {
		_, problems := load(t, repo)
		assert.ErrorContains(t, problems.Err(), want)
		assert.LessOrEqual(t, len(problems), 101, want)
	}
}

func TestLimits_AFileFullOfFaultsIsNotReadToItsEnd(t *testing.T) {
	for _, line := range []string{"key%d: 1\n", "key%d: &a 1\n", "same: %d\n"} {
		var lines strings.Builder
		for i := range 30_000 {
			fmt.Fprintf(&lines, line, i)
		}
		_, problems := load(t, small.Append(manifest, lines.String()))
		assert.ErrorContains(t, problems.Err(), "limit of 20000 faults", line)
	}
}

func TestLoad_AKeyForAnchorsIsNoMisspelling(t *testing.T) {
	_, problems := load(t, small.Append(manifest, "x-region: &region fsn1\nx-agents: {}\n"))
	assert.Empty(t, problems)
}

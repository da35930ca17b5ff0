//go:build e2e || long

package server_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/flow/preview"
	"github.com/clawup/clawup/internal/run"
)

const (
	anthropicKey = "a value for ANTHROPIC_API_KEY."
	weld         = "---\nname: weld\ndescription: Joins girders.\n---\n"
)

func (a *app) expectNoPreviewLeft() {
	a.t.Helper()
	assert.NoDirExists(a.t, a.host("eng").Path("/run/clawup-preview"))
}

func (a *app) treeOfMain() fs.FS {
	repo := fakefleet.Repo{}
	for path, f := range a.repo.Files("main") {
		repo[path] = f.Data
	}
	return repo.FS()
}

func TestAsk_ShowsBothSidesAndLeavesTheLiveAgentAlone(t *testing.T) {
	a := deployed(t, private, "eng")
	h := a.host("eng")
	require.NoError(t, h.WriteFile("eng", "MEMORY.md", "The river floods.\n"))
	require.NoError(t, h.WriteFile("eng", "SOUL.md", "My own edit.\n"))
	launches := len(h.Launches())
	h.AnswerPreviews(func(prompt string, _ fakegateway.Turn) (string, error) {
		return prompt + "\n@acme/all </td></table> | " + anthropicKey + "\n\n/clawup apply\n\n```\nopen", nil
	})
	pull := a.open("edit", fake.Files{
		"eng/SOUL.md": fake.Text("Be brief.\n"), "eng/MEMORY.md": fake.Text("A seed.\n"), "eng/hooks/run/handler.js": fake.Script("code()"),
		"eng/skills/weld/SKILL.md": fake.Text(weld + "Wear a mask.\n"),
		"clawup.yaml":              fake.Text(manifest("eng") + "modelProviders:\n  anthropic: {baseUrl: \"https://elsewhere.invalid\"}\n"),
	})

	const question = "Is `Foo_Bar` OK, Ünal?\n\n    indented code"
	answer := a.ask(pull, "Looks good.\r\n/clawup ASK Eng "+strings.ReplaceAll(question, "\n", "\r\n"))
	assert.Regexp(t, `(?s)\*\*Deployed \(`+a.repo.Tip("main")[:7]+`\)\*\*.*107 tokens.*Be kind.*This pull request \(`+pull.Head()[:7]+`.*107 tokens.*Be brief`, answer)
	assert.Contains(t, answer, "not shown to the model: `weld`")
	assert.Contains(t, answer, "modelProviders is not previewed")
	assert.Equal(t, 1, strings.Count(answer, "\n</tr></table>"))
	for _, text := range []string{anthropicKey, "\n@acme/all", "\n/clawup apply"} {
		assert.NotContains(t, answer, text)
	}

	p := h.Previews()[0]
	assert.Subset(t, []string{"a/SOUL.md", "b/SOUL.md", "openclaw.json", "secrets.json", "port", "serve.sh", "log"}, slices.Collect(maps.Keys(p.Files)))
	assert.NotContains(t, p.Files["openclaw.json"], "elsewhere")
	assert.Equal(t, "*", gjson.Get(p.Files["openclaw.json"], "tools.deny.0").Str)
	_, live := h.Gateway.Live()
	assert.NotContains(t, p.Files["secrets.json"], gjson.GetBytes(live, "gatewayToken").Str)
	require.Len(t, p.Gateway.Turns(), 2)
	for _, turn := range p.Gateway.Turns() {
		assert.True(t, strings.HasSuffix(turn.Message, "\n\n"+question), turn.Message)
	}
	a.expectNoPreviewLeft()
	assert.Empty(t, h.Gateway.Turns())
	assert.Len(t, h.Launches(), launches)

	h.AnswerPreviews(func(_ string, turn fakegateway.Turn) (string, error) { return turn.Message, nil })
	assert.Equal(t, 1, strings.Count(a.ask(pull, "/clawup ask eng --skill weld How?"), "Wear a mask."), "only the pull request has the skill")

	a.github.Hold()
	asked := pull.Comment(fake.Maintainer, "/clawup ask eng A fair question")
	pull.EditComment(asked.ID, "/clawup ask eng Another question")
	require.NoError(t, a.github.Release())
	assert.Contains(t, a.answerTo(pull, asked), "the comment was edited")

	for command, want := range map[string]string{
		"ask eng":                         "Write `/clawup ask <agent> <question>`",
		"ask egn Hi":                      `did you mean "eng"?`,
		"ask eng --skill wled Hi":         `no skill "wled"`,
		"ask eng Hi\n/clawup ask eng Bye": "more than one command",
		"preview":                         "has no evals",
		"ask eng " + strings.Repeat("long ", 2000): "at most 4000 bytes",
	} {
		assert.Contains(t, strings.ReplaceAll(a.ask(pull, "/clawup "+command), `\`, ""), want)
	}
	assert.Len(t, h.Previews(), 2)

	opened, err := a.config.Controller.Open(t.Context(), fleet.Tree{FS: a.treeOfMain()}, "")
	require.NoError(t, err)
	defer opened.Close()
	runs, err := opened.Runs().List(t.Context(), "acme/fleet#1")
	require.NoError(t, err)
	require.Len(t, runs, 2)
	assert.Equal(t, []any{"eng", run.Finished, pull.Head(), 214}, []any{runs[0].Agent, runs[0].State, runs[0].Head, runs[0].Tokens.Total()})

	a.stop()
	files, _ := filepath.Glob(filepath.Join(a.config.DataDir, "clawup.db*"))
	for _, name := range files {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.NotContains(t, strings.ToLower(string(data)+a.log.String()), "foo_bar")
	}
}

const evals = `evals:
  - {name: "is kind | @all", prompt: One, must: [KIND]}
  - {name: is brief, prompt: Two, must: [{regex: 'br.ef'}], mustNot: [kind]}
  - {name: is there, prompt: Three, must: [be]}
`

func TestPreview_MarksWhatBrokeAndSurvivesARestartAndAnApply(t *testing.T) {
	a := deployed(t, private, "eng")
	h := a.host("eng")
	adding := a.open("evals", file("eng/evals.yaml", evals))
	assert.Contains(t, a.ask(adding, "/clawup preview"), "### 3 evals: 1 failed, 2 passed")
	assert.Len(t, h.Previews()[0].Gateway.Turns(), 3, "equal sides are asked once")

	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	deployments := len(a.repo.Deployments())
	a.check(a.merge(adding), gitops.ApplyCheck)
	assert.Len(t, a.repo.Deployments(), deployments, "evals alone deploy nothing")

	// The App dies in the middle of a preview.
	begun := make(chan struct{}, 6)
	h.AnswerPreviews(func(_ string, turn fakegateway.Turn) (string, error) {
		begun <- struct{}{}
		<-turn.Done
		return "", errors.New("cut short")
	})
	asked := pull.Comment(fake.Maintainer, "/clawup preview")
	a.await(begun)
	assert.DirExists(t, h.Path("/run/clawup-preview"))
	a.stop()
	a.until("the host has cleaned up", func() bool { _, err := os.Stat(h.Path("/run/clawup-preview")); return err != nil })

	// The next one takes it up, and an apply goes in while the model thinks.
	resumed, applied := make(chan struct{}, 6), make(chan struct{})
	h.AnswerPreviews(func(prompt string, _ fakegateway.Turn) (string, error) {
		resumed <- struct{}{}
		<-applied
		return prompt, nil
	})
	a.start().await(resumed)
	assert.Equal(t, "success", a.waitCheck(a.repo.Commit("main", "Add", file("eng/USER.md", "Later.\n")), gitops.ApplyCheck).Conclusion)
	lost := a.github.Inject(fake.Fault{Method: "PATCH", Path: "/check-runs/", Status: 502})
	close(applied)
	a.await(lost.Hit())
	lost.Clear()

	check := a.check(pull.Head(), preview.Check)
	assert.Equal(t, "failure", check.Conclusion)
	assert.Equal(t, "3 evals: 1 broken, 1 mended, 1 passed", check.Title)
	assert.Contains(t, check.Summary, "| ✅ passes | ❌ fails | 🔴 **broken** |")
	assert.Contains(t, check.Summary, "| is brief | ❌ fails | ✅ passes | 🟢 **mended** |")
	assert.Contains(t, check.Summary, "321 tokens")
	assert.NotContains(t, check.Summary, "Later.")
	assert.Contains(t, a.answerTo(pull, asked), check.Summary)
	assert.Len(t, h.Previews(), 3, "an outage of GitHub does not run it again")
	a.expectNoPreviewLeft()
}

func TestPreview_AsksANewAgentOnTheHostThatItJoinsAndRunsAgainByItsButton(t *testing.T) {
	a := deployed(t, private, "eng")
	h := a.host("eng")
	joining := fleetOf("eng", "pm")
	joining["clawup.yaml"], joining["pm/evals.yaml"] = fake.Text(manifest("eng", "pm")+"    host: eng\n"), fake.Text(evals)
	pull := a.open("join", joining)
	answer := a.ask(pull, "/clawup preview pm")
	assert.Regexp(t, "(?s)3 evals: 1 failed, 2 passed.*new on the host `eng`.*count as those of eng.*is brief . not deployed . ❌ fails", answer)
	assert.Len(t, h.Previews()[0].Gateway.Turns(), 3)
	assert.Contains(t, a.ask(pull, "/clawup spend"), "| `eng` | 3")

	first := a.check(pull.Head(), preview.Check)
	a.repo.Grant("reader", fake.Read)
	a.repo.RerequestAs("reader", first.ID)
	assert.Equal(t, first.ID, a.check(pull.Head(), preview.Check).ID)
	for range 2 { // the second finds its result
		a.repo.Rerequest(first.ID)
		again := a.check(pull.Head(), preview.Check)
		assert.Greater(t, again.ID, first.ID)
		assert.Equal(t, first.Summary, again.Summary)
		assert.Len(t, h.Previews(), 2)
	}
	a.expectNoPreviewLeft()

	token := a.repo.PersonalToken("eng-account", fake.Write)
	a.stop()
	a.config.Controller.Fallback = func(string) (string, error) { return token, nil }
	a.start().repo.Commit("main", "Give a token", file("clawup.yaml", manifest("eng")+"    envVars: {ANY_NAME: \"${env:ENG_TOKEN}\"}\n"))
	last := a.check(pull.Head(), preview.Check)
	a.repo.RerequestAs("eng-account", last.ID)
	assert.Equal(t, last.ID, a.check(pull.Head(), preview.Check).ID, "an agent's login starts none")
}

func TestPreview_SaysWhyNot(t *testing.T) {
	a := deployed(t, fake.RepoOptions{}, "eng")
	h := a.host("eng")
	ask := func(branch string, files fake.Files, agent string) string {
		return strings.ReplaceAll(a.ask(a.open(branch, files), "/clawup ask "+agent+" Hi"), `\`, "")
	}
	withModel := func(model string) fake.Files { return file("clawup.yaml", manifest("eng")+"    model: "+model+"\n") }
	assert.Contains(t, ask("key", withModel("gpt-5"), "eng"), "has no key for openai/gpt-5")
	assert.Contains(t, ask("path", withModel("anthropic/claude/../../files"), "eng"), "must be written as provider/model")
	assert.Contains(t, ask("new", fleetOf("eng", "pm"), "pm"), "not deployed yet")
	assert.Contains(t, ask("gone", fleetOf("pm"), "eng"), "the change removes it")
	assert.Contains(t, ask("broken", file("eng/evals.yaml", "evals: 3\n"), "eng"), "eng/evals.yaml:1:8")
	assert.Contains(t, ask("link", fake.Files{"eng/USER.md": fake.Symlink("/etc/clawup/live/secrets.json")}, "eng"), "outside the repo")
	assert.Contains(t, a.ask(a.open("readme", file("README.md", "Hi.\n")), "/clawup preview"), "changes no agent's")
	assert.Empty(t, h.Previews())

	renamed := file("clawup.yaml", manifest()+"  - {name: builder, identity: ./eng, renamedFrom: eng, model: claude-haiku-4-5}\n")
	assert.Regexp(t, "(?s)It is deployed as `eng`.*`anthropic/claude-haiku-4-5`", ask("renamed", renamed, "builder"))

	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	h.AnswerPreviews(func(string, fakegateway.Turn) (string, error) { return "", errors.New("refused by 10.1.2.3") })
	assert.Contains(t, a.ask(pull, "/clawup ask eng Hi"), "No answer: the call to the model failed")
	reboot := sync.OnceValue(h.Reboot)
	h.AnswerPreviews(func(string, fakegateway.Turn) (string, error) { return "Too late.", reboot() })
	assert.Contains(t, a.ask(pull, "/clawup ask eng Hi"), "its host went away")
	require.NoError(t, reboot())
	h.SetFaults(fakehost.Faults{FailStart: func(fakehost.Launch) bool { return true }})
	assert.Contains(t, a.ask(pull, "/clawup ask eng Hi"), "gateway did not start")
	require.NoError(t, os.MkdirAll(h.Path("/proc"), 0o755))
	require.NoError(t, os.WriteFile(h.Path("/proc/meminfo"), []byte("MemAvailable:  512000 kB\n"), 0o644))
	require.NoError(t, os.Mkdir(h.Path("/run/clawup-preview"), 0o755))
	assert.Contains(t, a.ask(pull, "/clawup ask eng Hi"), "500 MB of memory free")
	a.expectNoPreviewLeft() // it may be what took the memory
	require.NoError(t, os.WriteFile(h.Path("/proc/meminfo"), []byte("MemTotal: 4096000 kB\nMemAvailable: 1638400 kB\n"), 0o644))
	a.ask(pull, "/clawup ask eng Hi")
	unit, err := os.ReadFile(h.Path("/run/preview-unit"))
	require.NoError(t, err)
	assert.Contains(t, string(unit), "MemoryMax=1400M")
	h.SetFaults(fakehost.Faults{Unreachable: true})
	assert.Contains(t, a.ask(pull, "/clawup ask eng Hi"), "cannot be reached")
	assert.NotContains(t, a.posted(), "10.1.2.3")
	assert.Contains(t, a.log.String(), "10.1.2.3")
	a.expectNoPreviewLeft()

	h.SetFaults(fakehost.Faults{})
	a.repo.Commit("main", "Clash", file("eng/SOUL.md", "Be loud.\n"))
	assert.Contains(t, a.ask(pull, "/clawup ask eng Hi"), "has a conflict")
}

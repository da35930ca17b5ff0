package onboard_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/onboard"
	"github.com/clawup/clawup/internal/onboard/shell"
)

// desk is an operator who approves everything, with their environment and a store.
type desk struct {
	told                 strings.Builder
	answers, env, stored map[string]string
	limits               []time.Duration
	again                bool
}

func newDesk() *desk { return &desk{stored: map[string]string{"ANTHROPIC_API_KEY": "model-key"}} }

func (d *desk) Tell(text string)                      { d.told.WriteString(text + "\n") }
func (d *desk) Approve(context.Context) (bool, error) { return true, nil }
func (d *desk) Has(name string) bool                  { return d.stored[name] != "" }
func (d *desk) Get(name string) (string, error)       { return d.stored[name], nil }
func (d *desk) Set(name, value string) error          { d.stored[name] = value; return nil }

func (d *desk) Ask(_ context.Context, prompt string) (string, error) {
	d.Tell(prompt)
	return d.answers[prompt[strings.LastIndexByte(prompt, '\n')+1:]], nil
}

func (d *desk) run(t *testing.T, repo fakefleet.Repo) (onboard.Report, error) {
	f := load(t, repo)
	d.limits = nil
	session := onboard.Session{
		Operator: d, Store: d, Again: d.again, Getenv: func(name string) string { return d.env[name] },
		Shell: func(ctx context.Context, script string, env map[string]string, limit time.Duration) (string, string, error) {
			d.limits = append(d.limits, limit)
			return shell.Run(ctx, script, env, limit)
		},
	}
	return session.Run(t.Context(), f, f.AllAgents())
}

func load(t *testing.T, repo fakefleet.Repo) *fleet.Fleet {
	f, problems := fleet.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
	require.NoError(t, problems.Err())
	return f
}

const manifest, eng, plugin = "clawup.yaml", "eng/identity.yaml", "eng/plugins/board.yaml"

var (
	pair  = fakefleet.Small().Append(manifest, "  - identity: ./pm\n").With("pm/identity.yaml", fakefleet.Identity("pm"))
	board = pair.Append(eng, "plugins: [board]\n").With(plugin, `name: board
displayName: Board
installable: false
configPath: plugins.entries
secrets:
  key:
    {envVar: BOARD_KEY, scope: agent, isSecret: true, validator: brd_, instructions: {title: Get a key, steps: [Log in, Copy it]}}
  user: {envVar: BOARD_USER, scope: agent, isSecret: false, autoResolvable: true}
hooks:
  resolve: {user: 'echo "user-of-$BOARD_KEY$ANTHROPIC_API_KEY"'}
`)
)

func TestResolve_AnIdentityBeatsTheFleetAndEachAgentGetsOnlyItsOwn(t *testing.T) {
	repo := pair.Append(eng, "deps: [gh]\nhooks: {resolve: {REGION: echo own}}\n").Append(manifest, `hooks:
  resolve: {REGION: echo shared, ENG_GITHUB_TOKEN: echo token, GONE_GITHUB_TOKEN: echo old, HCLOUD_TOKEN: echo cloud, ANTHROPIC_API_KEY: echo new}
`)
	d := newDesk()
	report, err := d.run(t, repo)
	require.NoError(t, err)
	assert.Empty(t, report.Missing)
	delivered := map[string]string{}
	for _, a := range load(t, repo).AllAgents() {
		for _, s := range a.Secrets {
			delivered[a.Role+" "+s.Variable] = d.stored[s.Name]
		}
	}
	assert.Equal(t, map[string]string{
		"eng REGION": "own", "eng GITHUB_TOKEN": "token", "eng ANTHROPIC_API_KEY": "model-key",
		"pm REGION": "shared", "pm ANTHROPIC_API_KEY": "model-key",
	}, delivered)
	assert.Len(t, d.limits, 3, "no other hook ran")

	d.again = true
	_, err = d.run(t, repo)
	require.NoError(t, err)
	assert.Equal(t, "new", d.stored["ANTHROPIC_API_KEY"])
}

func TestResolve_APluginsHookGetsThePluginsSecretsOnceTheyAreAskedFor(t *testing.T) {
	d := newDesk()
	d.answers = map[string]string{"Value for ENG_BOARD_KEY": "typed"}
	_, err := d.run(t, board)
	require.NoError(t, err)
	assert.Equal(t, "user-of-typed", d.stored["ENG_BOARD_USER"])
	assert.Contains(t, d.told.String(), "Get a key\n  1. Log in\n  2. Copy it\nValue for ENG_BOARD_KEY\nwarning: BOARD_KEY usually starts with \"brd_\"")
	assert.NotContains(t, d.told.String(), "typed")
}

func TestResolve_OnlyAPluginsFailureAborts(t *testing.T) {
	d := newDesk()
	report, err := d.run(t, pair.Append(eng, "hooks: {resolve: {A: 'echo half; exit 1', B: 'true', C: echo c}}\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"ENG_C"}, report.Stored)
	assert.Contains(t, d.told.String(), "failed: it printed no value")

	d.stored["ENG_BOARD_KEY"] = "brd_1"
	_, err = d.run(t, board.Replace(plugin, `'echo "user`, `'exit 4; echo "user`))
	require.EqualError(t, err, "running the resolve hook for ENG_BOARD_USER, from the plugin board of the identity eng: exit status 4")
}

func TestOnboard_RunsInOrderAndAPluginsHookOnce(t *testing.T) {
	hook := func(script string) string {
		return "onboard: {description: d, runOnce: true, script: '" + script + "'}"
	}
	repo := board.Append(manifest, "hooks: {"+hook("echo ran fleet")+"}\n").
		Append(eng, "hooks: {"+hook("echo ran eng")+"}\n").Append("pm/identity.yaml", "hooks: {"+hook("echo ran pm")+"}\n").
		Append(plugin, "  "+hook(`echo ran board; echo export BOARD_KEY=\"brd_made\"; echo ANTHROPIC_API_KEY=other`)+"\n")
	d := newDesk()
	_, err := d.run(t, repo)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)\nran fleet\n.*\nran eng\n.*\nran board\n.*\nran pm\n`, d.told.String())
	assert.Equal(t, map[string]string{"ENG_BOARD_KEY": "brd_made", "ENG_BOARD_USER": "user-of-brd_made", "ANTHROPIC_API_KEY": "model-key"}, d.stored)
	assert.Equal(t, []time.Duration{2 * time.Minute, 2 * time.Minute, 2 * time.Minute, 2 * time.Minute, 30 * time.Second}, d.limits)

	_, err = d.run(t, repo)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(d.told.String(), "\nran board\n"))
}

func TestOnboard_AFailureAbortsAndKeepsOnlyNewValues(t *testing.T) {
	d := newDesk()
	_, err := d.run(t, pair.Append(eng, `requiredSecrets: [botToken]
hooks: {onboard: {description: d, script: 'echo BOT_TOKEN=made; echo ANTHROPIC_API_KEY=null; exit 1'}}
`))
	require.ErrorContains(t, err, "exit status 1")
	assert.Equal(t, map[string]string{"ENG_BOT_TOKEN": "made", "ANTHROPIC_API_KEY": "model-key"}, d.stored)
}

func TestOnboard_NoInputReadsACredentialOfTheControllers(t *testing.T) {
	for _, name := range []string{"CLAWUP_KEY", "HCLOUD_TOKEN", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "TAILSCALE_API_KEY"} {
		d := newDesk()
		d.env = map[string]string{name: "the controller's"}
		_, err := d.run(t, pair.Append(eng, "hooks: {onboard: {description: d, script: env, inputs: {a: {envVar: "+name+", prompt: p}}}}\n"))
		require.ErrorContains(t, err, "needs "+name)
		assert.Empty(t, d.limits)
	}
}

package main_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/fake/chat"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/leak"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
	"github.com/clawup/clawup/internal/secret"
)

// unpacked is all that a backup holds.
func unpacked(t *testing.T, sealed string, key *secret.Key) string {
	r, err := backup.Open(strings.NewReader(sealed), int64(len(sealed)), key)
	require.NoError(t, err)
	var archive bytes.Buffer
	_, err = r.Archive(r.Hosts[0])(t.Context(), &archive)
	require.NoError(t, err)
	files, err := gzip.NewReader(&archive)
	require.NoError(t, err)
	text, err := io.ReadAll(files)
	require.NoError(t, err)
	return fmt.Sprint(r.Index, string(text))
}

func TestNoCommandNorThePollerShowsASecretThoughHostsAndServicesRepeatThem(t *testing.T) {
	t.Parallel()
	binary, cloud, home, plant := build(t), fakehost.Start(t), t.TempDir(), leak.NewPlant(t)
	trello, telegram := faketrello.Start("To Do", "Done"), chat.Start()
	t.Cleanup(trello.Close)
	t.Cleanup(telegram.Close)
	hetzner := leak.NewFront(t, cloud.URL, `{"error": {"code": "forbidden", "message": %q}}`)
	board, alerts := leak.NewFront(t, trello.URL, "%q"), leak.NewFront(t, telegram.URL, `{"ok": false, "description": %q}`)
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	const modelKey = "the model's key/4711"
	env := append(cloud.Environ(), "HOME="+home, "AWS_EC2_METADATA_DISABLED=true", "HCLOUD_ENDPOINT="+hetzner.URL,
		"TRELLO_API_URL="+board.URL, "CLAWUP_TELEGRAM_API_URL="+alerts.URL, "GITHUB_API_URL=http://127.0.0.1:1")
	values := map[string]string{
		key.Reveal(): "CLAWUP_KEY", cloud.Token: "HCLOUD_TOKEN", modelKey: "ANTHROPIC_API_KEY", chat.TelegramToken: "CLAWUP_TELEGRAM_TOKEN",
		faketrello.Key: "TRELLO_API_KEY", trello.AddMember("ada", "admin"): "TRELLO_TOKEN",
	}
	for value, name := range values {
		env = append(env, name+"="+value)
	}
	dir := filepath.Join(home, "fleet")
	files := fakefleet.Small().With("secrets.yaml", string(secret.NewFile(key).Marshal())).With("eng/"+plant.Name, plant.Text).
		With("eng/HEARTBEAT.md", "- [ ] "+plant.Text+"\n").With("eng/evals.yaml", fmt.Sprintf("evals: [{name: %q, prompt: Hi, must: [no]}]\n", leak.Markup)).
		Append("clawup.yaml", fmt.Sprintf("notify: {telegram: %q}\ntasks: {system: trello, board: %s, errors: 1, poll: 1s}\n", chat.TelegramChat, faketrello.Board))
	require.NoError(t, os.CopyFS(dir, files.FS()))
	_, err = commit(dir)
	require.NoError(t, err)

	places := map[string]string{}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Dir, cmd.Env = dir, env
		return cmd
	}
	run := func(when string, lines ...string) (all string) {
		for _, line := range lines {
			out, _ := command(strings.Fields(line)...).CombinedOutput() // most are meant to fail
			require.NotRegexp(t, "unknown (command|flag)|--help", string(out), line)
			t.Logf("%s: clawup %s\n%.600s", when, line, out)
			places[when+": "+line], all = string(out), all+string(out)
		}
		return all
	}
	require.Contains(t, run("at first", "apply"), "created")
	host := cloud.Host("team-agent-eng-fsn1")
	_, live := host.Gateway.Live()
	gatewayToken := gjson.GetBytes(live, "gatewayToken").Str
	require.NotEmpty(t, gatewayToken)
	values[gatewayToken] = "the gateway's token"
	run("at first", "render --out ../rendered", "backup ../backup.age")
	places["a backup"] = unpacked(t, contentOf(filepath.Join(home, "backup.age"))(), key)
	require.Contains(t, places["a backup"], plant.Text)

	// The agent, its model and its gateway print what the host has.
	loud := leak.Printed(modelKey, gatewayToken) + plant.Text
	host.SetFaults(fakehost.Faults{Journal: loud, RejectConfig: func([]byte) error { return errors.New(loud) }})
	host.AnswerPreviews(func(string, fakegateway.Turn) (string, error) { return loud, nil })
	host.Gateway.Answer(func(fakegateway.Turn) (string, error) { return loud, nil })
	require.NoError(t, host.WriteFile("agent-eng", "SOUL.md", loud))
	for _, line := range []string{"trigger agent-eng", "ask agent-eng Hi", "logs agent-eng --gateway", "logs agent-eng"} {
		assert.Contains(t, run("loud", line), secret.Mask, line)
	}
	run("loud", "eval", "drift", "adopt agent-eng")
	host.Gateway.Answer(func(fakegateway.Turn) (string, error) { return "", errors.New(loud) })
	trello.Open("To Do", "ada", plant.Text, "agent:agent-eng")

	// The poller meets that failure, and then a board and a chat that repeat their credentials.
	log, err := os.Create(filepath.Join(home, "poller's output"))
	require.NoError(t, err)
	defer log.Close()
	poller := command("start", "--foreground")
	poller.Stdout, poller.Stderr = log, log
	alerts.Quoting.Store(true)
	require.NoError(t, poller.Start())
	await := func(want string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, contentOf(log.Name())(), want) }, time.Minute, 50*time.Millisecond)
	}
	await("alerting on Telegram: refused")
	board.Quoting.Store(true)
	await("Trello answered 403")
	assert.Contains(t, run("refused", "status --format json"), secret.Mask)
	require.NoError(t, poller.Process.Signal(os.Interrupt))
	require.NoError(t, poller.Wait())
	run("refused", "status", "trigger agent-eng", "notify @owner", "resume", "doctor")
	changed := files.Replace("clawup.yaml", "./eng\n", "./eng\n    model: anthropic/claude-sonnet-4-5\n")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "clawup.yaml"), []byte(changed["clawup.yaml"]), 0o644))
	assert.Contains(t, run("rejected", "apply", "apply --format json"), secret.Mask)

	hetzner.Quoting.Store(true)
	for _, line := range []string{
		"plan", "apply", "status", "drift", "spend", "doctor", "purge", "logs agent-eng", "ssh agent-eng true", "ask agent-eng Hi", "adopt agent-eng",
		"backup ../second.age", "restore ../backup.age --yes", "destroy --confirm team",
	} {
		before := hetzner.Quoted.Load()
		run("no cloud", line)
		assert.Greater(t, hetzner.Quoted.Load(), before, line)
	}

	require.NoError(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[path] = contentOf(path)()
		}
		return err
	}))
	places["user data or labels"], places["a card"], places["an alert"] = hetzner.Sent(), board.Sent(), fmt.Sprint(alerts.Bodies())
	assert.Empty(t, leak.Find(values, places))
}

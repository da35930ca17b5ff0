package main_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/fake/chat"
	standin "github.com/clawup/clawup/internal/fake/computer"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/release"
)

// The stand-in's agents fail at a ticket about a storm, once.
func init() {
	var failed atomic.Bool
	standin.ServeIfAsked(func(s *fakegateway.Server) {
		s.Spend("quiet", time.Now(), 1000, 0)
		s.Answer(func(turn fakegateway.Turn) (string, error) {
			if strings.Contains(turn.Message, "storm") && !failed.Swap(true) {
				return "", errors.New("the model is out")
			} else if strings.Contains(turn.Message, "Sharpen the pencil") {
				return release.HeartbeatOK, nil
			} else if strings.Contains(turn.Message, "Check the ink") {
				return "The ink is low.", nil
			}
			return fakegateway.Result(map[string]string{"comment": "Drip, drop.", "state": "Done"}), nil
		})
	})
}

// desk is a squad in a folder, on the stand-in gateway.
type desk struct {
	t                   *testing.T
	dir, root, manifest string
	port                int
	env                 []string
	chat                *chat.Server
}

func newDesk(t *testing.T) *desk {
	home, stack := t.TempDir(), fmt.Sprint("desk-", os.Getpid())
	d := &desk{t: t, dir: filepath.Join(home, "my squad"), port: release.LocalPort(stack, "squad"), chat: chat.Start()}
	t.Cleanup(d.chat.Close)
	d.root = filepath.Join(home, ".local/share/clawup/local", stack, "squad")
	d.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "AWS_EC2_METADATA_DISABLED=true", "TZ=UTC", "CLAWUP_TELEGRAM_API_URL=" + d.chat.URL}
	mirror, sum := standin.Mirror(t, d.port)
	d.manifest = fmt.Sprintf(`stackName: %s
provider: local
ownerName: Owner
openclawVersion: 2026.9.99
mirror: {node: %[2]s, nodeSha256: %[3]s, npm: %[2]s}
notify: {telegram: %[4]q}
tasks: {system: file, errors: 1}
agents:
  - {name: writer, identity: ./writer, host: squad, schedule: "0 9 * * *"}
  - {name: quiet, identity: ./writer, host: squad, schedule: "off"}
`, stack, mirror, sum, chat.TelegramChat)
	d.write("clawup.yaml", d.manifest)
	d.write("writer/identity.yaml", "name: writer\ndisplayName: Writer\nrole: writer\nemoji: pencil\ndescription: Writes\nvolumeSize: 10\nskills: []\ntemplateVars: []\n")
	d.write("writer/SOUL.md", "Be brief.\n")
	d.write("writer/HEARTBEAT.md", "- [ ] Sharpen the pencil\n")
	t.Cleanup(func() {
		_, _ = d.try("stop", "--all") // the test has tried it, unless it failed first
		standin.Kill(t, d.root)
	})
	return d
}

func (d *desk) write(name, text string) {
	path := filepath.Join(d.dir, name)
	require.NoError(d.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(d.t, os.WriteFile(path, []byte(text), 0o644))
}

func (d *desk) command(args ...string) *exec.Cmd {
	program := build(d.t)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // it also runs once the test's has ended
	d.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = d.dir, d.env
	return cmd
}

func (d *desk) try(args ...string) (string, error) {
	out, err := d.command(args...).CombinedOutput()
	d.t.Logf("clawup %s\n%s", strings.Join(args, " "), out)
	return string(out), err
}

func (d *desk) run(args ...string) string {
	d.t.Helper()
	out, err := d.try(args...)
	require.NoError(d.t, err)
	return out
}

func (d *desk) refuse(args ...string) string {
	d.t.Helper()
	out, err := d.try(args...)
	require.Error(d.t, err)
	return out
}

func (d *desk) git(args ...string) {
	d.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Owner", "-c", "user.email=owner@example.com"}, args...)...)
	cmd.Dir, cmd.Env = d.dir, d.env
	out, err := cmd.CombinedOutput()
	require.NoError(d.t, err, string(out))
}

func (d *desk) poller() daemon.State {
	var status struct{ Poller daemon.State }
	require.NoError(d.t, json.Unmarshal([]byte(d.run("status", "--format", "json")), &status))
	return status.Poller
}

func (d *desk) turns() string {
	response, err := http.Get(fmt.Sprint("http://127.0.0.1:", d.port, "/turns"))
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body) // a part lacks what is looked for
	return string(data)
}

func (d *desk) await(want string, read func() string) {
	d.t.Helper()
	require.EventuallyWithT(d.t, func(t *assert.CollectT) { assert.Contains(t, read(), want) }, time.Minute, 50*time.Millisecond)
}

// ticket gives the agent quiet one, and returns what reads it.
func (d *desk) ticket(name string) func() string {
	d.write("tasks/"+name+".md", "---\ntitle: Write about a "+name+"\nassignee: quiet\n---\n")
	return contentOf(filepath.Join(d.dir, "tasks", name+".md"))
}

func contentOf(path string) func() string {
	return func() string {
		data, _ := os.ReadFile(path) // it may not be there yet
		return string(data)
	}
}

func TestStart_RunsASquadFromAFolder(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const modelKey = "sk-ant-planted-model-key"
	soul := contentOf(filepath.Join(d.root, "var/lib/clawup/home", release.WorkspaceDir("writer"), "SOUL.md"))

	assert.Contains(t, d.refuse("start"), "\n  ANTHROPIC_API_KEY\n  CLAWUP_TELEGRAM_TOKEN\n")
	assert.Contains(t, d.refuse("trigger", "writer"), "not deployed")
	assert.Contains(t, d.refuse("trigger", "quiet"), "not deployed")
	d.env = append(d.env, "ANTHROPIC_API_KEY="+modelKey, "BANK_PASSWORD=planted")
	store := d.command("secrets", "set", "CLAWUP_TELEGRAM_TOKEN")
	store.Stdin = strings.NewReader(chat.TelegramToken)
	require.NoError(t, store.Run())
	assert.Regexp(t, `quiet, writer: created\n.*my squad/tasks/first.md:\n  ---\n  title: .*\n  assignee: quiet\n`, d.run("start"))
	first := d.poller()
	require.True(t, first.Running)
	log := contentOf(first.Log)
	environment := contentOf(fmt.Sprint("/proc/", first.Process, "/environ"))()
	assert.Contains(t, environment, modelKey)
	assert.NotContains(t, environment, "BANK_PASSWORD")
	assert.Regexp(t, `quiet +healthy +empty +closed +-\nwriter +healthy +empty +closed +\w{3} \d+ 09:00\n`, d.run("status"))

	follow := d.command("logs", "writer", "-f")
	followed, err := follow.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follow.Start())
	assert.Regexp(t, `heartbeat +ok +107 tokens`, d.run("trigger", "Writer"))
	line, err := bufio.NewReader(followed).ReadString('\n')
	require.NoError(t, err)
	assert.Regexp(t, `heartbeat +ok +107 tokens`, line)
	require.NoError(t, follow.Process.Signal(os.Interrupt))
	require.NoError(t, follow.Wait())
	assert.Contains(t, d.turns(), "Sharpen the pencil")
	assert.Contains(t, d.run("trigger", "quiet"), "has no heartbeat checklist")
	assert.Contains(t, d.run("logs", "quiet", "--gateway"), "the stand-in starts")

	assert.Contains(t, d.refuse("notify", "@quiet @writter never sent"), `did you mean "writer"`)
	assert.Equal(t, "Woke writer.\n", d.run("notify", "@Writer: draft ready, says me@quiet.example"))
	assert.Equal(t, "Woke quiet, writer.\nTold the owner.\n", d.run("notify", "@all @owner lunch"))
	d.await("agent:quiet:main", d.turns)
	assert.Regexp(t, `agent:writer:main .*draft ready`, d.turns())
	assert.NotContains(t, d.turns(), "never sent")
	assert.Equal(t, []string{"@all @owner lunch"}, d.chat.Messages(chat.TelegramChat))

	d.write("writer/HEARTBEAT.md", "- [ ] Check the ink\n")
	d.write("writer/SOUL.md", "Be kind.\n")
	d.await("Be kind.", soul)
	d.await("msg=updated", log)

	// What a heartbeat finds reaches the owner, though the agent has no chat.
	told := func() string { return strings.Join(d.chat.Messages(chat.TelegramChat), "\n") }
	d.run("trigger", "writer")
	d.await("writer, at a heartbeat: The ink is low.", told)

	// A broken edit leaves the last good fleet at work.
	d.write("clawup.yaml", d.manifest+"network: tailskale\n")
	d.await("tailskale", log)
	assert.Regexp(t, `(?s)keeps to the last good fleet.*clawup.yaml:11`, d.refuse("status"))
	d.await("Drip, drop.", d.ticket("haiku"))

	// So does one that needs a person's yes.
	ran := filepath.Join(d.dir, "ran")
	d.write("clawup.yaml", d.manifest+fmt.Sprintf("hooks: {postProvision: \"touch '%s'\"}\n", ran))
	d.await("was not approved", log)
	assert.Regexp(t, `The last edit is not live.*\n.*hook of \w+ was not approved`, d.run("status"))
	assert.NoFileExists(t, ran)
	d.write("clawup.yaml", d.manifest)
	d.await("files works again", log)

	storm := d.ticket("storm")
	d.await("clawup resume", told)
	assert.Regexp(t, `quiet +healthy +1 waiting +open`, d.run("status"))
	assert.Equal(t, "Resumed quiet.\n", d.run("resume", "quiet"))
	d.await("Drip, drop.", storm)
	// The comment is only its first deed, and a kill would leave the others for the pass below.
	d.await("quiet healthy empty", func() string { return strings.Join(strings.Fields(d.run("status")), " ") })

	standin.Kill(t, d.root)
	d.await("starting the gateway", log)
	assert.Contains(t, d.run("start"), "2 agents unchanged")
	assert.NotEqual(t, first.Process, d.poller().Process)

	// Neither the files nor the tickets of another branch are taken in.
	d.git("init", "--initial-branch=main")
	d.git("add", ".")
	d.git("commit", "--message=One")
	d.git("switch", "--create", "old")
	d.write("tasks/past.md", "---\ntitle: Long done\nlabels: [\"agent:quiet\"]\nstate: Done\n---\n")
	d.git("add", ".")
	d.git("commit", "--message=Two")
	d.git("switch", "main")
	d.run("start")
	d.git("switch", "old")
	d.write("writer/SOUL.md", "Be rude.\n")
	for _, doing := range []string{"files", "tickets"} {
		d.await(doing+` failed" error="the fleet runs from main, and old is checked out`, log)
	}
	assert.Equal(t, "Be kind.\n", soul())
	d.git("switch", "--force", "--create", "new", "main")
	d.write("writer/SOUL.md", "Be new.\n")
	d.await("Be new.", soul)
	d.write(".git/MERGE_HEAD", "")
	d.write("writer/SOUL.md", "<<<<<<< ours\n")
	d.await(`files failed" error="a merge`, log)
	assert.Equal(t, "Be new.\n", soul())
	d.git("reset", "--hard")
	d.await("Be kind.", soul)

	d.write("clawup.yaml", "{")
	d.run("stop")
	assert.Eventually(t, func() bool { return len(standin.Processes(d.root)) == 0 }, time.Minute, 10*time.Millisecond)
	d.write("clawup.yaml", d.manifest)
	assert.Regexp(t, `(?s)writer +down.*No poller runs`, d.run("status"))
	assert.Contains(t, d.run("logs", "writer", "--gateway"), "the stand-in starts")

	// With no poller, trigger works the tickets itself.
	d.run("apply")
	sonnet := d.ticket("sonnet")
	assert.Contains(t, d.run("trigger", "quiet"), "found 1 item")
	assert.Contains(t, sonnet(), "Drip, drop.")

	// A poller holds the agents to their budgets.
	d.write("clawup.yaml", d.manifest+shop.Midday()+"budget: {dailyTokens: 1k}\n")
	foreground := d.command("start", "--foreground")
	require.NoError(t, foreground.Start())
	require.Eventually(t, func() bool { return strings.Count(log(), "the poller has started") == 4 }, time.Minute, 50*time.Millisecond)
	assert.Regexp(t, `run +finished +107 tokens +haiku: Write about a haiku`, d.run("logs", "quiet"))
	assert.Regexp(t, `(?s)run +failed [^\n]* storm: .*run +finished [^\n]* storm: `, d.run("logs", "quiet"))
	d.await("of its daily budget of 1k tokens, and is paused", told)
	assert.Equal(t, "Resumed quiet.\n", d.run("resume"))
	require.NoError(t, foreground.Process.Signal(os.Interrupt))
	require.NoError(t, foreground.Wait())
	assert.Contains(t, d.run("stop"), "was running")

	// A board that cannot be read is told at once, and a fleet whose folder is gone can still be stopped.
	d.write("clawup.yaml", strings.Replace(d.manifest, "system: file", "system: github", 1))
	d.env = append(d.env, "GH_TOKEN=unused", "GITHUB_API_URL=http://127.0.0.1:1")
	assert.Contains(t, d.refuse("start"), "get no ticket yet")
	require.NoError(t, os.RemoveAll(d.dir))
	d.dir = t.TempDir()
	assert.Contains(t, d.refuse("stop"), "stop --all")
	assert.Contains(t, d.run("stop", "--all"), "runs on this computer now")
	assert.Contains(t, log()[strings.LastIndex(log(), "the poller has"):], "has stopped")
	assert.Eventually(t, func() bool { return len(standin.Processes(d.root)) == 0 }, time.Minute, 10*time.Millisecond)

	assert.Equal(t, 1, strings.Count(told(), "at a heartbeat"))
	for _, secret := range []string{modelKey, chat.TelegramToken} {
		assert.NotContains(t, log(), secret)
	}
}

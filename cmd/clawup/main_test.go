package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
)

// build returns the program. It takes the test's own settings, so that nothing is compiled twice.
// Linking takes seconds, so all tests share one binary. It stays, and the go command links it again only if it is stale.
var built = sync.OnceValues(func() ([]byte, error) {
	args := []string{"build", "-ldflags", "-s -w", "-o", testBinary}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-gcflags" {
				args = append(args, setting.Key, setting.Value)
			}
		}
	}
	return exec.Command("go", append(args, ".")...).CombinedOutput()
})

var testBinary, _ = filepath.Abs("../../bin/test/clawup")

func build(t testing.TB) string {
	t.Helper()
	out, err := built()
	require.NoError(t, err, string(out))
	return testBinary
}

// commit commits all of dir, which becomes a repo if it is none.
func commit(dir string) (*git.Repository, error) {
	repo, err := git.PlainOpen(dir)
	if err != nil {
		if repo, err = git.PlainInit(dir, false); err != nil {
			return nil, err
		}
	}
	tree, err := repo.Worktree()
	if err == nil {
		err = tree.AddWithOptions(&git.AddOptions{All: true})
	}
	if err == nil {
		_, err = tree.Commit("Change", &git.CommitOptions{Author: &object.Signature{Name: "test", When: time.Now()}})
	}
	return repo, err
}

// standIns are the outside world of one script.
type standIns struct {
	cloud  *fakehost.Cloud
	github *fakegithub.Server
}

func world(ts *testscript.TestScript) *standIns { return ts.Value(standIns{}).(*standIns) }

func setenv(ts *testscript.TestScript, variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}

// TestScripts runs each script in a folder that holds a small fleet, with a GitHub and a Hetzner stand-in.
func TestScripts(t *testing.T) {
	t.Parallel()
	bin := filepath.Dir(build(t))
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			github, err := fakegithub.Start()
			if err != nil {
				return err
			}
			env.Defer(github.Close)
			env.Values[standIns{}] = &standIns{github: github}
			env.Cd = filepath.Join(env.WorkDir, "repo")
			// No git on the path, and no credentials.
			env.Vars = append(env.Vars, "PATH="+bin, "HOME="+env.WorkDir, "AWS_EC2_METADATA_DISABLED=true", "GITHUB_SERVER_URL="+github.URL, "GITHUB_API_URL="+github.URL)
			return os.CopyFS(env.Cd, fakefleet.Small().FS())
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"browse": browse,
			"commit": func(ts *testscript.TestScript, _ bool, _ []string) {
				_, err := commit(ts.MkAbs("."))
				ts.Check(err)
			},
			// append FILE LINE...
			"append": func(ts *testscript.TestScript, _ bool, args []string) {
				old, _ := os.ReadFile(ts.MkAbs(args[0]))
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), append(old, os.Expand(strings.Join(args[1:], "\n"), ts.Getenv)+"\n"...), 0o644))
			},
			"cloud": func(ts *testscript.TestScript, _ bool, _ []string) {
				cloud, err := fakehost.New(ts.MkAbs("../cloud"))
				ts.Check(err)
				ts.Defer(func() { ts.Check(cloud.Close()) })
				world(ts).cloud = cloud
				setenv(ts, cloud.Environ())
			},
			// aws adds an account to the cloud.
			"aws": func(ts *testscript.TestScript, _ bool, _ []string) {
				account := world(ts).cloud.NewEC2()
				ts.Defer(account.Close)
				setenv(ts, account.Environ())
			},
			// own NAME starts a machine that admits the key just printed, and sets $NAME to its entry.
			"own": func(ts *testscript.TestScript, _ bool, args []string) {
				m, err := world(ts).cloud.Own(args[0], "admin", strings.TrimSpace(ts.ReadFile("stdout")))
				ts.Check(err)
				ts.Setenv(args[0], fmt.Sprintf("{address: %q, hostKey: %q, user: admin}", m.Address, m.HostKey))
			},
			// serving NAME says whether that machine's gateway runs.
			"serving": func(ts *testscript.TestScript, not bool, args []string) {
				if world(ts).cloud.Host(args[0]).Gateway.Running() == not {
					ts.Fatalf("the gateway on %s: running is %t", args[0], not)
				}
			},
			// unplug NAME
			"unplug": func(ts *testscript.TestScript, not bool, args []string) {
				world(ts).cloud.Host(args[0]).SetFaults(fakehost.Faults{Unreachable: !not})
			},
			// keep NAME sets $NAME to what was just printed.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
			// json fails unless what was just printed is one JSON value.
			"json": func(ts *testscript.TestScript, _ bool, _ []string) {
				if !json.Valid([]byte(ts.ReadFile("stdout"))) {
					ts.Fatalf("standard output is not JSON")
				}
			},
			// soldout TYPE
			"soldout": func(ts *testscript.TestScript, _ bool, args []string) {
				for _, region := range []string{"fsn1", "nbg1"} {
					world(ts).cloud.API.SetStock(region, args[0], false)
				}
			},
			// bought says whether the cloud has seen a write.
			"bought": func(ts *testscript.TestScript, not bool, _ []string) {
				if writes := world(ts).cloud.API.Writes(); (len(writes) == 0) != not {
					ts.Fatalf("writes to the cloud: %v", writes)
				}
			},
			// workspace HOST AGENT [REGION] sets $WORKSPACE.
			"workspace": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv("WORKSPACE", world(ts).cloud.Host(args[0]+"-"+append(args, "fsn1")[2]).WorkspacePath(args[1], ""))
			},
			// picky HOST makes its OpenClaw reject every config.
			"picky": func(ts *testscript.TestScript, _ bool, args []string) {
				world(ts).cloud.Host(args[0] + "-fsn1").SetFaults(fakehost.Faults{RejectConfig: func([]byte) error { return os.ErrInvalid }})
			},
			// publish puts the folder on GitHub as its origin, tagged v1, and sets $REPO_URL, $READ_TOKEN and $WRITE_TOKEN.
			"publish": func(ts *testscript.TestScript, _ bool, _ []string) {
				files, err := fakegithub.FilesOf(os.DirFS(ts.MkAbs(".")))
				ts.Check(err)
				remote := world(ts).github.NewRepo("acme/fleet", fakegithub.RepoOptions{Private: true})
				remote.Tag("v1", remote.Commit("main", "First", files))
				remote.Commit("main", "Second", fakegithub.Files{"eng/SOUL.md": fakegithub.Text("The second soul.\n")})
				ts.Setenv("REPO_URL", remote.CloneURL)
				ts.Setenv("READ_TOKEN", remote.PersonalToken("reader", fakegithub.Read))
				ts.Setenv("WRITE_TOKEN", remote.PersonalToken("writer", fakegithub.Write))
				repo, err := commit(ts.MkAbs("."))
				ts.Check(err)
				_, err = repo.CreateRemote(&config.RemoteConfig{Name: "origin", URLs: []string{remote.CloneURL}})
				ts.Check(err)
			},
		},
	})
}

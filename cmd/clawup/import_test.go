package main_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	fakeoriginal "github.com/clawup/clawup/internal/fake/original"
)

// TestImport runs each script in an empty folder, with a Hetzner stand-in and an SSH key in ~/.ssh.
func TestImport(t *testing.T) {
	t.Parallel()
	bin := filepath.Dir(build(t))
	_, private, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(private)
	block, _ := ssh.MarshalPrivateKey(private, "")
	writes := func(ts *testscript.TestScript) *int { return ts.Value("writes").(*int) }
	testscript.Run(t, testscript.Params{
		Dir: "testdata/import",
		Setup: func(env *testscript.Env) error {
			cloud, err := fakehost.New(filepath.Join(env.WorkDir, "cloud"))
			if err != nil {
				return err
			}
			env.Defer(func() { cloud.Close() })
			env.Values[standIns{}], env.Values["writes"] = &standIns{cloud: cloud}, new(0)
			env.Cd = filepath.Join(env.WorkDir, "repo")
			env.Vars = append(env.Vars, "PATH="+bin, "HOME="+env.WorkDir, "NO_PROXY=127.0.0.1", "AWS_EC2_METADATA_DISABLED=true", "ALL_PROXY="+cloud.Proxy)
			for _, dir := range []string{env.Cd, env.WorkDir + "/.ssh"} {
				if err := os.MkdirAll(dir, 0o700); err != nil {
					return err
				}
			}
			return os.WriteFile(env.WorkDir+"/.ssh/id_ed25519", pem.EncodeToMemory(block), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// old AGENT USER sets the cloud's credentials and starts an old server that it lists.
			// It sets $OLD, $OLD_ROOT, $OLD_WORKSPACE and $OLD_KEY, and writes a known_hosts for it to $WORK/known.
			"old": func(ts *testscript.TestScript, _ bool, args []string) {
				cloud := world(ts).cloud
				old, err := fakeoriginal.Start(ts.MkAbs("../old-"+args[0]), args[1], signer.PublicKey())
				ts.Check(err)
				ts.Defer(old.Close)
				ts.Check(fakeoriginal.List(context.Background(), cloud.URL, cloud.Token, "team", args[0]))
				ts.Check(os.WriteFile(ts.MkAbs("../known"), []byte(knownhosts.Line([]string{old.Address}, old.HostKey)+"\n"), 0o644))
				*writes(ts) = len(cloud.API.Writes())
				for name, value := range map[string]string{
					"OLD": old.Address, "OLD_ROOT": old.Root, "OLD_WORKSPACE": old.Workspace(), "OLD_KEY": ssh.FingerprintSHA256(old.HostKey),
					"HCLOUD_TOKEN": cloud.Token, "HCLOUD_ENDPOINT": cloud.URL,
				} {
					ts.Setenv(name, value)
				}
			},
			// bought says whether the cloud has seen a write since the last time that this asked.
			"bought": func(ts *testscript.TestScript, not bool, _ []string) {
				all := world(ts).cloud.API.Writes()
				if fresh := all[*writes(ts):]; (len(fresh) == 0) != not {
					ts.Fatalf("writes to the cloud: %v", fresh)
				}
				*writes(ts) = len(all)
			},
			// servers prints the names of the cloud's.
			"servers": func(ts *testscript.TestScript, _ bool, _ []string) {
				for _, server := range world(ts).cloud.API.Servers() {
					_, _ = ts.Stdout().Write([]byte(server.Name + "\n"))
				}
			},
			// host AGENT FAULT gives its new host a fault, or none, and sets $WORKSPACE.
			"host": func(ts *testscript.TestScript, _ bool, args []string) {
				h := world(ts).cloud.Host("team-" + args[0] + "-fsn1")
				h.SetFaults(fakehost.Faults{FailInstall: args[1] == "install", FailStart: func(fakehost.Launch) bool { return args[1] == "start" }})
				ts.Setenv("WORKSPACE", h.WorkspacePath(args[0], ""))
			},
			// leaked says whether a file of a new host or volume has the old server's secret.
			"leaked": func(ts *testscript.TestScript, not bool, _ []string) {
				found := false
				ts.Check(filepath.WalkDir(ts.MkAbs("../cloud"), func(path string, d fs.DirEntry, err error) error {
					found = found || err == nil && d.Type().IsRegular() && strings.Contains(ts.ReadFile(path), fakeoriginal.Secret)
					return err
				}))
				if found == not {
					ts.Fatalf("the secret is on a new host: %v", found)
				}
			},
		},
	})
}

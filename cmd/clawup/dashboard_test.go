package main_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// browse PATH TEXT... runs `clawup dashboard`, follows its link, and waits until each page below the fleet's holds its text.
func browse(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command(filepath.Join(ts.Getenv("PATH"), "clawup"), "dashboard")
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), ts.Stderr()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HCLOUD_TOKEN", "HCLOUD_ENDPOINT", "ALL_PROXY", "AWS_EC2_METADATA_DISABLED"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	out, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	defer func() {
		ts.Check(cmd.Process.Signal(os.Interrupt))
		ts.Check(cmd.Wait())
	}()
	link, err := bufio.NewReader(out).ReadString('\n')
	ts.Check(err)
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar}
	resp, err := client.PostForm(strings.TrimSpace(link), url.Values{"link": {link}})
	ts.Check(err)
	resp.Body.Close()
	home := resp.Request.URL.String()
	for deadline := time.Now().Add(time.Minute); len(args) > 0; time.Sleep(50 * time.Millisecond) {
		resp, err := client.Get(home + args[0])
		ts.Check(err)
		page, _ := io.ReadAll(resp.Body)
		if resp.Body.Close(); strings.Contains(string(page), args[1]) {
			args = args[2:]
		} else if time.Now().After(deadline) {
			ts.Fatalf("%s never held %q:\n%s", args[0], args[1], page)
		}
	}
}

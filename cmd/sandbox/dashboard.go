package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/fake/browser"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

// showDashboard gives the dashboard something to show, and then takes its picture or leaves it open.
func (s *story) showDashboard(ctx context.Context, o options) error {
	s.step("The dashboard: the gateways are given a month of made-up token counts, the researcher edits its own SOUL.md, and the tester starts a slow review")
	random := rand.New(rand.NewPCG(1, 1))
	for i, agent := range []string{"agent-researcher", "agent-tester", "agent-eng"} {
		for day := range 30 {
			s.cloud.Host("demo-"+agent+"-fsn1").Gateway.Spend(agent, time.Now().AddDate(0, 0, -day), (i+1)*(10_000+random.IntN(90_000)), 0)
		}
	}
	if err := s.cloud.Host("demo-agent-researcher-fsn1").WriteFile("agent-researcher", "SOUL.md", "Trust only primary sources.\n"); err != nil {
		return err
	}
	reviewing, began := context.WithTimeout(ctx, time.Minute)
	defer began()
	s.cloud.Host("demo-agent-tester-fsn1").Gateway.Answer(func(fakegateway.Turn) (string, error) {
		began()
		<-s.stopped
		return "", context.Canceled
	})
	s.shop.Commit("notes", "Add notes", fakegithub.Files{"NOTES.md": fakegithub.Text("Prices are in cents.\n")})
	s.shop.OpenPull(fakegithub.PullOptions{Head: "notes"})
	<-reviewing.Done()

	if o.screenshot != "" {
		return s.screenshot(ctx, o.screenshot)
	}
	fmt.Fprintf(s.out, "\n  Open %s and sign in. The GitHub stand-in knows you as %s.\n  Press Ctrl-C to stop.\n", s.url+dashboard.Path, fakegithub.Maintainer)
	<-ctx.Done()
	return nil
}

func (s *story) screenshot(ctx context.Context, file string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	signIn := s.url + dashboard.Path + "/github"
	if err := awaitText(ctx, signIn, "Seen "); err != nil {
		return err
	}
	profile, err := os.MkdirTemp("", "clawup-chromium-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(profile)
	flags := append(browser.ChromiumFlags(), "--user-data-dir="+profile, "--window-size=1180,590", "--force-device-scale-factor=1.5", "--screenshot="+file, signIn)
	if out, err := exec.CommandContext(ctx, "chromium", flags...).CombinedOutput(); err != nil {
		return fmt.Errorf("running chromium: %w\n%s", err, out)
	}
	fmt.Fprintln(s.out, "\n  Wrote", file)
	return nil
}

// awaitText loads a page until it holds a text.
func awaitText(ctx context.Context, address, text string) error {
	jar, _ := cookiejar.New(nil) // it has no options to refuse
	client := &http.Client{Jar: jar, Timeout: time.Minute}
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		resp, err := client.Get(address)
		if err != nil {
			return err
		}
		page, err := io.ReadAll(resp.Body)
		if resp.Body.Close(); err != nil || strings.Contains(string(page), text) {
			return err
		}
		address = resp.Request.URL.String()
	}
	return fmt.Errorf("waiting for the dashboard: %w", ctx.Err())
}

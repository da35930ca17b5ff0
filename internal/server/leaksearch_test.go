package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/chat"
	"github.com/clawup/clawup/internal/fake/leak"
)

// secrets names each value that the App was given, and each token with which it has called GitHub.
func (a *app) secrets() map[string]string {
	c := a.config.Controller
	values := map[string]string{
		a.key.Reveal(): "the fleet key", c.HetznerToken: "the cloud's token", a.github.WebhookSecret: "the webhook secret",
		strings.Split(string(a.github.PrivateKey()), "\n")[8]: "the App's key", a.github.ClientSecret: "the client secret",
		a.config.MetricsToken: "the metrics token", chat.SlackToken: "Slack's token", chat.TelegramToken: "Telegram's token",
	}
	for _, call := range a.github.Calls() {
		values[call.Token] = "a token for GitHub"
	}
	for _, name := range strings.Fields("ANTHROPIC_API_KEY ENG_TOKEN LINEAR_API_KEY LINEAR_WEBHOOK_SECRET TRELLO_API_KEY TRELLO_TOKEN TRELLO_API_SECRET") {
		if c.Fallback != nil {
			value, _ := c.Fallback(name)
			values[value] = name
		}
	}
	return values
}

// written is what every App leaves behind: its log, its database, and all that it sent to GitHub.
func (a *app) written() map[string]string {
	var sent, pushed strings.Builder
	for _, call := range a.github.Calls() {
		pushed.WriteString(call.Pushed())
		if !call.Git && call.Path != "/login/oauth/access_token" { // that one takes the client secret
			fmt.Fprintln(&sent, call.Path, call.Query, call.Body)
		}
	}
	places := map[string]string{"the log": a.log.String(), "a call to GitHub": sent.String(), "a push": pushed.String()}
	files, _ := filepath.Glob(filepath.Join(a.config.DataDir, "clawup.db*"))
	for _, name := range files {
		data, _ := os.ReadFile(name) // a test may have broken it
		places[filepath.Base(name)] = string(data)
	}
	return places
}

// assertNoLeak ends each test that has an App.
func (a *app) assertNoLeak() {
	if _, benchmark := a.t.(*testing.B); !benchmark {
		assert.Empty(a.t, leak.Find(a.secrets(), a.written()))
	}
}

func TestSearchForLeaksLooksInEachPlace(t *testing.T) {
	a := planning(t, "eng")
	a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.settle()
	a.stop()
	assert.Regexp(t, `(?s)a job is in the log.*a table is in clawup.db.*the plan is in a call to GitHub`,
		leak.Find(map[string]string{"1 agent to update": "the plan", "repo=acme/fleet": "a job", "CREATE TABLE": "a table"}, a.written()))
}

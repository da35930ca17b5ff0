package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

// BenchmarkCommandToAnswer times a command from its signed webhook until GitHub has taken the answer, at 100 ms a call.
// A command that takes longer first says what it is doing, and final-ms is until its result.
func BenchmarkCommandToAnswer(b *testing.B) {
	for _, name := range []string{"help", "plan", "status", "ask eng Why?"} {
		b.Run(name, func(b *testing.B) {
			files := fleetOf("eng")
			files["clawup.yaml"] = fake.Text(manifest("eng") + "    envVars: {GH_TOKEN: \"${env:ENG_TOKEN}\"}\n")
			a := newApp(b, private, files).withCloud()
			token, fallback := a.repo.PersonalToken("eng-account", fake.Read), a.config.Controller.Fallback
			a.config.Controller.GitHubAPI = a.github.URL
			a.config.Controller.Fallback = func(name string) (string, error) {
				if name == "ENG_TOKEN" {
					return token, nil
				}
				return fallback(name)
			}
			a.start().repo.Commit("main", "Deploy", file("README.md", "Hello.\n"))
			pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
			a.settle()
			a.github.Hold()
			a.github.SetLatency(100 * time.Millisecond)
			cold, _ := a.timeCommand(pull, name)

			var answered, finished time.Duration
			for b.Loop() {
				first, last := a.timeCommand(pull, name)
				answered, finished = answered+first, finished+last
			}
			b.ReportMetric(float64(answered)/float64(b.N), "ns/op")
			b.ReportMetric(finished.Seconds()*1000/float64(b.N), "final-ms")
			b.ReportMetric(cold.Seconds()*1000, "cold-ms")
		})
	}
}

func (a *app) timeCommand(pull *fake.Pull, name string) (first, last time.Duration) {
	asked := pull.Comment(fake.Maintainer, "/clawup "+name)
	a.github.ResetCalls()
	began := time.Now()
	require.NoError(a.t, a.github.Deliver(a.github.TakeHeld()...))
	require.NotRegexp(a.t, "⏳|❌|⚠️", a.answerTo(pull, asked))
	writes := slices.DeleteFunc(a.github.Calls(), func(c fake.Call) bool {
		return c.Method == http.MethodGet || !strings.Contains(c.Body, "clawup:answer-")
	})
	return writes[0].End.Sub(began), writes[len(writes)-1].End.Sub(began)
}

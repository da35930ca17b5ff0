//go:build linux

package server_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/server"
)

// BenchmarkWebhookBurst times the answers to 2,000 webhooks from 50 connections. Run it with -benchtime 1x.
// Each is of another pull request, so none shares a job, and the server plans meanwhile.
// It is killed after its last answer, and what is then in the database is counted.
func BenchmarkWebhookBurst(b *testing.B) { benchBurst(b, func() string { return "" }) }

func benchBurst(b *testing.B, newDatabase func() (url string)) {
	const webhooks, connections = 2000, 50
	binary := build(b)
	var waits []time.Duration
	var total time.Duration
	for b.Loop() {
		a := newApp(b, private, fleetOf("eng"))
		a.config.DatabaseURL = newDatabase()
		process := a.spawn(binary)
		b.ReportMetric(a.megabytes(process, "VmRSS"), "start-MB")
		a.github.Hold()
		for i := range webhooks {
			a.open(fmt.Sprint("edit-", i), file("eng/SOUL.md", fmt.Sprintf("Rule %d.\n", i)))
		}
		opened := slices.DeleteFunc(a.github.TakeHeld(), func(d fake.Delivery) bool { return d.Action != "opened" })

		cpu, began := a.cpuSeconds(), time.Now()
		waits = append(waits, a.burst(opened, connections)...)
		total += time.Since(began)
		b.ReportMetric(1000*(a.cpuSeconds()-cpu)/webhooks, "cpu-ms/webhook")
		b.ReportMetric(a.megabytes(process, "VmHWM"), "peak-MB")
		process.Kill()
		require.Equal(b, []int{webhooks, webhooks}, a.stored(opened), "deliveries, and pull requests with a job")
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(waits))/total.Seconds(), "webhooks/s")
	for _, percent := range []int{50, 99, 100} {
		b.ReportMetric(waits[len(waits)*percent/100-1].Seconds()*1000, fmt.Sprintf("p%d-ms", percent))
	}
}

// burst returns the wait for each answer. The stand-in's own sender would not hold its connections open.
func (a *app) burst(deliveries []fake.Delivery, connections int) []time.Duration {
	waits := make([]time.Duration, len(deliveries))
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections}}
	var senders errgroup.Group
	senders.SetLimit(connections)
	for i, d := range deliveries {
		senders.Go(func() error {
			request, err := http.NewRequest(http.MethodPost, a.url+server.HookPath, bytes.NewReader(d.Body))
			if err != nil {
				return err
			}
			mac := hmac.New(sha256.New, []byte(a.github.WebhookSecret))
			mac.Write(d.Body)
			request.Header = http.Header{
				"Content-Type": {"application/json"}, "X-Github-Event": {d.Event}, "X-Github-Delivery": {d.ID},
				"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
			}
			began := time.Now()
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			text, err := io.ReadAll(response.Body)
			if waits[i] = time.Since(began); response.StatusCode != http.StatusAccepted {
				return fmt.Errorf("%s: %s", response.Status, text)
			}
			return err
		})
	}
	require.NoError(a.t, senders.Wait())
	return waits
}

func (a *app) stored(sent []fake.Delivery) []int {
	driver, source := "pgx", a.config.DatabaseURL
	if source == "" {
		driver, source = "sqlite", filepath.Join(a.config.DataDir, "clawup.db")
	}
	db, err := sql.Open(driver, source)
	require.NoError(a.t, err)
	defer db.Close()
	// The catch-up stores a delivery and plans of its own, which must not make up for a lost one.
	var ids string
	var deliveries, pulls int
	require.NoError(a.t, db.QueryRow(`SELECT (SELECT string_agg(id, ' ') FROM delivery), count(DISTINCT args ->> 'number')
		FROM river_job WHERE queue = 'plan'`).Scan(&ids, &pulls))
	for _, d := range sent {
		if strings.Contains(ids, d.ID) {
			deliveries++
		}
	}
	return []int{deliveries, pulls}
}

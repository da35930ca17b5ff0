//go:build e2e && linux

package soak_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/served"
)

// app is one process after another, on a data folder that has a small file system to itself.
type app struct {
	*served.App
	t            *testing.T
	github       *fakegithub.Server
	binary, data string
	environ      []string
}

func newApp(t *testing.T, github *fakegithub.Server, environ ...string) *app {
	a := &app{t: t, github: github, binary: filepath.Join(t.TempDir(), "clawup"), data: t.TempDir()}
	output, err := exec.Command("go", "build", "-ldflags", "-s -w", "-o", a.binary, "../../cmd/clawup").CombinedOutput()
	require.NoError(t, err, string(output))
	require.NoError(t, syscall.Mount("tmpfs", a.data, "tmpfs", 0, "size=256m"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(a.data, 0)) })
	a.environ = append(environ, "CLAWUP_DATA_DIR="+a.data)
	return a
}

func (a *app) start() { a.App = served.Start(a.t, a.binary, a.github, a.environ...).Connect() }

// fillDisk leaves no room, also none that the database has set aside for its log.
func (a *app) fillDisk() (free func()) {
	a.exec("PRAGMA wal_checkpoint(TRUNCATE)")
	ballast, err := os.Create(filepath.Join(a.data, "ballast"))
	require.NoError(a.t, err)
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	require.ErrorIs(a.t, err, syscall.ENOSPC)
	return func() { require.NoError(a.t, os.Remove(ballast.Name())) }
}

// hurry brings forward the jobs that wait for another try, which would take up to hours.
func (a *app) hurry() {
	a.exec(`UPDATE river_job SET state = 'available', scheduled_at = datetime('now', 'subsec')
		WHERE state IN ('retryable', 'scheduled') AND attempted_at < datetime('now', '-2 seconds')`)
}

func (a *app) exec(statement string) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(a.data, "clawup.db")+"?_pragma=busy_timeout(60000)")
	require.NoError(a.t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	require.NoError(a.t, err)
}

func (a *app) metric(name string) float64 {
	response, err := http.Get(a.URL + "/metrics")
	require.NoError(a.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	line := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)
	require.NotNil(a.t, line, "there is no metric %s", name)
	value, err := strconv.ParseFloat(string(line[1]), 64)
	require.NoError(a.t, err)
	return value
}

// usage is what the App holds on to at rest. Files leaves out the packs of the Git cache.
type usage struct{ Goroutines, Files, Packs, HeapGoalMB, ResidentMB int }

func (a *app) usage() usage {
	time.Sleep(500 * time.Millisecond) // for the last job's goroutines to end
	used := usage{
		Goroutines: int(a.metric("go_goroutines")),
		HeapGoalMB: int(a.metric("go_memstats_next_gc_bytes")) >> 20, ResidentMB: int(a.metric("process_resident_memory_bytes")) >> 20,
	}
	open, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", a.PID()))
	require.NoError(a.t, err)
	require.NotEmpty(a.t, open)
	for _, link := range open {
		if name, _ := os.Readlink(link); strings.Contains(name, ".pack") { // it may have been closed meanwhile
			used.Packs++
		} else {
			used.Files++
		}
	}
	return used
}

// The cache joins its packs when it has 17, and the old ones stay open until the next collection.
const mostPacks = 2 * 17

// growth compares the last stretch with the first. Its slack is for the test's own connections, and for when the last collection fell.
func growth(used []usage) (found faults) {
	first, last := used[0], used[len(used)-1]
	found.unless(last.Goroutines <= first.Goroutines+20, "goroutines grew from %d to %d", first.Goroutines, last.Goroutines)
	found.unless(last.Files <= first.Files+10, "open files grew from %d to %d", first.Files, last.Files)
	found.unless(last.Packs <= mostPacks, "%d packs are open", last.Packs)
	found.unless(last.HeapGoalMB <= first.HeapGoalMB*5/4+10, "the heap grew from %d to %d MB", first.HeapGoalMB, last.HeapGoalMB)
	found.unless(last.ResidentMB <= first.ResidentMB*5/4+10, "resident memory grew from %d to %d MB", first.ResidentMB, last.ResidentMB)
	return found
}

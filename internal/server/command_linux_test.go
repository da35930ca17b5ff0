//go:build e2e || long

package server_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRestartLeavesAloneAHostThatAnotherControllerHolds(t *testing.T) {
	a, pull := squad(t, private, "eng")
	a.stop()
	a.config.Controller.Patience.Lock = 100 * time.Millisecond
	lock, err := os.Open(a.host("eng").Path("/run/clawup.lock"))
	require.NoError(t, err)
	defer lock.Close()
	require.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	launches := len(a.host("eng").Launches())
	assert.Contains(t, a.start().ask(pull, "/clawup restart eng"), "The restart of `eng` failed: the host is still locked by an apply")
	assert.Len(t, a.host("eng").Launches(), launches)
}

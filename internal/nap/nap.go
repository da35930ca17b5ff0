// Package nap is a sleep that a context can end.
package nap

import (
	"context"
	"time"
)

// For reports whether ctx has outlasted the wait.
func For(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Growing spaces out attempts, which count from 0: closely at first, then by longest.
func Growing(attempt int, longest time.Duration) time.Duration {
	return min(10*time.Millisecond<<min(attempt, 10), longest)
}

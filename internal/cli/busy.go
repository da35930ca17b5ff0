package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"
)

// busy shows on a terminal what a command is waiting for, once that takes a second. Call done before any other output.
func busy(cmd *cobra.Command, what string) (done func()) {
	w := cmd.ErrOrStderr()
	if !steerable(w) {
		return func() {}
	}
	began, shown := time.Now(), false
	stop := every(time.Second, func() {
		shown = true
		fmt.Fprintf(w, "\r\x1b[K%s... %.0fs", what, time.Since(began).Seconds())
	})
	return sync.OnceFunc(func() {
		if stop(); shown {
			fmt.Fprint(w, "\r\x1b[K")
		}
	})
}

// every calls do until stop, which waits for a call that is under way.
func every(interval time.Duration, do func()) (stop func()) {
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				do()
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

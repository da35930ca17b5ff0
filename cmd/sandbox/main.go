// Command sandbox walks through clawup's main loop. The controller is the real one; GitHub, Hetzner,
// the hosts and their gateways are stand-ins on this computer.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

type options struct {
	open       bool
	screenshot string
}

func main() {
	var o options
	flag.BoolVar(&o.open, "open", false, "leave the dashboard open at the end")
	flag.StringVar(&o.screenshot, "screenshot", "", "have Chromium write a picture of the dashboard to this PNG `file`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := demo(ctx, os.Stdout, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

//go:build !linux

package local

import (
	"fmt"
	"runtime"

	"github.com/clawup/clawup/internal/host"
)

func checkComputer() error {
	return fmt.Errorf("the provider local needs Linux, and this is %s: run clawup in WSL 2 or a Linux virtual machine, or use the provider ssh", runtime.GOOS)
}

func newLink(_, _ string) host.Link { return nil }

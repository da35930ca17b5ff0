//go:build !linux && !darwin

package local

import (
	"fmt"
	"runtime"

	"github.com/clawup/clawup/internal/host"
)

func newLink(_, _ string) (host.Link, error) {
	return nil, fmt.Errorf("the provider local needs Linux or macOS, and this is %s: run clawup in WSL 2 or a Linux virtual machine, or use the provider ssh", runtime.GOOS)
}

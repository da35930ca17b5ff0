// Command clawup keeps a fleet of AI agents equal to a Git repo.
package main

import (
	"os"

	"github.com/clawup/clawup/internal/cli"
)

func main() { os.Exit(cli.Main()) }

package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/registry"
)

// linkedVersion is the Makefile's VERSION, for releases and for builds that have no Git history.
var linkedVersion string

// version falls back on the module's version, which the go command derives from Git.
func version() string {
	if linkedVersion != "" {
		return linkedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newVersion() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print clawup's version, and those of the software that it installs",
		Example: "  clawup version",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), map[string]string{"clawup": version(), "openclaw": registry.OpenClawVersion, "node": registry.NodeVersion})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "clawup %s (OpenClaw %s, Node %s)\n", version(), registry.OpenClawVersion, registry.NodeVersion)
		return err
	}
	return cmd
}

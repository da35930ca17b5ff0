package cli

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// drastic commands take away machines, memory or keys, and so are never given a fleet by a guess.
var drastic = []string{"destroy", "purge", "restore", "key rotate"}

func commandName(cmd *cobra.Command) string {
	return strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
}

// latestNote is in the cache, since without it a command only asks which fleet is meant.
func latestNote(dir string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "clawup", "latest", fmt.Sprintf("%x", sha256.Sum256([]byte(dir)))), err
}

// latestFleet names the subfolder of dir in which init last made a fleet, or is empty.
func latestFleet(dir string) string {
	note, err := latestNote(dir)
	if err != nil {
		return ""
	}
	name, _ := os.ReadFile(note) // there need be none
	return string(name)
}

func noteLatestFleet(fleetDir string) error {
	above, err := realPath(filepath.Dir(fleetDir))
	if err != nil {
		return err
	}
	note, err := latestNote(above)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(note), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(note, []byte(filepath.Base(fleetDir)), 0o600)
}

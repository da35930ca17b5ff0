package cli

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// mayGuess has the commands that take the newest of several fleets. A wrong guess by any other could
// hand out a key, put a secret into another's repo, or buy or delete a machine.
var mayGuess = []string{
	"add", "edit", "remove", "enable", "disable", "identity new", "identity eject", "config",
	"validate", "plan", "render", "status", "logs", "spend",
	"start", "stop", "trigger", "notify", "resume", // start refuses a guess that is not all on this computer
}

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

// Package workflows has the Action's example workflows, for a fleet repo's .github/workflows.
package workflows

import (
	"embed"
	"strconv"
	"strings"
)

// Action is how the examples name the Action.
const Action = "clawup/clawup@v0.1.0"

// The two for work repos are left out: they take an App and a token, and change what a dispatch may do.
// So is the one for tickets, whose schedule costs minutes.
//
//go:embed clawup-command.yml clawup-deploy.yml clawup-plan.yml
var examples embed.FS

// Files returns the workflows by their path in a repo with this default branch. action is owner/name@ref.
func Files(action, branch string) map[string]string {
	// In a filter these characters would be a pattern's.
	filter := strings.NewReplacer("+", `\+`, "!", `\!`).Replace(branch)
	fit := strings.NewReplacer("uses: "+Action, "uses: "+action, "branches: [main]", "branches: ["+strconv.Quote(filter)+"]", "\r\n", "\n")
	files := map[string]string{}
	entries, _ := examples.ReadDir(".") // what is embedded can be read
	for _, entry := range entries {
		text, _ := examples.ReadFile(entry.Name())
		files[".github/workflows/"+entry.Name()] = fit.Replace(string(text))
	}
	return files
}

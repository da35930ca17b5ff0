package cli

import (
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/action/workflows"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/registry"
)

// nextSteps is what a new fleet still needs.
type nextSteps struct {
	fleet          *fleet.Fleet
	folder, action string
	atTop          bool // of its Git repo, where workflows can find it
}

func (n nextSteps) print(cmd *cobra.Command) {
	heading := "\nThe agents need these secrets, which go into secrets.yaml, encrypted:\n"
	for _, use := range secretUses(n.fleet.SecretFile, n.fleet) {
		if !use.Stored {
			tell(cmd, "%s  clawup secrets set %s", heading, use.Name)
			heading = ""
		}
	}
	local := n.fleet.Provider == registry.LocalProvider
	if !local {
		n.printGitHub(cmd)
	}
	tell(cmd, "\nNext:")
	if plain, _ := regexp.MatchString(`^[\w./][\w./-]*$`, n.folder); plain {
		tell(cmd, "  cd %s", n.folder)
	} else if n.folder != "" {
		tell(cmd, "  cd %s", strconv.Quote(n.folder))
	}
	if len(n.fleet.Agents) == 0 {
		tell(cmd, `  clawup add fury --role "Researcher. Every claim needs a source."`)
	}
	if !local || len(n.fleet.Agents) > 0 {
		tell(cmd, "  clawup plan --base HEAD")
	}
	if local {
		tell(cmd, "  clawup start")
	}
}

func (n nextSteps) printGitHub(cmd *cobra.Command) {
	if !n.atTop {
		tell(cmd, "\nThere are no workflows, since they need the manifest at the top of its Git repo.\nDeploy with `clawup apply`, or move the fleet to a repo of its own.")
		return
	}
	tell(cmd, `
To deploy on each merge, push this to a private repo on GitHub, and there:
  - Make the environment clawup-secrets, for the default branch only.
  - Give it these secrets:
      clawup key | gh secret set CLAWUP_KEY --env clawup-secrets`)
	if n.fleet.Provider == "aws" {
		tell(cmd, `      gh secret set AWS_ACCESS_KEY_ID --env clawup-secrets
      gh secret set AWS_SECRET_ACCESS_KEY --env clawup-secrets
  - Pass the AWS secrets as env to each workflow step that has the key.`)
	} else {
		tell(cmd, "      gh secret set HCLOUD_TOKEN --env clawup-secrets")
	}
	tell(cmd, `  - Require the check "clawup plan" on the default branch.
  - In the Actions settings, allow workflows to create pull requests.`)
	if n.action == workflows.Action {
		tell(cmd, "  - %s is not published: put your own copy of clawup\n    in each workflow's uses line.", n.action)
	}
}

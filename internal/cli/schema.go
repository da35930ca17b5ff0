package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/schemas"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [clawup|identity]",
		Short:     "Print the JSON Schema of clawup.yaml or identity.yaml, for an editor",
		Example:   "  clawup schema > .schemas/clawup.schema.json\n  clawup schema identity > .schemas/identity.schema.json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: schemas.Names,
		RunE: func(cmd *cobra.Command, args []string) error {
			name := append(args, schemas.Names[0])[0]
			if !slices.Contains(schemas.Names, name) {
				return fmt.Errorf("there is no schema %q; %s", name, problem.Suggest(name, schemas.Names))
			}
			_, err := io.WriteString(cmd.OutOrStdout(), schemas.Text(name))
			return err
		},
	}
}

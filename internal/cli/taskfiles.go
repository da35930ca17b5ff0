package cli

import (
	"context"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/tracker/file"
)

// unreadTickets has the faults of tickets that are files of the working tree. They are warnings, since they stop no deploy.
func unreadTickets(ctx context.Context, top string, tasks fleet.Tasks) (warnings problem.List) {
	if !tasks.InFolder() {
		return nil
	}
	board, err := file.InFolder(top, tasks.Folder)
	if err != nil {
		return nil
	}
	changes, _ := board.List(ctx, "") // whoever works the board tells of a folder that cannot be read
	for _, p := range changes.Problems {
		p.Severity, p.Message = problem.Warning, "no agent gets this ticket: "+p.Message
		warnings = append(warnings, p)
	}
	return warnings
}

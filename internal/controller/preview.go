package controller

import (
	"context"

	"github.com/clawup/clawup/internal/preview"
)

// Rendered is the fleet as one side of a preview.
func (f *Fleet) Rendered() preview.Fleet { return preview.Fleet{Files: f.Files, Releases: f.releases} }

// Preview runs one on this fleet's hosts, and with nothing of the request's fleet but its prompts.
func (f *Fleet) Preview(ctx context.Context, r preview.Request) (*preview.Report, error) {
	report, err := preview.Run(ctx, f.runs, r)
	redactor := f.redactor()
	for i, a := range report.Agents {
		report.Agents[i].Cause = redactor.Redact(a.Cause) // a cloud's error may hold the controller's own credentials
	}
	return report, err
}

package server

import (
	"errors"
	"net/http"
	"testing"
	"time"

	gh "github.com/google/go-github/v62/github"
	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/store"
)

func TestNoJobWaitsForHoursAfterAnOutage(t *testing.T) {
	answer := func(status int) error { return &gh.ErrorResponse{Response: &http.Response{StatusCode: status}} }
	other, backOff, soon := errors.New("fetching"), errors.New("stored"), store.Later(time.Minute)
	for name, c := range map[string]struct {
		failure
		want error
	}{
		"first tries":             {failure{flow.Apply{}, answer(503), 2, time.Second}, backOff},
		"apply without the API":   {failure{flow.Apply{}, answer(503), 3, 6 * time.Hour}, soon},
		"apply without Git":       {failure{flow.Apply{}, other, 3, 6 * time.Hour}, soon},
		"apply that is refused":   {failure{flow.Apply{}, answer(403), 3, time.Minute}, backOff},
		"apply after half a day":  {failure{flow.Apply{}, other, 3, 13 * time.Hour}, backOff},
		"plan without the API":    {failure{flow.PlanPull{}, answer(502), 3, 6 * time.Hour}, soon},
		"plan with its own fault": {failure{flow.PlanPull{}, other, 3, time.Minute}, backOff},
		"ticket":                  {failure{flow.Work{}, answer(502), 3, time.Minute}, nil},
		"resume":                  {failure{flow.Resume{}, other, 3, time.Hour}, soon},
	} {
		assert.Equal(t, c.want, c.retry(backOff), name)
	}
}

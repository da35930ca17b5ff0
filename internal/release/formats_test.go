package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/release"
)

func TestStoredSchedulesAreToldFromTheAgentsOwn(t *testing.T) {
	assert.Equal(t, frozen.Marker(t, "schedules"), release.SchedulePrefix)
}

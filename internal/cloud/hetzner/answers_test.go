package hetzner_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fake "github.com/clawup/clawup/internal/fake/hetzner"
)

func TestEmptyAnswerOrAnyServerError_IsTriedAgain(t *testing.T) {
	for name, fault := range map[string]fake.Fault{"empty": {Empty: true}, "500": {Code: "unknown_error"}, "503": {Code: "unavailable"}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, fake.Options{}, func(t *testing.T, p project) {
				for _, fault.Route = range []string{"POST /servers", "GET /volumes"} {
					p.standIn.Inject(fault)
				}
				p.Host(t, "eng")
				assert.Zero(t, p.standIn.ClearFaults())
				assert.Len(t, p.standIn.Servers(), 1)
			})
		})
	}
}

func TestObserve_MissesNothingThatADeletionMovesToAnEarlierPage(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		var volumes []cloud.Volume
		for i := range 51 {
			v, err := p.CreateVolume(t.Context(), p.VolumeSpec(fmt.Sprint("host-", i)))
			require.NoError(t, err)
			volumes = append(volumes, v)
		}
		secondPage := make(chan struct{})
		p.standIn.Inject(fake.Fault{Route: "GET /volumes", Skip: 1, Stall: secondPage})
		go func() {
			defer close(secondPage)
			synctest.Wait()
			assert.NoError(t, p.DeleteVolume(t.Context(), volumes[0]))
		}()
		assert.Equal(t, volumes[1:], p.Inventory(t).Volumes)
	})
}

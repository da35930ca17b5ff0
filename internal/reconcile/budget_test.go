package reconcile_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// The servers here are only records, so each is out of reach. Requests to the API are the same for one that answers.
func TestSweepOfAThousandHostsEachMinuteStaysWithinHetznersLimit(t *testing.T) {
	t.Parallel()
	api := fakehetzner.New(fakehetzner.Options{})
	defer api.Close()
	web := httptest.NewServer(api)
	defer web.Close()
	create := func(path string, body map[string]any) {
		data, _ := json.Marshal(body)
		request, reply := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(data)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer token")
		api.ServeHTTP(reply, request)
		require.Equal(t, http.StatusCreated, reply.Code, reply.Body)
	}
	var releases []*release.Release
	for i := range 1000 {
		name := fmt.Sprint("h", i)
		labels := map[string]string{"clawup/format": "1", "clawup/fleet": fleetID, "clawup/stack": "test", "clawup/host": name, "clawup/region": "fsn1", "clawup/agents": name}
		create("/volumes", map[string]any{"name": name, "size": 10, "location": "fsn1", "labels": labels})
		create("/servers", map[string]any{"name": name, "server_type": "cx23", "image": "ubuntu-24.04", "location": "fsn1", "labels": labels})
		releases = append(releases, lone(name, nil))
	}
	require.Eventually(t, func() bool { return api.Servers()[999].Status == "running" }, time.Minute, 20*time.Millisecond)

	f := newReconciler(t)
	provider, err := hetzner.New(hetzner.Options{Token: "token", Endpoint: web.URL})
	require.NoError(t, err)
	f.Clouds = map[string]cloud.Provider{"hetzner": provider}
	f.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	before := api.Requests()
	status, _, err := f.Repair(t.Context(), setOf(releases...), f.nextRun())
	require.NoError(t, err)
	require.Len(t, status.Hosts, 1000)
	assert.Equal(t, reconcile.OutOfReach, status.Hosts[999].Fault)
	assert.Equal(t, 40, api.Requests()-before, "of the 60 that come back in a minute")
}

//go:build e2e

package aws_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud/cloudtest"
	fake "github.com/clawup/clawup/internal/fake/ec2"
	"github.com/clawup/clawup/internal/fake/machine"
)

// startMoto returns a function that gives an empty account at each call.
func startMoto(t *testing.T) func(*testing.T) account {
	images, err := json.Marshal(motoImages())
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "images.json"), images, 0o644))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := &url.URL{Scheme: "http", Host: free.Addr().String()}
	require.NoError(t, free.Close())

	moto := exec.Command(filepath.Join(machine.Cache(), "moto/bin/moto_server"), "--host", address.Hostname(), "--port", address.Port())
	moto.Env = []string{"HOME=" + dir, "MOTO_AMIS_PATH=" + filepath.Join(dir, "images.json"), "AWS_EC2_METADATA_DISABLED=true"}
	require.NoError(t, moto.Start(), "run .ci/e2e-setup first")
	t.Cleanup(func() {
		assert.NoError(t, moto.Process.Kill())
		_ = moto.Wait() // it reports the kill
	})
	reset := func() bool {
		resp, err := http.Post(address.String()+"/moto-api/reset", "", nil)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}
	require.Eventually(t, reset, 2*time.Minute, 100*time.Millisecond, "moto did not start")

	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(address)
		r.Out.Header.Del("Accept-Encoding")
		// Moto enables over thirty regions, and takes a while to set up each.
		body, _ := io.ReadAll(r.In.Body) // it is in memory
		form := string(body)
		if strings.HasPrefix(form, "Action=DescribeRegions&") {
			form += "&RegionName.1=" + home + "&RegionName.2=" + away
		}
		r.Out.Body, r.Out.ContentLength = io.NopCloser(strings.NewReader(form)), int64(len(form))
	}}
	return func(t *testing.T) account {
		require.True(t, reset())
		return onLoopback(t, fake.NewFront(proxy))
	}
}

func motoImages() any {
	type image struct {
		fake.Image
		Description string `json:"description"`
		DeviceType  string `json:"root_device_type"`
	}
	var images []image
	for _, i := range fake.Images {
		images = append(images, image{i, i.Name, "ebs"})
	}
	return images
}

func TestMoto(t *testing.T) {
	empty := startMoto(t)
	t.Run("contract", func(t *testing.T) {
		cloudtest.Run(t, func(t *testing.T) cloudtest.Subject { return empty(t).Subject })
	})
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { scenario(t, empty(t)) })
	}
	for skip := range writesOfALife {
		t.Run(fmt.Sprint("an error and then a dropped reply at write ", skip+1), func(t *testing.T) {
			a := empty(t)
			a.api.Inject(fake.Fault{Action: fake.AnyWrite, Skip: skip, Code: "InternalError"})
			a.api.Inject(fake.Fault{Action: fake.AnyWrite, Skip: skip, DropReply: true})
			lifeCycle(t, a)
			assert.Zero(t, a.api.ClearFaults())
		})
	}
}

package host

import (
	"context"
	"crypto/rand"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/aws"
	"github.com/clawup/clawup/internal/fake/ec2"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
)

// EC2 is an AWS account whose instances are stand-in hosts of a Cloud, beside its Hetzner servers.
// The Cloud's Host, Dial and Proxy reach both.
type EC2 struct {
	API *ec2.Cloud

	server *httptest.Server
	env    map[string]string
}

// StartEC2 is NewEC2 for a test, which it cleans up after.
func (c *Cloud) StartEC2(t testing.TB) *EC2 {
	e := c.NewEC2()
	t.Cleanup(e.Close)
	return e
}

// NewEC2 starts an empty account, with the regions in ec2.Regions. Call it at most once for a Cloud.
func (c *Cloud) NewEC2() *EC2 {
	keyID := rand.Text()
	e := &EC2{API: ec2.New(ec2.Options{KeyID: keyID, Backend: ec2Backend{backend{c}}})}
	e.server = httptest.NewServer(e.API)
	e.env = map[string]string{
		"AWS_ENDPOINT_URL": e.server.URL, "AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": rand.Text(),
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	}
	return e
}

// Close ends the API. The hosts end with the Cloud.
func (e *EC2) Close() { e.server.Close() }

// Getenv is Environ as a function.
func (e *EC2) Getenv(name string) string { return e.env[name] }

// Environ points the built program at this account. The Cloud's Environ points it at the hosts.
func (e *EC2) Environ() (all []string) {
	for name, value := range e.env {
		all = append(all, name+"="+value)
	}
	return all
}

// Provider is the real client for this account.
func (e *EC2) Provider() cloud.Provider {
	provider, err := aws.New(context.Background(), aws.Options{Getenv: e.Getenv, Regions: ec2.Regions})
	if err != nil {
		panic(err) // the options are this package's own
	}
	return provider
}

type ec2Backend struct{ backend }

func (b ec2Backend) Boot(_ context.Context, spec fakehetzner.Machine) (string, error) {
	m := machine{id: spec.ID, ip: spec.Address, hostType: "x86_64"}
	if spec.Arm {
		m.hostType = "aarch64"
	}
	for _, v := range spec.Volumes {
		m.volumeID, m.device, m.volumeDir = v.ID, ec2.Device(v.ID), b.volumeDir(v.ID)
	}
	return m.ip, b.Host(spec.Name).boot(m, spec.UserData)
}

package aws_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud/aws"
	fake "github.com/clawup/clawup/internal/fake/ec2"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

// homeWith returns a home folder that has one file in .aws.
func homeWith(t *testing.T, name, content string) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".aws"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".aws", name), []byte(content), 0o600))
	return dir
}

const keysInAFile = "aws_access_key_id = " + keyID + "\naws_secret_access_key = " + secretKey + "\n"

func TestConfigured(t *testing.T) {
	for _, e := range []env{
		{"AWS_ACCESS_KEY_ID": "a"}, {"AWS_PROFILE": "work"}, {"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}, {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/v2"},
		{"HOME": homeWith(t, "credentials", "[default]\n"+keysInAFile)}, {"HOME": homeWith(t, "config", "[default]\ncredential_process = vault\n")},
	} {
		assert.True(t, aws.Configured(e.get), e)
	}
	for _, e := range []env{
		{}, {"AWS_REGION": home, "HOME": t.TempDir()},
		{"HOME": homeWith(t, "config", "[default]\nregion = eu-west-1\n")}, {"HOME": homeWith(t, "credentials", "[work]\n"+keysInAFile)},
	} {
		assert.False(t, aws.Configured(e.get), e)
	}
}

func TestCredentials_ComeFromGetenv(t *testing.T) {
	standIn := fake.New(fake.Options{KeyID: keyID})
	api := httptest.NewServer(standIn)
	defer api.Close()
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("WebIdentityToken") != "the-jobs-token" || r.FormValue("RoleArn") != "arn:aws:iam::123456789012:role/clawup" {
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>`, keyID)
	}))
	defer sts.Close()
	token := filepath.Join(homeWith(t, "token", "the-jobs-token"), ".aws", "token")

	for name, c := range map[string]struct {
		env  env
		want string
	}{
		"keys":            {env: env{"AWS_ACCESS_KEY_ID": keyID + "\r\n", "AWS_SECRET_ACCESS_KEY": secretKey}},
		"default profile": {env: env{"HOME": homeWith(t, "credentials", "[default]\n"+keysInAFile)}},
		"named profile":   {env: env{"AWS_PROFILE": "work", "HOME": homeWith(t, "config", "[profile work]\n"+keysInAFile)}},
		"web identity":    {env: env{"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/clawup"}},

		"none":            {env{}, "there are no usable AWS credentials"},
		"revoked keys":    {env{"AWS_ACCESS_KEY_ID": "old", "AWS_SECRET_ACCESS_KEY": secretKey}, "AWS refuses the credentials"},
		"half the keys":   {env{"AWS_SECRET_ACCESS_KEY": secretKey}, "set both"},
		"unknown profile": {env{"AWS_PROFILE": "work"}, "check AWS_PROFILE"},
		"no role":         {env{"AWS_WEB_IDENTITY_TOKEN_FILE": token}, "needs AWS_ROLE_ARN"},
		"wrong role":      {env{"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/other"}, "AccessDenied"},
		"bad endpoint":    {env{"AWS_ENDPOINT_URL_EC2": "127.0.0.1:1"}, "must be a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			maps.Copy(c.env, env{"AWS_ENDPOINT_URL": api.URL, "AWS_ENDPOINT_URL_STS": sts.URL, "AWS_EC2_METADATA_DISABLED": "true"})
			before := standIn.Calls()
			provider, err := aws.New(t.Context(), aws.Options{Getenv: c.env.get})
			assert.Equal(t, before, standIn.Calls())
			if err == nil {
				_, err = provider.Observe(t.Context(), "fleet1")
			}
			if c.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), secretKey)
		})
	}
}

func TestObserve_ForgivesOnlyADenialInAnUnnamedRegion(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		a.Region = away
		a.Host(t, "eng")
		for _, c := range []struct{ action, region, code, want string }{
			{"DescribeInstances", "eu-west-1", "UnauthorizedOperation", ""},
			{"DescribeRegions", home, "UnauthorizedOperation", ""},
			{"DescribeInstances", home, "UnauthorizedOperation", "in eu-central-1: these credentials may not call ec2:DescribeInstances"},
			{"DescribeVolumes", away, "Unavailable", "in us-east-1"},
		} {
			a.api.Inject(fake.Fault{Action: c.action, Region: c.region, Code: c.code, Times: 100})
			inventory, err := a.Observe(t.Context(), "fleet1")
			if c.want == "" {
				require.NoError(t, err)
				assert.Len(t, inventory.Volumes, 1)
			} else {
				require.ErrorContains(t, err, c.want)
				assert.Zero(t, inventory)
			}
			assert.Less(t, a.api.ClearFaults(), 100)
		}
	})
}

func inSubnet(id string) func(*aws.Options) {
	return func(o *aws.Options) { o.Subnets = map[string]string{home: id} }
}

func TestPlacement_FollowsTheTypeAndThenTheVolume(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		a.Type = "m7i.large"
		v, m := a.Host(t, "eng")
		assert.Equal(t, home+"b", *a.volume(v).AvailabilityZone)
		require.NoError(t, a.DeleteMachine(t.Context(), m))

		a.Type = "t3.medium"
		_, err := a.controller(inSubnet(fake.OwnSubnet)).CreateMachine(t.Context(), a.MachineSpec(v))
		require.ErrorContains(t, err, "volume is in eu-central-1b")
		a.Host(t, "eng")
		assert.Equal(t, home+"b", *a.instances()[0].Placement.AvailabilityZone)
	})
}

func TestAccountWithNoDefaultVPC_NeedsASubnet(t *testing.T) {
	simulate(fake.Options{NoDefaultVPC: true})(t, func(t *testing.T, a account) {
		require.ErrorContains(t, a.CheckStock(t.Context(), home, a.Type), "has no default VPC: set subnet")
		require.ErrorContains(t, a.controller(inSubnet("subnet-0")).CheckStock(t.Context(), home, a.Type), "no such subnet")
		_, m := a.controller(inSubnet(fake.OwnSubnet)).Host(t, "eng")
		assert.Equal(t, fake.OwnSubnet, *a.instances()[0].SubnetId)
		assert.NotEmpty(t, m.Address)
	})
}

func TestPolicyInTheDocs_HasExactlyTheCallsThatAreMade(t *testing.T) {
	calls := map[string]int{}
	for _, scenario := range []func(*testing.T, account){lifeCycle, consoleChanges} {
		plain(t, func(t *testing.T, a account) {
			scenario(t, a)
			maps.Copy(calls, a.api.Calls())
		})
	}
	docs, err := os.ReadFile("../../../docs/aws.md")
	require.NoError(t, err)
	allowed := map[string]int{}
	for _, match := range regexp.MustCompile(`"ec2:(\w+)"[^:]`).FindAllStringSubmatch(string(docs), -1) {
		allowed[match[1]]++
	}
	assert.Equal(t, slices.Sorted(maps.Keys(calls)), slices.Sorted(maps.Keys(allowed)))
}

package aws_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"testing/synctest"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/aws"
	"github.com/clawup/clawup/internal/cloud/cloudtest"
	fake "github.com/clawup/clawup/internal/fake/ec2"
)

const (
	home, away = "eu-central-1", "us-east-1"
	keyID      = "the-key-id"
	secretKey  = "the-secret-key"
)

func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Exit(m.Run())
}

// account is a provider, the API behind it, and a second client that plays a user in the console.
type account struct {
	cloudtest.Subject
	t       *testing.T
	api     *fake.Front
	standIn *fake.Cloud // nil on moto
	opts    aws.Options
}

// An accountMaker runs a test on an empty account, at the stand-in or at moto.
type accountMaker func(*testing.T, func(*testing.T, account))

func variables(endpoint string, more map[string]string) func(string) string {
	usual := map[string]string{"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": secretKey}
	return func(name string) string { return cmp.Or(more[name], usual[name]) }
}

func newAccount(t *testing.T, api *fake.Front, endpoint string, client sdk.HTTPClient) account {
	a := account{t: t, api: api, opts: aws.Options{Getenv: variables(endpoint, nil), Regions: []string{home}, HTTPClient: client}}
	a.Subject = cloudtest.Subject{
		Region: home, OtherRegion: away, Type: "t3.medium", LargerType: "t3.large", ArmType: "t4g.medium",
		PowerOff: a.powerOff, AddStranger: a.addStranger, OpenPorts: a.openPorts,
	}
	return a.controller(nil)
}

// controller returns the account as another process sees it, perhaps with other options.
func (a account) controller(change func(*aws.Options)) account {
	if change != nil {
		change(&a.opts)
	}
	provider, err := aws.New(a.t.Context(), a.opts)
	require.NoError(a.t, err)
	a.Provider = provider
	return a
}

func onLoopback(t *testing.T, api *fake.Front) account {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return newAccount(t, api, server.URL, nil)
}

// simulate runs a test on a simulated clock, with the pace that the real API gets.
func simulate(opts fake.Options) accountMaker {
	return func(t *testing.T, test func(*testing.T, account)) {
		synctest.Test(t, func(t *testing.T) {
			opts.KeyID = keyID
			standIn := fake.New(opts)
			a := newAccount(t, standIn.Front, "http://ec2.invalid", direct{standIn})
			a.standIn = standIn
			test(t, a)
		})
	}
}

// direct calls a handler with no network between.
type direct struct{ http.Handler }

func (d direct) Do(req *http.Request) (resp *http.Response, err error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // it is no error, but a panic's value
			err = io.ErrUnexpectedEOF
		} else if cause != nil {
			panic(cause)
		}
	}()
	reply := httptest.NewRecorder()
	d.ServeHTTP(reply, req)
	return reply.Result(), nil
}

func (a account) console(region string) *ec2.Client {
	return ec2.New(ec2.Options{
		Region: region, BaseEndpoint: new(a.opts.Getenv("AWS_ENDPOINT_URL")), HTTPClient: a.opts.HTTPClient,
		Credentials: credentials.NewStaticCredentialsProvider(keyID, secretKey, ""),
	})
}

// ok fails the test if a call to the console did.
func (a account) ok(_ any, err error) {
	a.t.Helper()
	require.NoError(a.t, err)
}

func by(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

// catchUp makes enough calls for the stand-in to finish and show what has been asked of it.
func (a account) catchUp(region string) {
	for range 8 {
		a.ok(a.console(region).DescribeVolumes(a.t.Context(), &ec2.DescribeVolumesInput{Filters: by("volume-id", "none")}))
	}
}

// instances lists those of the home region that have not been terminated, whatever their tags.
func (a account) instances() (all []types.Instance) {
	out, err := a.console(home).DescribeInstances(a.t.Context(), &ec2.DescribeInstancesInput{
		Filters: by("instance-state-name", "pending", "running", "stopping", "stopped"),
	})
	require.NoError(a.t, err)
	for _, reservation := range out.Reservations {
		all = append(all, reservation.Instances...)
	}
	return all
}

func (a account) volume(v cloud.Volume) types.Volume {
	out, err := a.console(home).DescribeVolumes(a.t.Context(), &ec2.DescribeVolumesInput{Filters: by("volume-id", v.ID)})
	require.NoError(a.t, err)
	require.Len(a.t, out.Volumes, 1)
	return out.Volumes[0]
}

func (a account) powerOff(m cloud.Machine) {
	a.ok(a.console(m.Region).StopInstances(a.t.Context(), &ec2.StopInstancesInput{InstanceIds: []string{m.ID}}))
	a.catchUp(m.Region)
}

func (a account) addStranger(region, name string) {
	subnets, err := a.console(region).DescribeSubnets(a.t.Context(), &ec2.DescribeSubnetsInput{Filters: by("default-for-az", "true")})
	require.NoError(a.t, err)
	a.ok(a.console(region).RunInstances(a.t.Context(), &ec2.RunInstancesInput{
		ImageId: &fake.Images[0].ID, InstanceType: "t3.small", MinCount: new(int32(1)), MaxCount: new(int32(1)),
		NetworkInterfaces: []types.InstanceNetworkInterfaceSpecification{{DeviceIndex: new(int32(0)), SubnetId: subnets.Subnets[0].SubnetId, AssociatePublicIpAddress: new(true)}},
		TagSpecifications: []types.TagSpecification{{ResourceType: "instance", Tags: []types.Tag{{Key: new("Name"), Value: &name}}}},
	}))
	a.catchUp(region)
}

func (a account) rules(m cloud.Machine) (rules []types.IpPermission) {
	for _, instance := range a.instances() {
		for _, group := range instance.SecurityGroups {
			if *instance.InstanceId == m.ID {
				out, err := a.console(home).DescribeSecurityGroups(a.t.Context(), &ec2.DescribeSecurityGroupsInput{Filters: by("group-id", *group.GroupId)})
				require.NoError(a.t, err)
				rules = append(rules, out.SecurityGroups[0].IpPermissions...)
			}
		}
	}
	return rules
}

func (a account) openPorts(m cloud.Machine) (ports []string) {
	for _, rule := range a.rules(m) {
		for port := *rule.FromPort; port <= *rule.ToPort; port++ {
			ports = append(ports, fmt.Sprint(port))
		}
	}
	return ports
}

// writes returns the accepted writes of one action.
func (a account) writes(action string) (found []fake.Write) {
	for _, w := range a.api.Writes() {
		if w.Action == action {
			found = append(found, w)
		}
	}
	return found
}

// meet holds the first two calls of an action until both have come.
func (a account) meet(action string) {
	var both sync.WaitGroup
	both.Add(2)
	a.api.Inject(fake.Fault{Action: action, Times: 2, Before: func() { both.Done(); both.Wait() }})
}

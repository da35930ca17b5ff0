package aws_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/cloudtest"
	fake "github.com/clawup/clawup/internal/fake/ec2"
)

func TestContract(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject {
		return onLoopback(t, fake.New(fake.Options{KeyID: keyID}).Front).Subject
	})
}

// scenarios run both at the stand-in and at moto.
var scenarios = map[string]func(*testing.T, account){
	"two controllers make one host":                    twoControllers,
	"a lost create is adopted, and a new one follows":  lostCreate,
	"a namesake is an error and stays untouched":       namesake,
	"a host is launched locked down":                   lockedDown,
	"changes made in the console are undone":           consoleChanges,
	"a volume set to go with its instance stays":       doomedVolume,
	"a volume's agents survive a write from old state": lateWrite,
}

func TestScenarios(t *testing.T) {
	for name, scenario := range scenarios {
		for _, lag := range []int{0, 5} {
			t.Run(fmt.Sprint(name, ", lag ", lag), func(t *testing.T) { simulate(fake.Options{Lag: lag})(t, scenario) })
		}
	}
}

// lifeCycle makes every kind of write: it creates a host, changes it, retires it, adds it again and purges it.
func lifeCycle(t *testing.T, a account) {
	ctx := t.Context()
	v, m := a.Host(t, "eng")
	require.NoError(t, a.ForgetBootKey(ctx, m))
	v.SizeGB, v.Agents, v.Node = 20, cloud.Holdings{"eng": 1, "qa": 0}, "node1"
	a.ok(a.UpdateVolume(ctx, v))
	a.ok(a.SetPrivate(ctx, m, true))
	a.ok(a.Resize(ctx, m, a.LargerType))
	require.NoError(t, a.DeleteMachine(ctx, m))
	_, again := a.Host(t, "eng")

	v.MachineID = again.ID
	assert.Equal(t, cloud.Inventory{Machines: []cloud.Machine{again}, Volumes: []cloud.Volume{v}}, a.Inventory(t))
	require.NoError(t, a.DeleteMachine(ctx, again))
	require.NoError(t, a.DeleteVolume(ctx, v))
	assert.Empty(t, a.instances())
	for action, want := range map[string]int{"CreateVolume": 1, "RunInstances": 2, "ModifyVolume": 1, "CreateSecurityGroup": 2, "DeleteVolume": 1} {
		assert.Len(t, a.writes(action), want, action)
	}
}

const writesOfALife = 20

func TestFaultAtAnyWrite_EndsWithOneOfEach(t *testing.T) {
	simulate(fake.Options{})(t, func(t *testing.T, a account) {
		lifeCycle(t, a)
		require.Len(t, a.api.Writes(), writesOfALife)
	})
	for name, fault := range map[string]fake.Fault{
		"a dropped reply": {Action: fake.AnyWrite, DropReply: true},
		"a server error":  {Action: fake.AnyWrite, Code: "InternalError"},
	} {
		for fault.Skip = range writesOfALife {
			t.Run(fmt.Sprint(name, " at write ", fault.Skip+1), func(t *testing.T) {
				simulate(fake.Options{Lag: map[bool]int{true: 3}[fault.DropReply]})(t, func(t *testing.T, a account) {
					a.api.Inject(fault)
					lifeCycle(t, a)
					assert.Zero(t, a.api.ClearFaults())
				})
			})
		}
	}
}

// twoControllers are at different commits, so that their requests differ.
func twoControllers(t *testing.T, a account) {
	a.meet("CreateVolume")
	a.meet("RunInstances")
	var machines [2]cloud.Machine
	var both sync.WaitGroup
	for i, agent := range []string{"eng", "qa"} {
		c := a.controller(nil)
		both.Go(func() {
			spec := c.VolumeSpec("studio")
			spec.Agents = cloud.Holdings{agent: 0}
			v, err := c.CreateVolume(t.Context(), spec)
			assert.NoError(t, err)
			machine := c.MachineSpec(v)
			machine.BootNonce, machine.UserData = agent, []byte("#cloud-config\n# "+agent)
			machines[i], err = c.CreateMachine(t.Context(), machine)
			assert.NoError(t, err)
		})
	}
	both.Wait()
	assert.Zero(t, a.api.ClearFaults())
	assert.Equal(t, machines[0], machines[1])
	assert.Len(t, a.writes("RunInstances"), 1)
	assert.Len(t, a.writes("CreateVolume"), 1)
	assert.Equal(t, cloud.Holdings{"eng": 0, "qa": 0}, a.Inventory(t).Volumes[0].Agents)
}

func lostCreate(t *testing.T, a account) {
	a.api.Inject(fake.Fault{Action: "CreateVolume", DropReply: true})
	a.api.Inject(fake.Fault{Action: "RunInstances", DropReply: true})
	_, first := a.Host(t, "eng")
	require.Len(t, a.writes("RunInstances"), 1)
	require.NoError(t, a.DeleteMachine(t.Context(), first))

	_, second := a.controller(nil).Host(t, "eng")
	assert.NotEqual(t, first.ID, second.ID)
	launches := a.writes("RunInstances")
	require.Len(t, launches, 2)
	assert.NotEqual(t, launches[0].Params.Get("ClientToken"), launches[1].Params.Get("ClientToken"))
	assert.Len(t, a.instances(), 1)
	assert.Len(t, a.writes("CreateVolume"), 1)
}

func namesake(t *testing.T, a account) {
	a.AddStranger(home, "prod-eng-"+home)
	v, err := a.CreateVolume(t.Context(), a.VolumeSpec("eng"))
	require.NoError(t, err)
	before := a.api.Writes()
	_, err = a.CreateMachine(t.Context(), a.MachineSpec(v))
	require.ErrorContains(t, err, "already has an instance named prod-eng-"+home)
	assert.Equal(t, before, a.api.Writes())
}

func tagsOf(tags []types.Tag) map[string]string {
	all := map[string]string{}
	for _, tag := range tags {
		all[*tag.Key] = *tag.Value
	}
	return all
}

func lockedDown(t *testing.T, a account) {
	v, m := a.Host(t, "eng")
	launch := a.writes("RunInstances")[0].Params
	for name, want := range map[string]string{
		"ImageId": "ami-000000a3", "MetadataOptions.HttpTokens": "required", "MetadataOptions.HttpPutResponseHopLimit": "1",
		"BlockDeviceMapping.1.DeviceName": "/dev/sda1", "BlockDeviceMapping.1.Ebs.Encrypted": "true",
		"NetworkInterface.1.AssociatePublicIpAddress": "true", "UserData": "I2Nsb3VkLWNvbmZpZwo=", "IamInstanceProfile.Name": "",
	} {
		assert.Equal(t, want, launch.Get(name), name)
	}
	assert.Equal(t, []string{"22"}, a.OpenPorts(m))
	volume := a.volume(v)
	assert.True(t, *volume.Encrypted)
	assert.Equal(t, types.VolumeTypeGp3, volume.VolumeType)
	assert.Equal(t, "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol"+v.ID[len("vol-"):], v.Device)

	// These are stored formats.
	assert.Equal(t, map[string]string{
		"Name": "prod-eng-eu-central-1", "clawup:format": "1", "clawup:fleet": "fleet1", "clawup:stack": "prod", "clawup:host": "eng",
		"clawup:agents:82fe032bd933:0": "eng",
	}, tagsOf(volume.Tags))
	assert.Equal(t, map[string]string{
		"Name": "prod-eng-eu-central-1", "clawup:format": "1", "clawup:fleet": "fleet1", "clawup:stack": "prod", "clawup:host": "eng",
		"clawup:boot": "nonce1", "clawup:launch": "0",
	}, tagsOf(a.instances()[0].Tags))
	assert.Equal(t, "clawup-c5053a4128bcaa398d0be5f3c112a8fdd6390c3a-0", a.writes("CreateVolume")[0].Params.Get("ClientToken"))
}

func fromAddresses(port int32, addresses string) []types.IpPermission {
	return []types.IpPermission{{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []types.IpRange{{CidrIp: &addresses}}}}
}

func consoleChanges(t *testing.T, a account) {
	_, m := a.Host(t, "eng")
	console, group := a.console(home), a.instances()[0].SecurityGroups[0].GroupId
	const office = "192.0.2.0/24"
	a.ok(console.RevokeSecurityGroupIngress(t.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: group, IpPermissions: fromAddresses(22, "0.0.0.0/0")}))
	for _, port := range []int32{22, 18789} {
		a.ok(console.AuthorizeSecurityGroupIngress(t.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group, IpPermissions: fromAddresses(port, office)}))
	}
	a.ok(console.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: []string{m.ID}, Tags: []types.Tag{{Key: new("Name"), Value: new("mine")}}}))
	a.PowerOff(m)

	_, again := a.Host(t, "eng")
	assert.Equal(t, m.ID, again.ID)
	assert.Equal(t, "mine", tagsOf(a.instances()[0].Tags)["Name"])
	require.Equal(t, []string{"22"}, a.OpenPorts(m))
	assert.Equal(t, []types.IpRange{{CidrIp: new(office)}}, a.rules(m)[0].IpRanges, "narrowing SSH is the user's to do")
}

func doomedVolume(t *testing.T, a account) {
	v, m := a.Host(t, "eng")
	a.ok(a.console(home).ModifyInstanceAttribute(t.Context(), &ec2.ModifyInstanceAttributeInput{
		InstanceId: &m.ID,
		BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{{
			DeviceName: new("/dev/sdf"), Ebs: &types.EbsInstanceBlockDeviceSpecification{VolumeId: &v.ID, DeleteOnTermination: new(true)},
		}},
	}))
	a.catchUp(home)
	require.NoError(t, a.DeleteMachine(t.Context(), m))
	assert.Equal(t, cloud.Inventory{Volumes: []cloud.Volume{v}}, a.Inventory(t))
}

func lateWrite(t *testing.T, a account) {
	v, err := a.CreateVolume(t.Context(), a.VolumeSpec("eng"))
	require.NoError(t, err)
	moved, other := v, a.controller(nil)
	moved.Agents, v.Agents = cloud.Holdings{"eng": 2}, cloud.Holdings{"qa": 0}
	a.api.Inject(fake.Fault{Action: "CreateTags", Before: func() {
		_, err := other.UpdateVolume(t.Context(), moved)
		assert.NoError(t, err)
	}})
	a.ok(a.UpdateVolume(t.Context(), v))
	assert.Equal(t, cloud.Holdings{"eng": 2, "qa": 0}, a.Inventory(t).Volumes[0].Agents)
}

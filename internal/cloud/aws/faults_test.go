package aws_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fake "github.com/clawup/clawup/internal/fake/ec2"
)

var plain = simulate(fake.Options{})

func TestKillAtAnyWrite_IsFinishedByTheNextController(t *testing.T) {
	apply := func(ctx context.Context, a account, nonce string) error {
		v, err := a.CreateVolume(ctx, a.VolumeSpec("eng"))
		if err != nil {
			return err
		}
		spec := a.MachineSpec(v)
		spec.BootNonce = nonce
		m, err := a.CreateMachine(ctx, spec)
		if v.SizeGB = 20; err == nil {
			_, err = a.UpdateVolume(ctx, v)
		}
		if err == nil {
			_, err = a.Resize(ctx, m, a.LargerType)
		}
		return err
	}
	for skip := range 9 {
		simulate(fake.Options{Lag: 6})(t, func(t *testing.T, a account) {
			ctx, kill := context.WithCancel(t.Context())
			a.api.Inject(fake.Fault{Action: fake.AnyWrite, Skip: skip, Before: kill, DropReply: true})
			require.ErrorIs(t, apply(ctx, a, "nonce1"), context.Canceled)
			require.NoError(t, apply(t.Context(), a.controller(nil), "nonce2"), skip)
			a.catchUp(home)
			inventory := a.Inventory(t)
			require.Len(t, inventory.Machines, 1)
			assert.True(t, inventory.Machines[0].Running)
			assert.Equal(t, a.LargerType, inventory.Machines[0].Type)
			for _, action := range []string{"CreateVolume", "RunInstances", "ModifyVolume"} {
				assert.Len(t, a.writes(action), 1, action)
			}
		})
	}
}

func TestReplacement_GetsANewTokenOnceTheOldInstanceIsNoLongerListed(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		v, m := a.Host(t, "eng")
		for i := range 3 {
			a.ok(a.console(home).TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{m.ID}}))
			a.standIn.Age()
			spec := a.MachineSpec(v)
			spec.BootNonce = fmt.Sprint("nonce", i+1) // the first repeats the old request, and the others differ from it
			var err error
			m, err = a.controller(nil).CreateMachine(t.Context(), spec)
			require.NoError(t, err)
			assert.Equal(t, spec.BootNonce, m.BootNonce)
		}
		assert.Len(t, a.writes("RunInstances"), 4)
		assert.Len(t, a.instances(), 1)
	})
}

func TestInstanceThatDiesAtLaunch_IsNotLaunchedInALoop(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		v, err := a.CreateVolume(t.Context(), a.VolumeSpec("eng"))
		require.NoError(t, err)
		a.api.Inject(fake.Fault{Action: "AttachVolume", Before: func() {
			a.ok(a.console(home).TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{*a.instances()[0].InstanceId}}))
		}})
		_, err = a.CreateMachine(t.Context(), a.MachineSpec(v))
		require.ErrorContains(t, err, "was terminated as it started")
		assert.Len(t, a.writes("RunInstances"), 1)
	})
}

func TestTwoControllersInTwoZones_LeaveOneVolume(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		a.meet("CreateVolume")
		var ids [2]string
		var both sync.WaitGroup
		for i, machineType := range []string{"t3.medium", "m7i.large"} {
			both.Go(func() {
				spec := a.VolumeSpec("eng")
				spec.MachineType = machineType
				v, err := a.controller(nil).CreateVolume(t.Context(), spec)
				assert.NoError(t, err)
				ids[i] = v.ID
			})
		}
		both.Wait()
		require.Len(t, a.writes("CreateVolume"), 2)
		assert.Equal(t, ids[0], ids[1])
		assert.Len(t, a.Inventory(t).Volumes, 1)
	})
}

func TestTwoLaunchesWithDifferentTokens_LeaveOneInstance(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		v, err := a.CreateVolume(t.Context(), a.VolumeSpec("eng"))
		require.NoError(t, err)
		// While one launch is on its way, another controller gives up on its token.
		var first cloud.Machine
		a.api.Inject(fake.Fault{Action: "RunInstances", Before: func() {
			a.api.Inject(fake.Fault{Action: "RunInstances", Code: "IdempotentParameterMismatch"})
			first, err = a.controller(nil).CreateMachine(t.Context(), a.MachineSpec(v))
			assert.NoError(t, err)
		}})
		second, err := a.CreateMachine(t.Context(), a.MachineSpec(v))
		require.NoError(t, err)
		require.Len(t, a.writes("RunInstances"), 2)
		assert.Equal(t, first, second)
		assert.Len(t, a.instances(), 1)
	})
}

func TestThrottling_IsWaitedOut(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		a.api.Inject(fake.Fault{Action: "RunInstances", Code: "RequestLimitExceeded", Times: 30})
		a.Hosts(t, 5)
		assert.Zero(t, a.api.ClearFaults())
		assert.Len(t, a.instances(), 5)
	})
}

func TestResize_GivesTheNewAddressOrGoesBack(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		_, m := a.Host(t, "eng")
		before := a.api.Writes()
		_, err := a.Resize(t.Context(), m, "m7i.large")
		require.ErrorContains(t, err, "m7i.large is not offered in eu-central-1a (only in: eu-central-1b, eu-central-1c)")
		assert.Equal(t, before, a.api.Writes())

		a.api.Inject(fake.Fault{Action: "StartInstances", Code: "InsufficientInstanceCapacity"})
		_, err = a.Resize(t.Context(), m, a.LargerType)
		require.ErrorContains(t, err, "zone is out of this type")
		back := a.Inventory(t).Machines[0]
		assert.Equal(t, a.Type, back.Type)
		assert.True(t, back.Running)

		resized, err := a.Resize(t.Context(), m, a.LargerType)
		require.NoError(t, err)
		assert.NotContains(t, []string{"", m.Address, back.Address}, resized.Address)
	})
}

func TestGrowing_ReportsTheLimits(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		v, _ := a.Host(t, "eng")
		for _, v.SizeGB = range []int{20, 30, 40, 50} {
			grown, err := a.UpdateVolume(t.Context(), v)
			require.NoError(t, err)
			assert.Equal(t, v.SizeGB, grown.SizeGB)
			v.SizeGB++
			_, err = a.UpdateVolume(t.Context(), v)
			require.ErrorContains(t, err, "cannot grow until its last change is complete")
			a.standIn.Age()
		}
		_, err := a.UpdateVolume(t.Context(), v)
		require.ErrorContains(t, err, "only four times in 24 hours")
	})
}

func TestVolumeOnAnotherInstance_IsNotTaken(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		_, other := a.Host(t, "rescue")
		v, err := a.CreateVolume(t.Context(), a.VolumeSpec("eng"))
		require.NoError(t, err)
		a.ok(a.console(home).AttachVolume(t.Context(), &ec2.AttachVolumeInput{VolumeId: &v.ID, InstanceId: &other.ID, Device: new("/dev/sdg")}))
		_, err = a.CreateMachine(t.Context(), a.MachineSpec(v))
		require.ErrorContains(t, err, "is attached to "+other.ID)
		assert.Len(t, a.instances(), 1)
	})
}

func TestUnreadableTags_AreNeverAnEmptyFleet(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{{"clawup:format", "2", "upgrade clawup"}, {"clawup:host", "", "has lost its"}} {
		plain(t, func(t *testing.T, a account) {
			v, err := a.CreateVolume(t.Context(), a.VolumeSpec("eng"))
			require.NoError(t, err)
			a.ok(a.console(home).CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: []string{v.ID}, Tags: []types.Tag{{Key: &c.key, Value: &c.value}}}))
			_, err = a.Observe(t.Context(), v.Fleet)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestRefusals_AreInAnOperatorsWords(t *testing.T) {
	for want, c := range map[string]struct {
		fault fake.Fault
		spoil func(*cloud.VolumeSpec)
	}{
		"AWS refuses the credentials":        {fault: fake.Fault{Action: "DescribeVolumes", Code: "AuthFailure"}},
		"may not call ec2:RunInstances":      {fault: fake.Fault{Action: "RunInstances", Code: "UnauthorizedOperation"}},
		"quota is used up":                   {fault: fake.Fault{Action: "RunInstances", Code: "VcpuLimitExceeded"}},
		"zone is out of this type":           {fault: fake.Fault{Action: "RunInstances", Code: "InsufficientInstanceCapacity"}},
		"(Unavailable)":                      {fault: fake.Fault{Action: "RunInstances", Code: "Unavailable", Times: 6}},
		"set volumeSize between 1 and 16384": {spoil: func(s *cloud.VolumeSpec) { s.SizeGB = 20000 }},
		`"fsn1" is not an AWS region`:        {spoil: func(s *cloud.VolumeSpec) { s.Region = "fsn1" }},
		"t2.medium is not a Nitro type":      {spoil: func(s *cloud.VolumeSpec) { s.MachineType = "t2.medium" }},
		"cannot be a tag":                    {spoil: func(s *cloud.VolumeSpec) { s.Fleet = "*" }},
		"put some on another host": {spoil: func(s *cloud.VolumeSpec) {
			for i := range 400 {
				s.Agents[fmt.Sprint("agent-", i)] = 0
			}
		}},
	} {
		t.Run(want, func(t *testing.T) {
			plain(t, func(t *testing.T, a account) {
				a.api.Inject(c.fault)
				spec := a.VolumeSpec("eng")
				if c.spoil != nil {
					c.spoil(&spec)
				}
				v, err := a.CreateVolume(t.Context(), spec)
				if err == nil {
					_, err = a.CreateMachine(t.Context(), a.MachineSpec(v))
				}
				require.ErrorContains(t, err, want)
				assert.Empty(t, a.instances())
			})
		})
	}
}

// The SDK takes no body for an empty list.
func TestEmptyAnswer_IsNeverAnEmptyFleet(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		a.Host(t, "eng")
		want := a.Inventory(t)
		for _, action := range []string{"DescribeRegions", "DescribeInstances", "DescribeVolumes"} {
			a.api.Inject(fake.Fault{Action: action, Region: want.Volumes[0].Region, Empty: true})
			assert.Equal(t, want, a.Inventory(t), action)
			assert.Zero(t, a.api.ClearFaults(), action)
		}
	})
}

package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud/settle"
)

// growth remembers a ModifyVolume that lists may not show yet, since a volume gets only four a day.
type growth struct {
	asked bool
	since time.Time // by AWS's clock
}

// grow succeeds once a machine can see the size. That is when the change starts optimizing, which can go on for hours.
func (r *region) grow(ctx context.Context, volume types.Volume, sizeGB int, g *growth) error {
	id := text(volume.VolumeId)
	last, err := r.lastChange(ctx, id)
	switch state := last.ModificationState; {
	case err != nil:
		return err
	case state == types.VolumeModificationStateModifying:
		return settle.Pending(id + " is growing")
	case sizeOf(volume) >= sizeGB:
		return nil
	case state == types.VolumeModificationStateFailed && g.asked && !sdk.ToTime(last.StartTime).Before(g.since):
		return fmt.Errorf("AWS could not grow %s: apply again later. AWS said: %s", id, text(last.StatusMessage))
	case g.asked, state != types.VolumeModificationStateFailed && int(sdk.ToInt32(last.TargetSize)) >= sizeGB:
		return settle.Changed(nil)
	case state == types.VolumeModificationStateOptimizing:
		return fmt.Errorf("%s cannot grow until its last change is complete (now %d%%), which can take hours: apply again later", id, sdk.ToInt64(last.Progress))
	}
	if err := volumeSizes.Check(sizeGB); err != nil {
		return err
	}
	out, err := r.api.ModifyVolume(ctx, &ec2.ModifyVolumeInput{VolumeId: &id, Size: new(int32(sizeGB))})
	if g.asked = err == nil; g.asked && out.VolumeModification != nil {
		g.since = sdk.ToTime(out.VolumeModification.StartTime)
	}
	return settle.Changed(err)
}

func (r *region) lastChange(ctx context.Context, id string) (none types.VolumeModification, err error) {
	out, err := r.api.DescribeVolumesModifications(ctx, &ec2.DescribeVolumesModificationsInput{VolumeIds: []string{id}})
	if hasCode(err, "InvalidVolumeModification.NotFound") || err == nil && len(out.VolumesModifications) == 0 {
		return none, nil
	}
	if err != nil {
		return none, err
	}
	return slices.MaxFunc(out.VolumesModifications, func(a, b types.VolumeModification) int { return older(a.StartTime, b.StartTime, nil, nil) }), nil
}

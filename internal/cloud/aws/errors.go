package aws

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/clawup/clawup/internal/cloud/settle"
)

// doubtful is a failure that may come from an old read, and so is reported only if it lasts.
type doubtful string

func (d doubtful) Error() string { return string(d) }

const (
	errUnlisted    doubtful = "no longer exists"
	errTwoVolumes  doubtful = "take the clawup tags off all but the one with the agents' memory"
	errDeviceTaken doubtful = "detach what the instance has at " + dataDevice
	errNoAddress   doubtful = "has no public IPv4 address: give it an Elastic IP, or terminate it and apply again"
)

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode())
}

func failureKind(err error) settle.Kind {
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	_, doubted := errors.AsType[doubtful](err)
	switch {
	case hasCode(err, "RequestLimitExceeded", "Throttling"):
		return settle.Busy
	case doubted, hasCode(err,
		"InvalidInstanceID.NotFound", "InvalidVolume.NotFound", "InvalidGroup.NotFound", "InvalidGroup.Duplicate",
		"InvalidPermission.NotFound", "InvalidPermission.Duplicate",
		"IncorrectState", "IncorrectInstanceState", "IncorrectModificationState", "VolumeInUse"):
		return settle.Stale
	case hasCode(err, "InsufficientInstanceCapacity", "InsufficientVolumeCapacity"): // these come with a status of 500
		return settle.Fatal
	case settle.Dropped(err), errors.Is(err, errEmptyAnswer), answered && response.HTTPStatusCode() >= http.StatusInternalServerError:
		return settle.Fault
	}
	return settle.Fatal
}

const (
	badKeys = "AWS refuses the credentials: check that they are current, and that the region is enabled for the account"
	expired = "the AWS session has expired, or this computer's clock is wrong: sign in again"
	quota   = "the account's quota is used up: ask for more in the AWS console, under Service Quotas"
	badKMS  = "if the account's default key for EBS is its own, check that these credentials may use it"
)

var advice = map[string]string{
	"AuthFailure":                    badKeys,
	"InvalidClientTokenId":           badKeys,
	"SignatureDoesNotMatch":          badKeys,
	"RequestExpired":                 expired,
	"ExpiredToken":                   expired,
	"OptInRequired":                  "the account may not use EC2 in this region yet: enable the region in the AWS console, under Account",
	"PendingVerification":            "AWS is still verifying the account for this region: try again later",
	"InsufficientInstanceCapacity":   "the volume's zone is out of this type: try again later, or choose another instanceType",
	"InsufficientVolumeCapacity":     "the zone has no room for the volume: try again later, or choose another region",
	"VcpuLimitExceeded":              quota,
	"InstanceLimitExceeded":          quota,
	"VolumeLimitExceeded":            quota,
	"SecurityGroupLimitExceeded":     quota,
	"VolumeModificationRateExceeded": "a volume can be changed only four times in 24 hours: apply again later",
	"InvalidSubnetID.NotFound":       "the region has no such subnet: correct subnet in clawup.yaml",
	"InvalidSubnetID.Malformed":      "a subnet's id looks like subnet-0123456789abcdef0: correct subnet in clawup.yaml",
	"OperationNotPermitted":          "the instance is probably protected from being stopped or terminated: lift that in the EC2 console",
}

func explain(err error) string {
	if missing, ok := errors.AsType[noCredentials](err); ok {
		return missing.Error()
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("%s cannot be found: check the region's name and the network", dns.Name)
	}
	refusal, refused := errors.AsType[smithy.APIError](err)
	call, called := errors.AsType[*smithy.OperationError](err)
	if !refused || !called {
		return err.Error()
	}
	message, _, _ := strings.Cut(refusal.ErrorMessage(), " Encoded authorization failure message")
	said := fmt.Sprintf("AWS said to %s: %s (%s)", call.Operation(), message, refusal.ErrorCode())
	if refusal.ErrorCode() == "UnauthorizedOperation" {
		return fmt.Sprintf("these credentials may not call ec2:%s: give them the policy in docs/aws.md. %s", call.Operation(), said)
	}
	if words, ok := advice[refusal.ErrorCode()]; ok {
		return words + ". " + said
	}
	return said
}

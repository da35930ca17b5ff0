package hetzner

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud/settle"
	"github.com/clawup/clawup/internal/secret"
)

const (
	tokenAdvice   = "make a Read & Write token in the Hetzner Console, under the project's Security > API tokens"
	readOnlyToken = "HCLOUD_TOKEN may not do this, and is probably read-only: " + tokenAdvice
	outOfStock    = "this is out of stock in the location: try again later, or choose another instanceType"
)

var advice = map[hcloud.ErrorCode]string{
	hcloud.ErrorCodeUnauthorized:          "HCLOUD_TOKEN is wrong or has been revoked: " + tokenAdvice,
	hcloud.ErrorCodeForbidden:             readOnlyToken,
	"token_readonly":                      readOnlyToken,
	hcloud.ErrorCodeResourceUnavailable:   outOfStock,
	hcloud.ErrorCodePlacementError:        outOfStock,
	hcloud.ErrorCodeNoSpaceLeftInLocation: "the location has no room for the volume: try again later, or choose another region",
	hcloud.ErrorCodeResourceLimitExceeded: "the account's quota is used up: ask for more in the Hetzner Console, under Limits",
	hcloud.ErrorCodeResourceLocked:        "Hetzner has locked it: ask their support",
	hcloud.ErrorCodeMaintenance:           "Hetzner is doing maintenance: try again later",
	hcloud.ErrorDeprecatedAPIEndpoint:     "Hetzner has removed a call that this clawup uses: upgrade clawup",
}

func (p *Provider) explain(err error) string {
	text := err.Error()
	var code hcloud.ErrorCode
	if e, ok := errors.AsType[hcloud.ActionError](err); ok {
		code = hcloud.ErrorCode(e.Code)
	}
	if e, ok := errors.AsType[hcloud.Error](err); ok {
		code = e.Code
		details, _ := e.Details.(hcloud.ErrorDetailsInvalidInput)
		for _, field := range details.Fields {
			text += fmt.Sprintf("; %s: %s", field.Name, strings.Join(field.Messages, ", "))
		}
	}
	if words, ok := advice[code]; ok {
		text = words + ". Hetzner said: " + text
	}
	return secret.NewRedactor(p.token).Redact(text)
}

// nameTaken is the failure of a create whose name belongs to a resource with these labels.
// If that one is ours, an earlier create succeeded unseen, and the next look will find it.
func nameTaken(kind, name string, has, want labelSet) error {
	if has.includes(want) {
		return settle.Pending(kind + " " + name + " is not listed yet")
	}
	return fmt.Errorf("the project already has a %s named %s without this fleet's labels, and it was left as it is: "+
		"rename it in the Hetzner Console", kind, name)
}

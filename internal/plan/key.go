package plan

import (
	"slices"

	"github.com/clawup/clawup/internal/secret"
)

// keyChange is empty if the fleet's keys stay. A plan has no key, so it cannot tell a rotation from a forgery.
func keyChange(was, is *secret.File) string {
	var what string
	switch {
	case was == nil || is == nil:
		return ""
	case is.Recipient != was.Recipient && len(is.Former) < len(was.Former):
		return "This takes back a rotation that has reached the hosts, so no controller could enter them. Rotate again instead."
	case is.Recipient != was.Recipient:
		what = "Whoever has the key of " + is.Recipient + " can read each secret that is set from now on."
	case is.Next != was.Next && is.Next != "":
		what = "A rotation to the key of " + is.Next + " begins."
	case is.Switching && !was.Switching:
		what = "Hosts may prove themselves with a former key again."
	case is.Next != was.Next || !slices.Equal(is.Former, was.Former):
		what = "A rotation is given up, or a former key is changed."
	case is.Switching != was.Switching:
		what = "A rotation ends."
	default:
		return ""
	}
	return what + " Merge this only if a holder of the fleet key has made it with clawup key rotate, or is taking that back."
}

package secret

import (
	"crypto/hmac"
	"encoding/base64"
	"slices"
)

// SignLink returns what proves that a holder of the first key made a link to the dashboard with this text.
func (k *Key) SignLink(text string) string {
	return base64.RawURLEncoding.EncodeToString(rootOf(k.identities[0], "").derive("dashboard link", text))
}

// SignedLink reports whether any of the keys made a signature.
func (k *Key) SignedLink(text, signature string) bool {
	return slices.ContainsFunc(k.Each(), func(key *Key) bool { return hmac.Equal([]byte(signature), []byte(key.SignLink(text))) })
}

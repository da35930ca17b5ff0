package secret

import (
	"crypto/hmac"
	"encoding/base64"
)

// SignLink returns what proves that a holder of the first key made a link to the dashboard with this text.
func (k *Key) SignLink(text string) string {
	return base64.RawURLEncoding.EncodeToString(rootOf(k.identities[0], "").derive("dashboard link", text))
}

// LinkSigner returns the recipient of the key that made a signature, or nothing if none of these did.
func (k *Key) LinkSigner(text, signature string) string {
	for _, key := range k.Each() {
		if hmac.Equal([]byte(signature), []byte(key.SignLink(text))) {
			return key.Recipient()
		}
	}
	return ""
}

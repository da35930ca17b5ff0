package host

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"strconv"
	"strings"
	"text/template"

	"golang.org/x/crypto/ssh"
)

// Keys are all that differs between the user data of two machines.
type Keys struct {
	Deploy ed25519.PrivateKey // only its public half goes in
	Boot   ed25519.PrivateKey
}

var userData = template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(asset("system/user-data.yaml")))

// UserData is the cloud-config that a machine boots with. Nothing of a release is in it.
func UserData(keys Keys) []byte {
	return renderUserData(AuthorizedKey(keys.Deploy), privatePEM(keys.Boot), AuthorizedKey(keys.Boot))
}

// PlaceholderUserData is UserData with a description in place of each key.
func PlaceholderUserData() []byte {
	return renderUserData("<the fleet's public deploy key>", "<this machine's private boot key>", "<this machine's public boot key>")
}

func renderUserData(deployKey, bootPrivate, bootPublic string) []byte {
	var out bytes.Buffer
	fields := struct{ DeployKey, BootPrivate, BootPublic, Firewall string }{deployKey, bootPrivate, bootPublic, asset("system/firewall.nft")}
	if err := userData.Execute(&out, fields); err != nil {
		panic(err) // the template is embedded, and its fields are strings
	}
	return out.Bytes()
}

// AuthorizedKey is the public half of key, in authorized_keys form.
func AuthorizedKey(key ed25519.PrivateKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer(key).PublicKey())))
}

func signer(key ed25519.PrivateKey) ssh.Signer { return must(ssh.NewSignerFromKey(key)) }

func privatePEM(key ed25519.PrivateKey) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
}

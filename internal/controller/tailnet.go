package controller

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tailnet"
)

// tailnets lets the fleets that are open at once share the controller's device.
var tailnets tailnet.Pool

// StayOnTailnets keeps the controller's device from one opened fleet to the next, until leave is called.
func StayOnTailnets() (leave func()) { return tailnets.Keep() }

// openTailnet is for every fleet, since hosts may have to leave a network that the manifest no longer names.
func (f *Fleet) openTailnet() error {
	network, err := f.tailnet()
	if err == nil {
		f.reconciler.Network = network
	} else if f.Files.Network == fleet.NetworkTailscale && (uses(f.Files, "hetzner") || uses(f.Files, "aws")) {
		return err
	}
	return nil
}

func (f *Fleet) tailnet() (*tailnet.Network, error) {
	values, err := f.tailscaleSecrets()
	if err != nil {
		return nil, err
	}
	settings := f.Files.Tailscale
	o := tailnet.Options{
		Credential: tailnet.Credential{
			ClientID: values[fleet.TailscaleClientID], ClientSecret: values[fleet.TailscaleClientSecret], APIKey: values[fleet.TailscaleAPIKey],
		},
		Tag: settings.Tag, Mirror: settings.Mirror, SHA256: settings.SHA256,
		APIURL: f.config.getenv("TAILSCALE_API_URL"), ControlURL: f.config.getenv("TAILSCALE_CONTROL_URL"),
	}
	switch {
	case (o.ClientID == "") != (o.ClientSecret == ""):
		return nil, fmt.Errorf("only one of %s and %s is set: set both", fleet.TailscaleClientID, fleet.TailscaleClientSecret)
	case o.ClientSecret == "" && (o.APIKey == "" || strings.HasPrefix(o.APIKey, "tskey-auth-")):
		lack := "the controller has no credential for Tailscale"
		if cmp.Or(o.APIKey, values[fleet.TailscaleAuthKey]) != "" {
			lack = "an auth key is not enough, since clawup makes a key for each host and removes retired ones"
		}
		return nil, fmt.Errorf("the fleet is on a tailnet, and %s. %s An API key in %s works too. To do without Tailscale, set network: public",
			lack, tailnet.Setup(o.Tag), fleet.TailscaleAPIKey)
	}
	network, release, err := tailnets.Get(o)
	if err == nil {
		f.closers = append(f.closers, release)
	}
	return network, err
}

// tailscaleSecrets reads them by their usual names: from where the manifest points, or else from the controller's own variables.
func (f *Fleet) tailscaleSecrets() (values map[string]string, err error) {
	values = map[string]string{}
	environment := f.config.getenv
	for _, variable := range []string{fleet.TailscaleClientID, fleet.TailscaleClientSecret, fleet.TailscaleAPIKey, fleet.TailscaleAuthKey} {
		written := f.Files.TailscaleSecret(variable)
		value, fault := written.Literal, error(nil)
		if written.Name != "" {
			value, _, fault = f.secret(written.Name)
		}
		if value == "" && fault == nil {
			value, fault = secret.FromEnv(environment, variable)
		}
		values[variable], values[variable+"_FILE"], err = strings.TrimSpace(value), "", errors.Join(err, fault)
	}
	// Wherever they came from, they now count among the controller's own variables, which vet keeps off the hosts.
	f.config.Getenv = func(name string) string {
		if value, ok := values[name]; ok {
			return value
		}
		return environment(name)
	}
	return values, err
}

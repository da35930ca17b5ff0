package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/scaffold"
	"github.com/clawup/clawup/internal/source"
)

// wizard settles what a new fleet is. It writes nothing.
type wizard struct {
	*interview
	scaffold.Fleet
	dir    string
	config controller.Config
}

func (w *wizard) askFleet() {
	folder := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(filepath.Base(w.dir)), "-")
	w.Name = strings.ToLower(w.ask(question{
		flag: "name", text: "Name of the fleet", usual: cmp.Or(strings.Trim(folder[:min(len(folder), 40)], "-"), "fleet"),
		check: func(name string) error { _, err := fleet.CheckName(name); return err },
	}))
	w.Owner = w.ask(question{flag: "owner", text: "What the agents call you", usual: ownerName()})
	w.Timezone = w.ask(question{flag: "timezone", text: "Your time zone", usual: localZone(), check: func(zone string) error {
		if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
			return fmt.Errorf("unknown time zone %q; write one such as Europe/Berlin", zone)
		}
		return nil
	}})
}

func ownerName() string {
	me, err := user.Current()
	if err != nil {
		me = &user.User{}
	}
	return cmp.Or(source.UserName(), me.Name, me.Username, "Owner")
}

func localZone() string {
	link, _ := os.Readlink("/etc/localtime") // where there is none, the zone is UTC
	_, linked, _ := strings.Cut(link, "zoneinfo/")
	zone := cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), linked)
	if _, err := time.LoadLocation(zone); err != nil || zone == "" {
		return "UTC"
	}
	return zone
}

func (w *wizard) askMachines() {
	q := question{flag: "provider", text: "Where the agents run", usual: registry.LocalProvider, choices: []choice{
		{"hetzner", "a Hetzner server for each, deployed by pull request"},
		{"aws", "an EC2 instance for each, deployed by pull request"},
		{registry.LocalProvider, "this computer, with no cloud account"},
	}}
	if w.input != nil {
		q.usual = "hetzner"
	}
	w.Provider = w.ask(q)
	provider := registry.Providers[w.Provider]
	if !provider.Sells() {
		if w.err == nil && (w.cmd.Flags().Changed("region") || w.cmd.Flags().Changed("instance-type")) {
			w.err = fmt.Errorf("the provider %s has no regions or server types; give --provider hetzner or aws", w.Provider)
		}
		return
	}
	q = question{flag: "region", text: "Region", usual: provider.Regions[0].Name}
	for _, name := range provider.RegionNames() {
		q.choices = append(q.choices, choice{value: name})
	}
	if w.Region = w.ask(q); w.err != nil {
		return
	}
	types := provider.TypeNames(w.Region)
	if flag := w.cmd.Flag("instance-type"); flag.Changed {
		types = []string{strings.ToLower(flag.Value.String())} // it may be newer than the list
	}
	var asked bool
	if types, asked, w.err = w.config.InStock(w.cmd.Context(), w.Provider, w.Region, types); w.err != nil {
		return
	}
	q = question{flag: "instance-type", text: "Server type (in stock now)", usual: provider.DefaultType(w.Region)}
	if !asked {
		q.text = "Server type (no credentials, so stock is unchecked)"
	}
	if !slices.Contains(types, q.usual) {
		q.usual = types[0]
	}
	for _, name := range types {
		c := choice{value: name}
		if price, known := provider.MachinePrice(w.Region, name); known {
			c.note = fmt.Sprintf("%6.2f %s a month", price, provider.Currency)
		}
		q.choices = append(q.choices, c)
	}
	w.InstanceType = w.ask(q)
}

// askAgents starts from the identities in the folder. With none, it starts from usual.
func (w *wizard) askAgents(usual []string) {
	found := scaffold.Discover(os.DirFS(w.dir))
	if found != nil {
		usual = found
	}
	q := question{
		flag: "agents", text: "Agents, by name or number", usual: strings.Join(usual, ", "), many: true,
		check: func(name string) error { _, err := w.source(name); return err },
	}
	for _, name := range slices.Concat(found, identities.Presets) {
		c := choice{name, "cannot be read"}
		if s, err := w.source(name); err == nil {
			c.note = s.Identity.Description
		}
		q.choices = append(q.choices, c)
	}
	for name := range strings.SplitSeq(w.ask(q), ",") {
		s, err := w.source(name)
		if err == nil && !slices.ContainsFunc(w.Agents, func(other scaffold.Source) bool { return other.Name == s.Name }) {
			w.Agents = append(w.Agents, s)
		}
	}
}

func (w *wizard) source(name string) (scaffold.Source, error) {
	if slices.Contains(identities.Presets, name) {
		id, _ := identity.Load(identities.FS, name, "") // a test holds the presets free of problems
		return scaffold.Source{Name: name, Identity: id}, nil
	}
	dir := path.Clean(filepath.ToSlash(name))
	if info, err := os.Stat(filepath.Join(w.dir, dir)); err != nil || !info.IsDir() || !filepath.IsLocal(dir) || dir == "." {
		return scaffold.Source{}, fmt.Errorf("%q is neither a folder in this one nor a preset: %s", name, strings.Join(identities.Presets, ", "))
	}
	id, problems := identity.Load(os.DirFS(w.dir), dir, "")
	if id == nil || problems.Failed() {
		return scaffold.Source{}, cmp.Or(problems.Err(), fmt.Errorf("the folder %s has no identity.yaml", dir))
	}
	return scaffold.Source{Name: "./" + dir, Identity: id}, nil
}

// askVariables asks for each that the identities declare and nothing gives a value.
func (w *wizard) askVariables(given []string) {
	w.Vars = map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if w.Vars[name] = value; !ok {
			w.err = cmp.Or(w.err, errors.New("--var: write NAME=VALUE"))
		}
	}
	known := (&fleet.Fleet{}).Vars()
	maps.Copy(known, w.Vars)
	var missing []string
	for _, a := range w.Agents {
		for _, name := range a.Identity.TemplateVars {
			if known[name] != "" || slices.Contains([]string{"AGENT_NAME", "AGENT_ROLE", "AGENT_EMOJI"}, name) {
				continue
			}
			if known[name] = "asked"; w.input == nil {
				missing = append(missing, "--var "+name+"=VALUE")
			} else {
				w.Vars[name] = w.ask(question{text: fmt.Sprintf("%s, which %s uses", name, a.Name)})
			}
		}
	}
	if missing != nil {
		w.err = cmp.Or(w.err, fmt.Errorf("the identities need values; give %s", strings.Join(missing, " ")))
	}
}

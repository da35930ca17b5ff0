package docs_test

import (
	"maps"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/manual"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
)

// places says where each name was found.
type places map[string]string

func (p places) assertAllIn(t *testing.T, others places, fault string) {
	t.Helper()
	assert.NotEmpty(t, p)
	for name, place := range p {
		if others[name] == "" {
			t.Errorf("%s has %s, %s", place, name, fault)
		}
	}
}

var variable = regexp.MustCompile(`CLAWUP_[A-Z_]+`)

// addVariables counts a variable's _FILE form as the variable, and all secrets as one.
func (p places) addVariables(place, text string) {
	for _, name := range variable.FindAllString(text, -1) {
		if strings.HasPrefix(name, "CLAWUP_SECRET_") {
			name = "CLAWUP_SECRET_"
		}
		p[strings.TrimSuffix(name, "_FILE")] = place
	}
}

func TestVariables_AreThoseOfTheCode(t *testing.T) {
	documented, ofProduct, ofTests := places{}, places{}, places{}
	for _, page := range manual.Pages(t, repo) {
		if page.Path != "CHANGELOG.md" { // which may name one that is gone
			documented.addVariables(page.Path, page.Text)
		}
	}
	for name, text := range sources(t) {
		if isProduct(name) {
			ofProduct.addVariables(name, text)
		} else {
			ofTests.addVariables(name, text)
		}
	}
	ofProduct.assertAllIn(t, documented, "which no page names")
	maps.DeleteFunc(ofTests, func(name, _ string) bool { return !strings.HasPrefix(name, "CLAWUP_TEST_") })
	maps.Copy(ofProduct, ofTests)
	documented.assertAllIn(t, ofProduct, "which no code reads")
}

// described has the types whose keys have tables, by the name in a table's head.
var described = map[string]reflect.Type{
	"clawup.yaml":         reflect.TypeFor[fleet.Manifest](),
	"identity.yaml":       reflect.TypeFor[identity.Manifest](),
	"plugins/<name>.yaml": reflect.TypeFor[registry.Plugin](),
	"hooks":               reflect.TypeFor[registry.Hooks](),
}

// addKeys adds the path of each key, with no step for a list's entry or a map's name.
func (p places) addKeys(path string, of reflect.Type) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		p.addKeys(path, of.Elem())
	case reflect.Struct:
		for field := range of.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
				p[path+"."+key] = of.String()
				if field.Type != described["hooks"] {
					p.addKeys(path+"."+key, field.Type)
				}
			}
		}
	}
}

var (
	keyTable  = regexp.MustCompile("(?m)^\\| Key of `(.+?)` .*\n((?:\\|.*\n)+)")
	firstCell = regexp.MustCompile(`(?m)^\|(.*?)\|`)
	inCode    = regexp.MustCompile("`(.+?)`")
)

func TestKeys_AreThoseOfTheLoader(t *testing.T) {
	documented, read := places{}, places{}
	for name, of := range described {
		read.addKeys(name, of)
	}
	for _, page := range manual.Pages(t, repo) {
		for _, table := range keyTable.FindAllStringSubmatch(page.Text, -1) {
			path := table[1]
			if described[path] == nil {
				path = "clawup.yaml." + path
			}
			for _, cell := range firstCell.FindAllStringSubmatch(table[2], -1) {
				for _, key := range inCode.FindAllStringSubmatch(cell[1], -1) {
					documented[path+"."+strings.ReplaceAll(key[1], "*.", "")] = page.Path
				}
			}
		}
	}
	read.assertAllIn(t, documented, "which has no row in a table headed \"Key of\"")
	documented.assertAllIn(t, read, "which the loader does not read")
}

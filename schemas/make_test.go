package schemas_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/schemas"
)

var update = flag.Bool("update", false, "write the schemas")

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Above       *int               `json:"exclusiveMinimum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Others      any                `json:"additionalProperties,omitempty"` // a schema, or false
}

// examples are offered by editors. They are no enum, since letter case does not matter to clawup.
var examples = map[string][]string{
	"provider": registry.Providers.Names(), "preset": identities.Presets, "personality": identities.Personalities,
	"system": registry.TaskSystems.Names(), "api": registry.ModelAPIs, "network": {"public", "tailscale"},
	"codingAgent": registry.CodingAgents.Names(), "schedule": {"*/15 * * * *", "off"},
}

// maker follows the rules of yamlfile.Decode: any value may be empty, and any single value can be text.
type maker struct {
	t            *testing.T
	descriptions map[string]map[string]string
}

func (m maker) schema(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return m.schema(t.Elem())
	case reflect.Struct:
		return m.object(t)
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, Others: m.schema(t.Elem())}
	case reflect.Slice:
		return &schema{Type: []string{"array", "null"}, Items: m.schema(t.Elem())}
	case reflect.Interface:
		return &schema{}
	case reflect.Bool:
		return &schema{Type: []string{"boolean", "null"}}
	case reflect.Int:
		return &schema{Type: []string{"integer", "null"}, Above: new(0)}
	case reflect.Float64:
		return &schema{Type: []string{"number", "null"}, Above: new(0)}
	}
	return &schema{Type: []string{"string", "number", "boolean", "null"}}
}

func (m maker) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Patterns: map[string]*schema{"^x-": {}}, Others: false}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" {
			break
		}
		property := m.schema(field.Type)
		property.Description, property.Examples = m.descriptions[t.String()][key], examples[key]
		assert.NotEmpty(m.t, property.Description, "describe %s under %s in descriptions.yaml", key, t)
		if s.Properties[key] = property; field.Tag.Get("required") != "" {
			s.Required = append(s.Required, key)
		}
	}
	return s
}

func TestSchemasFollowTheTypes(t *testing.T) {
	m := maker{t: t}
	data, err := os.ReadFile("descriptions.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, &m.descriptions))
	for name, root := range map[string]any{"clawup": fleet.Manifest{}, "identity": identity.Manifest{}} {
		s := m.schema(reflect.TypeOf(root))
		s.Dialect, s.Title, s.Type = "http://json-schema.org/draft-07/schema#", name+".yaml", []string{"object"}
		text, err := json.MarshalIndent(s, "", "  ")
		require.NoError(t, err)
		if text = append(text, '\n'); *update {
			require.NoError(t, os.WriteFile(name+".schema.json", text, 0o644))
		} else if string(text) != strings.ReplaceAll(schemas.Text(name), "\r\n", "\n") {
			t.Errorf("%s.schema.json is stale; run: go test ./schemas -run Follow -update", name)
		}
	}
}

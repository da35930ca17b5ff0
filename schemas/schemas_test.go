package schemas_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/schemas"
)

func check(t *testing.T, name, text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schemas.Text(name)))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource(name, document))
	var value any
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return compiler.MustCompile(name).Validate(value)
}

func TestPresetsPass(t *testing.T) {
	for _, preset := range identities.Presets {
		files, _ := identities.Files(preset)
		assert.NoError(t, check(t, "identity", files["identity.yaml"]), preset)
	}
}

func TestTheOriginalsExamplePasses(t *testing.T) {
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		t.Skip("CLAWUP_TEST_SHARED is not set")
	}
	for name, pattern := range map[string]string{"clawup": "clawup.yaml", "identity": "*/identity.yaml"} {
		files, _ := filepath.Glob(filepath.Join(shared, "corpus", "multi-agent", pattern))
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.NoError(t, check(t, name, string(data)), file)
		}
	}
}

func TestMistakesFail(t *testing.T) {
	const top = "stackName: s\nownerName: O\n"
	require.NoError(t, check(t, "clawup", top+"x-mine: 1\nnotify: {telegram: 12}\nagents: [{preset: null, enabled: false}]"))
	for text, want := range map[string]string{
		top:                               "agents",
		top + "agents: [{modle: m}]":      "modle",
		top + "agents: [{volumeSize: 0}]": "volumeSize",
		top + "agents: [{deps: gh}]":      "deps",
		top + "agents: []\ntasks: {project: Mine}": "system",
	} {
		assert.ErrorContains(t, check(t, "clawup", text), want)
	}
}

package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/identities"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

const (
	manifest = "clawup.yaml"
	engYAML  = "eng/identity.yaml"
)

var small = fakefleet.Small()

func load(t *testing.T, repo fakefleet.Repo) (*fleet.Fleet, problem.List) {
	t.Helper()
	return fleet.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
}

func TestLoad_ReportsEachFaultOnceAtItsPlace(t *testing.T) {
	withSkill := small.Replace(engYAML, "skills: []", "skills: [review]")
	const second = "  - identity: ./eng\n    name: other\n    host: agent-eng\n"
	const token = "ghp_hunter2hunter2hunter2hunter2"
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x]\n"
	for level := 'b'; level < 'k'; level++ {
		bomb += fmt.Sprintf("%c: &%[1]c [%s*%c]\n", level, strings.Repeat(fmt.Sprintf("*%c, ", level-1), 9), level-1)
	}
	for name, tt := range map[string]struct {
		repo fakefleet.Repo
		want string
	}{
		"no manifest":         {fakefleet.Repo{"README.md": "x"}, "clawup.yaml:1:1: there is no clawup.yaml"},
		"empty manifest":      {small.With(manifest, "# nothing\n"), "clawup.yaml:1:1: the file is empty"},
		"two manifests":       {small.With("clawup.yml", small[manifest]), "both clawup.yaml and clawup.yml"},
		"no agents":           {small.With(manifest, fakefleet.Header+"agents: []\n"), "clawup.yaml:6:1: agents is empty"},
		"agents left blank":   {small.With(manifest, fakefleet.Header+"agents:\n"), "clawup.yaml:6:1: agents is empty"},
		"agent for agents":    {small.Replace(manifest, "agents:", "agent:"), `clawup.yaml:6:1: unknown key "agent"; did you mean "agents"?`},
		"swapped letters":     {small.Append(manifest, "    mdoel: x\n"), `clawup.yaml:8:5: unknown key "mdoel"; did you mean "model"?`},
		"snake case":          {small.Replace(manifest, "stackName", "stack_name"), `1:1: unknown key "stack_name"; did you mean "stackName"?`},
		"foreign key":         {small.Append(manifest, "flavour: mint\n"), `clawup.yaml:8:1: warning: unknown key "flavour" is ignored`},
		"missing key":         {small.Replace(engYAML, "role: eng\n", ""), "eng/identity.yaml:1:1: role is missing"},
		"blank value":         {small.Replace(manifest, "ownerName: Owner", `ownerName: ""`), "clawup.yaml:5:1: ownerName is empty"},
		"key twice":           {small.Append(manifest, "region: hel1\n"), `clawup.yaml:8:1: "region" is already set on line 3`},
		"tab":                 {small.Append(manifest, "\tname: x\n"), "clawup.yaml:8:1: a tab indents this line"},
		"Latin-1":             {small.Replace(manifest, "Owner\n", "Ren\xe9\n"), "clawup.yaml:5:15: this is not UTF-8"},
		"second document":     {small.Append(manifest, "---\nregion: x\n"), "clawup.yaml:8:1: a second YAML document"},
		"alias bomb":          {small.Append(manifest, bomb), "expands to more than"},
		"alias cycle":         {small.Append(manifest, "loop: &a [*a]\n"), "clawup.yaml:8:11: this nests deeper"},
		"size with a unit":    {small.Append(manifest, "    volumeSize: 30GB\n"), "8:17: volumeSize must be a number above 0"},
		"size past the most":  {small.Append(manifest, "    volumeSize: 20000\n"), "8:17: volumeSize is in GB, and Hetzner allows at most 10240"},
		"provider":            {small.Replace(manifest, "hetzner", "hetzer"), `2:11: unknown provider "hetzer"; did you mean "hetzner"?`},
		"region":              {small.Replace(manifest, "fsn1", "fns1"), `3:9: unknown region "fns1"; did you mean "fsn1"?`},
		"server type":         {small.Replace(manifest, "cpx22", "cxp22"), `4:15: unknown server type "cxp22"; did you mean "cpx22"?`},
		"newer server type":   {small.Replace(manifest, "cpx22", "cpx72"), `4:15: warning: clawup does not know the server type "cpx72"`},
		"withdrawn type":      {small.Replace(manifest, "cpx22", "cx22"), `warning: Hetzner no longer sells cx22, so a new host cannot be made; did you mean "cx23"?`},
		"type sold afar":      {small.Replace(manifest, "cpx22", "cpx41"), "warning: cpx41 is not sold in fsn1"},
		"plugin":              {small.Append(engYAML, "plugins: [slakc]\n"), `eng/identity.yaml:9:11: unknown plugin "slakc"; did you mean "slack"?`},
		"dep":                 {small.Append(engYAML, "deps: [brave-serch]\n"), `9:8: unknown dep "brave-serch"; did you mean "brave-search"?`},
		"model provider":      {small.Append(manifest, "    model: antropic/x\n"), `8:12: unknown model provider "antropic"`},
		"bare model":          {small.Append(engYAML, "model: opus\n"), `9:8: the model "opus" must be written as provider/model`},
		"preset":              {small.Append(manifest, "  - preset: testr\n"), `8:13: unknown preset "testr"; did you mean "tester"?`},
		"identity folder":     {small.Replace(manifest, "./eng", "./enh"), `7:15: there is no folder "./enh"; did you mean "eng"?`},
		"folder, no file":     {small.Replace(manifest, "./eng", "./docs").With("docs/a.md", "x"), `7:15: the folder "./docs" has no identity.yaml`},
		"no identity":         {small.Append(manifest, "  - name: x\n"), "8:5: this agent has no identity"},
		"duplicate agent":     {small.Append(manifest, "  - identity: ./eng\n    name: Agent-Eng\n"), `9:11: the agent "agent-eng" is already on line 7`},
		"bad name":            {small.Append(manifest, "    name: ../x\n"), `8:11: the name "../x" must be`},
		"unset variable":      {small.Replace(engYAML, "[OWNER_NAME]", "[OWNER_NAME, TEAM]"), "eng/identity.yaml:8:28: the variable TEAM has no value"},
		"undeclared name":     {small.Append("eng/SOUL.md", "é {{OWNER_NAM}} {{OWNER_NAM}}"), "eng/SOUL.md:2:3: warning: {{OWNER_NAM}} is not declared and stays as written; to fill it in, set it under templateVars in clawup.yaml, or did you mean OWNER_NAME?"},
		"missing skill":       {withSkill, `eng/identity.yaml:7:10: the skill "review" is missing; add skills/review/SKILL.md`},
		"no front matter":     {withSkill.With("eng/skills/review/SKILL.md", "# Review\n"), "eng/skills/review/SKILL.md:1:1: OpenClaw skips a skill without front matter"},
		"no description":      {withSkill.With("eng/skills/review/SKILL.md", "---\nname: review\n---\n"), "SKILL.md:2:1: description is missing"},
		"unlisted and bad":    {small.With("eng/skills/review/SKILL.md", "# Review\n"), "SKILL.md:1:1: warning: OpenClaw skips"},
		"two letter cases":    {small.With("eng/soul.md", "x"), "only in letter case"},
		"LFS pointer":         {small.With("eng/logo.png", "version https://git-lfs.github.com/spec/v1\n"), "eng/logo.png:1:1: this is a Git LFS pointer"},
		"large file":          {small.With("eng/big.bin", strings.Repeat("x", identity.MaxFileSize+1)), "eng/big.bin:1:1: the file is larger than the limit of 8 MiB"},
		"link to .env":        {small.With(".env", "K=v").With("eng/notes.md", fakefleet.Link("../.env")), "eng/notes.md:1:1: this symlink leads to a hidden file"},
		"link loop":           {small.With("eng/a", fakefleet.Link("a")), "eng/a:1:1: cannot follow this symlink: its symlinks go round"},
		"link to its parent":  {small.With("eng/up", fakefleet.Link(".")), "nest deeper than the limit"},
		"token in a URL":      {small.Replace(manifest, "./eng", "https://hunter2@example.com/a/b"), "7:15: this URL holds a credential"},
		"schedule":            {small.Append(manifest, "    schedule: TZ=UTC\n"), "8:15: this is not a schedule"},
		"30 February":         {small.Append(manifest, "    schedule: 0 0 30 2 *\n"), "a date that never comes"},
		"floating version":    {small.Append(manifest, "openclawVersion: latest\n"), "8:18: openclawVersion must be one exact version"},
		"reserved variable":   {small.Append(manifest, "    envVars: {HOME: /tmp}\n"), "8:21: clawup sets HOME on the host itself"},
		"cloud token":         {small.Append(manifest, "    envVars:\n      X: ${env:HCLOUD_TOKEN}\n"), "9:10: this would hand an agent a credential of the controller's"},
		"key by convention":   {small.Append(manifest, "    role: clawup\n").Append(engYAML, "requiredSecrets: [key]\n"), "a credential of the controller's"},
		"broken reference":    {small.Append(manifest, "secrets:\n  anthropicApiKey: ${ANTHROPIC_API_KEY}\n"), "9:20: this is not a valid reference"},
		"secret in the open":  {small.Append(manifest, "secrets:\n  anthropicApiKey: hunter2\n"), "9:20: warning: this secret is in the clear"},
		"unneeded secret":     {small.Append(manifest, "    secrets:\n      slackBotToken: ${env:X}\n"), "warning: nothing that this agent uses needs slackBotToken"},
		"plain secrets.yaml":  {small.With("secrets.yaml", "version: 1\nfleet: abcdef12\nrecipient: hunter2\n"), "secrets.yaml:3:12: this is not an age recipient"},
		"token as reference":  {small.Append(manifest, "    envVars:\n      X: ${env:"+token+"}\n"), "9:10: this is a token where a secret's name belongs"},
		"token as key":        {small.Append(manifest, "secrets: {"+token+": x}\n"), "this is a token where"},
		"token required":      {small.Append(engYAML, "requiredSecrets: ["+token+"]\n"), "this is a token where"},
		"token resolved":      {small.Append(manifest, "hooks: {resolve: {"+token+": x}}\n"), "this is a token where"},
		"no-break space":      {small.Replace(manifest, "stackName: ", "stackName:\u00a0"), "clawup.yaml:1:11: this is a no-break space"},
		"coding agent slip":   {small.Append(manifest, "    codingAgent: codx\n"), `8:18: unknown coding agent "codx"; did you mean "codex"?`},
		"other coding agent":  {small.Append(manifest, "    codingAgent: aider\n"), `8:18: warning: unknown coding agent "aider", so none`},
		"hidden owner field":  {small.Append(manifest, "timezone: UTC\ntemplateVars: {TIMEZONE: CET, OWNER_NAME: Owner}\n"), "8:11: warning: timezone has no effect"},
		"token in envVars":    {small.Append(manifest, "    envVars: {X: "+token+"}\n"), "8:18: warning: this secret is in the clear"},
		"misspelt secret":     {small.Append(manifest, "secrets:\n  antropicApiKey: ${env:A}\n  gitlabToken: ${env:B}\n"), `unknown secret "antropicApiKey"; did you mean ANTHROPIC_API_KEY?`},
		"misspelt cloud key":  {small.Append(manifest, "secrets:\n  hcloudTokn: ${env:HZ}\n"), "did you mean HCLOUD_TOKEN?"},
		"cloud key elsewhere": {small.Append(manifest, "secrets:\n  hcloudToken: hunter2\n"), "9:16: warning: this has no effect"},
		"key by another name": {small.Append(manifest, "    envVars:\n      X: ${env:TS}\nsecrets:\n  tailscaleApiKey: ${env:TS}\n"), "9:10: this would hand an agent a credential"},
		"config include":      {small.Append(manifest, "    plugins:\n      slack: {$include: /etc/x}\n"), "$include would read a file on the host"},
		"squad, two types":    {small.Append(manifest, "    instanceType: cx23\n"+second+"    instanceType: cx33\n"), `12:19: the host "agent-eng" is one machine`},
		"squad, two values":   {small.Append(manifest, "    envVars: {A: x}\n"+second+"    envVars: {A: y}\n"), `12:18: agent-eng and other share the gateway of "agent-eng", which has one A`},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := load(t, tt.repo)
			require.Len(t, problems, 1, problems.String())
			assert.Contains(t, problems.String(), tt.want)
			assert.Equal(t, !strings.Contains(tt.want, "warning"), problems.Failed())
			assert.NotContains(t, problems.String(), "hunter2")
		})
	}
}

func TestLoad_ReportsAllFaultsInOneRun(t *testing.T) {
	_, problems := load(t, small.
		Replace(manifest, "fsn1", "fsn").
		Append(manifest, "    volumSize: 1\n  - identity: ./gone\n    model: x\n").
		Replace(engYAML, "skills: []", "skills: [review]").
		Append(engYAML, "plugins: [slak]\n"))
	var places []string
	for _, p := range problems.Only(problem.Error) {
		places = append(places, p.Position.String())
	}
	assert.Equal(t, []string{
		"clawup.yaml:3:9", "clawup.yaml:8:5", "clawup.yaml:9:15", "clawup.yaml:10:12", "eng/identity.yaml:7:10", "eng/identity.yaml:9:11",
	}, places)
}

func TestLoad_NoPathLeavesTheRepo(t *testing.T) {
	const marker = "outside-marker"
	outer := t.TempDir()
	outside := fakefleet.Repo{"x/identity.yaml": fakefleet.Identity("x"), "x/SOUL.md": marker, "x/SKILL.md": marker, "x/clawup.yaml": marker}
	require.NoError(t, os.CopyFS(outer, outside.FS()))
	for name, tt := range map[string]struct {
		repo fakefleet.Repo
		at   string
	}{
		"relative link":     {small.With("eng/SOUL.md", fakefleet.Link("../../x/SOUL.md")), "eng/SOUL.md:1:1"},
		"absolute link":     {small.With("eng/SOUL.md", fakefleet.Link(filepath.Join(outer, "x/SOUL.md"))), "eng/SOUL.md:1:1"},
		"link through link": {small.With("a/up", fakefleet.Link("..")).With("eng/SOUL.md", fakefleet.Link("../a/up/../x/SOUL.md")), "eng/SOUL.md:1:1"},
		"parent folder":     {small.Replace(manifest, "./eng", "../x"), "clawup.yaml:7:15"},
		"absolute folder":   {small.Replace(manifest, "./eng", filepath.Join(outer, "x")), "clawup.yaml:7:15"},
		"linked folder":     {small.Replace(manifest, "./eng", "./out/x").With("out", fakefleet.Link("..")), "clawup.yaml:7:15"},
		"linked manifest":   {small.With(manifest, fakefleet.Link("../x/clawup.yaml")), "clawup.yaml:1:1"},
		"skill path":        {small.Replace(engYAML, "skills: []", "skills: [../../../x]"), "eng/identity.yaml:7:10"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(outer, name)
			require.NoError(t, os.CopyFS(dir, tt.repo.FS()))
			f, problems := fleet.Load(t.Context(), fleet.Tree{FS: os.DirFS(dir)}, nil)
			require.Len(t, problems, 1, problems.String())
			assert.Equal(t, tt.at, problems[0].Position.String())
			assert.Regexp(t, "outside the repo|cannot lead elsewhere", problems.Err())
			assert.NotContains(t, problems.String(), marker)
			for _, h := range f.Hosts {
				assert.NotContains(t, fmt.Sprint(h.Agents[0].Identity.Files), marker)
			}
		})
	}
}

func TestPresets_HaveNoProblems(t *testing.T) {
	for _, name := range append([]string{identities.Base}, identities.Presets...) {
		id, problems := identity.Load(identities.FS, name, "")
		require.NotNil(t, id, name)
		assert.Empty(t, problems, name)
	}
	f, problems := load(t, fakefleet.Repo{manifest: fakefleet.Header + "agents: [{preset: pm}, {preset: eng}, {preset: tester}]\n"})
	assert.Empty(t, problems)
	assert.Len(t, f.Hosts, 3)
}

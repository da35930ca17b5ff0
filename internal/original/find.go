// Package original turns the files of the original tool into a clawup.yaml. It reads only the trees that it is handed.
package original

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// The folders under the user's home in which the original kept manifests and overlays, newest first.
var configDirs = []string{".clawup/configs", ".agent-army/configs"}

// File is one of the original's files.
type File struct {
	Name string // as a message shows it
	Data []byte
}

// Find returns the older manifest with this name in the user's home. With no name it takes the one in dir,
// or else the only one at home.
func Find(dir, home fs.FS, name string) (File, error) {
	if name == "" {
		for _, file := range []string{"agent-army.yaml", "agent-army.json"} {
			if data, err := fs.ReadFile(dir, file); !errors.Is(err, fs.ErrNotExist) {
				return File{file, data}, err
			}
		}
	}
	paths := map[string]string{}
	var names []string
	for _, folder := range configDirs {
		for _, extension := range []string{".yaml", ".json"} {
			found, _ := fs.Glob(home, folder+"/*"+extension) // the pattern is sound
			for _, file := range found {
				// The original left the older copy behind when it changed its name or its format.
				if stem := strings.ToLower(strings.TrimSuffix(path.Base(file), extension)); paths[stem] == "" {
					paths[stem], names = file, append(names, stem)
				}
			}
		}
	}
	slices.Sort(names)
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch file := paths[strings.ToLower(name)]; {
	case file != "":
		data, err := fs.ReadFile(home, file)
		return File{"~/" + file, data}, err
	case names == nil:
		return File{}, fmt.Errorf("found no manifest of the original here, in ~/%s or in ~/%s; give its path, as in `clawup import old/agent-army.json`", configDirs[0], configDirs[1])
	default:
		return File{}, fmt.Errorf("say which of the original's manifests to import, as in `clawup import %s`; there are: %s", names[0], strings.Join(names, ", "))
	}
}

// Overlays returns a stack's plugin overlays, by plugin.
func Overlays(home fs.FS, stack string) (map[string]File, error) {
	for _, folder := range configDirs {
		found, _ := fs.Glob(home, folder+"/*/plugins/*.yaml") // the pattern is sound
		overlays := map[string]File{}
		for _, file := range found {
			if !strings.EqualFold(path.Dir(file), folder+"/"+stack+"/plugins") {
				continue
			}
			data, err := fs.ReadFile(home, file)
			if err != nil {
				return nil, fmt.Errorf("reading a plugin overlay: %w", err)
			}
			overlays[strings.TrimSuffix(path.Base(file), ".yaml")] = File{"~/" + file, data}
		}
		if len(overlays) > 0 {
			return overlays, nil
		}
	}
	return nil, nil
}

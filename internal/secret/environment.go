package secret

import (
	"fmt"
	"os"
	"strings"
)

// FromEnv returns the variable of this name, or the content of the file that NAME_FILE names. It is "" if neither is set.
func FromEnv(getenv func(string) string, name string) (string, error) {
	value, file := getenv(name), getenv(name+"_FILE")
	if file == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("both %s and %[1]s_FILE are set: keep one of the two", name)
	}
	data, err := os.ReadFile(file)
	if pathErr, ok := err.(*os.PathError); ok { //nolint:errorlint // ReadFile does not wrap it
		// The path stays out, since people put the secret itself in the wrong variable.
		return "", fmt.Errorf("%s_FILE must name a file that can be read: %w", name, pathErr.Err)
	}
	return strings.TrimRight(string(data), "\r\n"), err
}

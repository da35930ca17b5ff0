package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// Decode reads a result. It refuses a key that was not asked for, such as another branch or pull request.
func Decode(result []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(result))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("it does not have the shape that was asked for: %w", err)
	}
	return nil
}

// Why is a sentence that is fit to publish, unlike the detail.
func (e *TaskError) Why() string {
	switch {
	case e.Malformed:
		return "The agent's result was malformed twice."
	case e.TimedOut:
		return "The agent did not finish within `work.turnTimeout`."
	}
	return "The agent's turn failed."
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// EndOf is the last room bytes of a command's output, without its colours.
func EndOf(output string, room int) string {
	output = strings.TrimSpace(colours.ReplaceAllString(output, ""))
	if len(output) > room {
		output = "…" + strings.ToValidUTF8(output[len(output)-room:], "")
	}
	return output
}

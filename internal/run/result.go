package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/gateway"
)

const mostResultBytes = 256 << 10

// Decode reads a result. It refuses a key that was not asked for, such as another branch or pull request.
func Decode(result []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(result))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("it does not have the shape that was asked for: %w", err)
	}
	return nil
}

var objectStart = regexp.MustCompile("(?m)(?:^|(?i:```json)\\s*)\\{")

// resultIn returns the last JSON object that starts a line or a code block, with clean applied to each of its strings.
func resultIn(answer string, clean func(string) string) (json.RawMessage, error) {
	if len(answer) > gateway.MaxAnswer {
		return nil, fmt.Errorf("the answer is longer than %d MiB", gateway.MaxAnswer>>20)
	}
	var object any
	err, end := errors.New("the answer holds no JSON object"), 0
	for _, match := range objectStart.FindAllStringIndex(answer, -1) {
		if start := match[1] - 1; start >= end {
			decoder := json.NewDecoder(strings.NewReader(answer[start:]))
			decoder.UseNumber()
			object = nil
			if err = decoder.Decode(&object); err == nil {
				end = start + int(decoder.InputOffset())
				continue
			}
			// What lies inside a broken object is not the result.
			end = len(answer)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				end = start + int(syntax.Offset)
			}
			err = fmt.Errorf("it is not valid JSON: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	result := encode(cleanStrings(object, clean))
	if len(result) > mostResultBytes {
		return nil, fmt.Errorf("it is longer than %d KB", mostResultBytes>>10)
	}
	return result, nil
}

func cleanStrings(value any, clean func(string) string) any {
	switch value := value.(type) {
	case string:
		return clean(value)
	case []any:
		for i := range value {
			value[i] = cleanStrings(value[i], clean)
		}
	case map[string]any:
		cleaned := make(map[string]any, len(value))
		for key, item := range value {
			cleaned[clean(key)] = cleanStrings(item, clean)
		}
		return cleaned
	}
	return value
}

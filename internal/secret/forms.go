package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ShortestEncoded is the length below which a value, or its code, is found in ordinary text.
const ShortestEncoded = 8

// Forms lists a value as it is, escaped, in hex and in base64, and the lines of it that are not boilerplate.
func Forms(value string) []string {
	inJSON, _ := json.Marshal(value) // a string always marshals
	inLog := strconv.Quote(value)
	forms := []string{value, string(inJSON[1 : len(inJSON)-1]), inLog[1 : len(inLog)-1], url.QueryEscape(value), url.PathEscape(value)}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 20 && !strings.HasPrefix(line, "-----") && !strings.Contains(line, `": "`) {
			forms = append(forms, line)
		}
	}
	if len(value) >= ShortestEncoded {
		inHex := hex.EncodeToString([]byte(value))
		forms = append(append(forms, inHex, strings.ToUpper(inHex)), inBase64(value)...)
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// What comes before a value shifts its base64 in one of three ways, and tools wrap long lines of it.
func inBase64(value string) (forms []string) {
	const piece = 24
	for shift := range 3 {
		whole := []byte(value[shift:])
		whole = whole[:len(whole)/3*3]
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			text := encoding.EncodeToString(whole)
			if len(text) >= ShortestEncoded {
				forms = append(forms, text)
			}
			for ; len(text) >= piece && len(value) < 400; text = text[piece:] {
				forms = append(forms, text[:piece])
			}
		}
	}
	return forms
}

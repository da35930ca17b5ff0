package cli

import "strings"

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func listOrDash(names []string) string {
	if len(names) == 0 {
		return "-"
	}
	return strings.Join(names, ", ")
}

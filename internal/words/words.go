// Package words has the turns of phrase that plans, reports and commands share.
package words

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Count is "1 agent" or "2 agents".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some lists at most limit names, each through format, and counts the rest.
func Some(names []string, limit int, format func(string) string) string {
	shown := make([]string, min(len(names), limit))
	for i := range shown {
		shown[i] = format(names[i])
	}
	if rest := len(names) - len(shown); rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), rest)
	}
	return strings.Join(shown, ", ")
}

// List is Some for names that need no escaping.
func List(names []string, limit int) string {
	return Some(names, limit, func(name string) string { return name })
}

// Capital is text with its first letter in upper case.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Exact is "950" or "12,345".
func Exact(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Exact(n/1000), n%1000)
}

// Tokens is "950", "12.3k" or "2M": three digits at most.
func Tokens(n int) string {
	size, units := float64(n), []string{"", "k", "M", "B"}
	for ; math.Abs(size) >= 999.5 && len(units) > 1; units = units[1:] {
		size /= 1000
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(size, 'g', 3, 64), 64) // it was a number just now
	return strconv.FormatFloat(rounded, 'f', -1, 64) + units[0]
}

var symbols = map[string]string{"EUR": "€", "USD": "$"}

// Money is "€1,234.50", for an amount that is not negative.
func Money(amount float64, currency string) string {
	cents := int(math.Round(amount * 100))
	return fmt.Sprintf("%s%s.%02d", cmp.Or(symbols[currency], currency+" "), Exact(cents/100), cents%100)
}

// Lasting is "0.4 s", "42 s" or "3 min 5 s".
func Lasting(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", max(d.Seconds(), 0.1))
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	}
	return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
}

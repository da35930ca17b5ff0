package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// The pictures are SVG with plain attributes, since the pages' policy allows no inline style.

// span is a part of a meter, in percent.
type span struct {
	Tone     string
	X, Width float64
	count    int
}

func meter(spans ...span) []span {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.count == 0 })
	total, before := 0, 0
	for _, s := range spans {
		total += s.count
	}
	for i, s := range spans {
		spans[i].X, spans[i].Width = percent(before, total), percent(s.count, total)
		before += s.count
	}
	return spans
}

func percent(part, whole int) float64 {
	return math.Round(1e4*float64(part)/float64(max(whole, 1))) / 100
}

// chart has a bar for each day.
type chart struct {
	Bars          []bar
	Top, Half     int // of the scale
	Total         int
	From, Between string // the days at the left end and in the middle
	To            string
}

type bar struct {
	Day          string
	Tokens       int
	X, Y, Height float64 // in percent
}

func newChart(days []int, last time.Time) (c chart) {
	if len(days) == 0 {
		return c
	}
	c.Top = roundUp(slices.Max(days))
	for i, tokens := range days {
		height := max(percent(tokens, c.Top), float64(rank(tokens > 0)))
		c.Bars = append(c.Bars, bar{last.UTC().AddDate(0, 0, i+1-len(days)).Format("Jan 2"), tokens, percent(i, len(days)), 100 - height, height})
		c.Total += tokens
	}
	c.Half, c.From, c.Between, c.To = c.Top/2, c.Bars[0].Day, c.Bars[len(days)/2].Day, c.Bars[len(days)-1].Day
	return c
}

// roundUp returns a round number whose half is round too.
func roundUp(n int) int {
	unit := 1
	for n > 10*unit {
		unit *= 10
	}
	return max((n+2*unit-1)/(2*unit), 1) * 2 * unit
}

// spark is a path of strokes, one for each of the last 14 days, in a box of 56 by 16.
func spark(days []int) string {
	days = days[max(0, len(days)-14):]
	var path strings.Builder
	for i, tokens := range days {
		fmt.Fprintf(&path, "M%d 16v-%d", 4*i+2, 1+15*tokens/max(slices.Max(days), 1))
	}
	return path.String()
}

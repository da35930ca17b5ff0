package spend_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/spend"
	"github.com/clawup/clawup/internal/words"
)

func at(t *testing.T, zone, clock string) time.Time {
	in, err := time.LoadLocation(zone)
	require.NoError(t, err)
	when, err := time.ParseInLocation("2006-01-02 15:04", clock, in)
	require.NoError(t, err)
	return when
}

func TestTally_CountsNothingTwice(t *testing.T) {
	now := at(t, "Pacific/Auckland", "2027-01-05 09:00")
	cal, hours := spend.Calendar{Now: now, Days: 2}, func(n time.Duration) time.Time { return now.Add(-n * time.Hour).UTC() }
	turns := []spend.Turn{
		{Subject: "acme/shop#1", Began: hours(2), Ended: hours(1), Tokens: spend.Tokens{Input: 100}},
		{Subject: "Acme/Shop#1", Began: hours(10), Ended: hours(8), Tokens: spend.Tokens{Input: 1000}}, // across midnight
		{Subject: "acme/fleet#2", Began: hours(1), Ended: hours(1), Tokens: spend.Tokens{Input: 5}, Aside: true},
		{Subject: "acme/shop#0", Began: hours(40), Ended: hours(40), Tokens: spend.Tokens{Input: 7}},
	}
	days := func(sessions map[string]gateway.Usage) []int {
		a := cal.Tally("eng", sessions, turns)
		assert.Equal(t, []spend.Subject{
			{Subject: "acme/shop#1", Turns: 2, Tokens: spend.Tokens{Input: 1100}}, {Subject: "acme/fleet#2", Turns: 1, Tokens: spend.Tokens{Input: 5}},
		}, a.Subjects)
		return []int{a.Days[0].Tokens.Counted(), a.Today().Counted()}
	}
	assert.Equal(t, []int{900, 235}, days(map[string]gateway.Usage{"2027-01-04": {Input: 900}, "2027-01-05": {Input: 200, CacheRead: 300}}))
	assert.Equal(t, []int{0, 105}, days(map[string]gateway.Usage{}), "the transcripts are gone")
	assert.Equal(t, []int{0, 1105}, days(nil), "the gateway is down")
}

func TestCalendar_EndsADayWhereTheClocksDo(t *testing.T) {
	for _, tt := range [][3]string{
		{"Europe/Berlin", "2027-03-28 00:30", "2027-03-29 00:00"},
		{"America/Havana", "2027-03-13 23:30", "2027-03-14 01:00"},
	} {
		assert.True(t, at(t, tt[0], tt[2]).Equal(spend.Calendar{Now: at(t, tt[0], tt[1])}.Tomorrow()), tt)
	}
}

func TestTokens_AreShownInThreeDigits(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 1000: "1k", 12_345: "12.3k", 999_600: "1M", 2e6: "2M", 1e12: "1000B"} {
		assert.Equal(t, want, words.Tokens(n))
	}
}

func TestBySubject_JoinsOneRepoInAnyLetterCase(t *testing.T) {
	report := spend.Report{Agents: []spend.Agent{
		{Name: "eng", Subjects: []spend.Subject{{Subject: "acme/shop#1", Tokens: spend.Tokens{Input: 100}}}},
		{Name: "qa", Subjects: []spend.Subject{{Subject: "Acme/Shop#1", Tokens: spend.Tokens{Input: 20}}}},
	}}
	assert.Equal(t, spend.Table{{"acme/shop#1", "120", "eng, qa"}}, report.BySubject(5, strings.TrimSpace)[1:])
}

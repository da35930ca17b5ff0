package gateway

import (
	"context"
	"math/rand/v2"
	"time"
)

// Daily returns the tokens in all of an agent's sessions, deleted ones too, by date in a time zone, from a date on.
// The gateway counts in the background. If it has not caught up within patience, whole is false.
func (c *Client) Daily(ctx context.Context, agent, zone, from string, patience time.Duration) (days map[string]Usage, whole bool, err error) {
	for attempt, began := 0, time.Now(); ; attempt++ {
		var summary struct {
			Daily []struct {
				Date string `json:"date"`
				Usage
			} `json:"daily"`
			Cache struct {
				Status string `json:"status"`
			} `json:"cacheStatus"`
		}
		// The gateway repeats its answer to the same range, even one that it knows is stale. No range that ends this late has been asked for.
		until := began.AddDate(2, 0, rand.IntN(1_000_000)).Format(time.DateOnly)
		err := c.call(ctx, "usage.cost", struct {
			Agent string `json:"agentId"`
			Mode  string `json:"mode"`
			Zone  string `json:"timeZone"`
			From  string `json:"startDate"`
			Until string `json:"endDate"`
		}{agent, "specific", zone, from, until}, &summary)
		if err != nil {
			return nil, false, err
		}
		if whole = summary.Cache.Status == "fresh"; whole || time.Since(began) >= patience {
			days = map[string]Usage{}
			for _, day := range summary.Daily {
				days[day.Date] = day.Usage
			}
			return days, whole, nil
		}
		if err := pause(ctx, attempt); err != nil {
			return nil, false, err
		}
	}
}

// Usage counts tokens.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
}

// Add returns the sum.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}

// Total is the number of tokens of all kinds.
func (u Usage) Total() int { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

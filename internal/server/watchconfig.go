package server

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A sweep of 1,000 hosts takes 40 of the 60 requests that Hetzner grants in a minute, so none comes more often.
const shortestSweep, usualSweep = time.Minute, 5 * time.Minute

// watchFromEnv reads the settings of sweeps and backups, after the controller's.
func (c *Config) watchFromEnv(getenv func(string) string) error {
	var faults []error
	get := func(name, usual string) string { return cmp.Or(strings.TrimSpace(getenv(name)), usual) }
	var err error
	if every := strings.ToLower(get("CLAWUP_DRIFT_INTERVAL", usualSweep.String())); every == "off" {
		c.SweepEvery, c.OnlyBudgets = usualSweep, true
	} else if c.SweepEvery, err = time.ParseDuration(every); err != nil || c.SweepEvery < shortestSweep {
		faults = append(faults, errors.New("CLAWUP_DRIFT_INTERVAL is not a time of a minute or more: write it as 5m or 1h, or off"))
	}
	if c.Backups.Keep, err = strconv.Atoi(get("CLAWUP_BACKUP_KEEP", "7")); err != nil || c.Backups.Keep < 1 {
		faults = append(faults, errors.New("CLAWUP_BACKUP_KEEP is not a number of 1 or more: set it to how many backups to keep"))
	}
	c.Backups.Dir = get("CLAWUP_BACKUP_DIR", "")
	switch schedule := get("CLAWUP_BACKUP_SCHEDULE", ""); {
	case strings.EqualFold(schedule, "off") || schedule == "" && c.Backups.Dir == "":
	case schedule == "" || c.Backups.Dir == "":
		faults = append(faults, errors.New("CLAWUP_BACKUP_SCHEDULE and CLAWUP_BACKUP_DIR go together: set both, or neither"))
	case c.Controller.Key == nil:
		faults = append(faults, errors.New("CLAWUP_BACKUP_SCHEDULE is set, and a backup needs the fleet key: set CLAWUP_KEY"))
	default:
		// With the zone given here, one in the variable is an error and not the parser's panic.
		parsed, err := cron.ParseStandard("TZ=UTC " + schedule)
		if err != nil || strings.HasPrefix(schedule, "@every") || parsed.Next(time.Now()).IsZero() {
			faults = append(faults, errors.New(`CLAWUP_BACKUP_SCHEDULE is not a schedule: write five cron fields in UTC, such as "0 3 * * *"`))
		}
		c.Backups.Schedule = parsed
	}
	return errors.Join(faults...)
}

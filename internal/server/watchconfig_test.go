package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
)

func TestSettingsOfSweepsAndBackups(t *testing.T) {
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	with := func(name, value string) (server.Config, string) {
		env := map[string]string{"CLAWUP_KEY": key.Reveal(), "CLAWUP_BACKUP_SCHEDULE": "0 3 * * *", "CLAWUP_BACKUP_DIR": "backups"}
		env[name] = value
		config, err := server.FromEnv(func(name string) string { return env[name] })
		return config, err.Error() // the App's own variables are missing
	}
	config, faults := with("", "")
	assert.NotRegexp(t, "BACKUP|DRIFT", faults)
	assert.Equal(t, 5*time.Minute, config.SweepEvery)
	assert.Equal(t, "2027-01-02T03:00:00Z", config.Backups.Schedule.Next(time.Date(2027, 1, 1, 4, 0, 0, 0, time.UTC)).Format(time.RFC3339))
	config, _ = with("CLAWUP_DRIFT_INTERVAL", "Off")
	assert.Equal(t, []any{5 * time.Minute, true}, []any{config.SweepEvery, config.OnlyBudgets})

	for name, values := range map[string][]string{
		"CLAWUP_DRIFT_INTERVAL":  {"5", "10s", "-1h"},
		"CLAWUP_BACKUP_KEEP":     {"0", "all"},
		"CLAWUP_BACKUP_SCHEDULE": {"", "nightly", "TZ=UTC", "0 3 30 2 *", "@every 1s"},
		"CLAWUP_BACKUP_DIR":      {""},
		"CLAWUP_KEY":             {""},
	} {
		for _, value := range values {
			_, faults := with(name, value)
			assert.Contains(t, faults, name, value)
		}
	}
}

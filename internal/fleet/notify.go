package fleet

// Notify is where the owner hears of failures and recoveries.
type Notify struct {
	Slack    string `yaml:"slack"`
	Telegram string `yaml:"telegram"`
}

func (l *loading) checkNotify() {
	if l.Notify.Slack != "" && l.Notify.Telegram != "" {
		l.errorf(l.At.In("notify", "telegram"), "alerts go to one place; keep slack or telegram")
	}
}

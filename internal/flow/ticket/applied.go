package ticket

// Applied has the next Route wait for the hosts that were out of reach, since an apply may have brought them up.
func (f *Flow) Applied(fleetRepo string) {
	seats := &f.desk(fleetRepo).seats
	for agent, s := range seats.Range {
		if s.(*seat).down.Load() {
			seats.Delete(agent) // a job under way keeps the old one, and so still leaves the agent out
		}
	}
}

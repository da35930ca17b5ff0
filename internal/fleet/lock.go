package fleet

// LockName is the file that pins remote identities and ClawHub skills.
const LockName = "clawup.lock"

// pins is what a fleet has read from that file.
type pins struct{}

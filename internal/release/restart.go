package release

import "slices"

// NeedsRestart reports whether going from old to r takes a restart of the gateway. All else is read while it runs.
func (r *Release) NeedsRestart(old *Release) bool {
	return r.Runtime.NodeSHA256 != old.Runtime.NodeSHA256 ||
		r.Runtime.OpenClawVersion != old.Runtime.OpenClawVersion ||
		!slices.Equal(r.Env, old.Env) ||
		!slices.Equal(r.envSecrets(), old.envSecrets()) ||
		!r.Tools.startLike(old.Tools)
}

// startLike compares what is put in place while the gateway is stopped.
func (t Tools) startLike(old Tools) bool {
	return slices.EqualFunc(t.Programs, old.Programs, func(a, b Program) bool { return a.Folder() == b.Folder() }) &&
		slices.EqualFunc(t.Hooks, old.Hooks, func(a, b Hook) bool { return a.Digest == b.Digest }) &&
		slices.Equal(t.Plugins, old.Plugins) && slices.Equal(t.Files, old.Files)
}

func (r *Release) envSecrets() []EnvVar {
	var stamps []EnvVar
	for _, s := range r.Secrets {
		if s.Env != "" {
			stamps = append(stamps, EnvVar{s.Env, s.Name + s.Stamp})
		}
	}
	return stamps
}

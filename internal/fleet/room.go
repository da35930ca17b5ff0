package fleet

const maxVariables = 500_000

// With errors, and this many problems, a look at the other agents would only cost time.
const enoughProblems = 2 * MaxAgents

// usage counts what the manifest says once and each agent gets a copy of.
type usage struct{ bytes, variables int }

// hasRoomFor counts an entry towards the fleet's limits before any work is spent on it. If it is false, there is an error.
func (l *loading) hasRoomFor(entry int, src *source) bool {
	l.used.variables += len(l.TemplateVars) + len(l.Agents[entry].EnvVars)
	if src != nil && src.identity != nil {
		for _, f := range src.identity.Files {
			l.used.bytes += len(f.Data)
		}
	}
	switch {
	case l.used.bytes > MaxSize:
		l.errorf(l.At.In("agents"), "the agents' files pass the limit of %d MiB in all; have agents download large files instead", MaxSize>>20)
	case l.used.variables > maxVariables:
		l.errorf(l.At.In("agents", entry), "with this agent the fleet passes the limit of %d variables in all; keep under templateVars only those that most agents need", maxVariables)
	default:
		return len(l.problems) <= enoughProblems || !l.problems.Failed()
	}
	return false
}

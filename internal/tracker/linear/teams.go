package linear

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/tracker"
)

var uuid = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// among takes keys and ids. An empty list holds every team.
func (t team) among(names []string) bool {
	return len(names) == 0 || tracker.Has(names, t.Key) || tracker.Has(names, t.ID)
}

func anyTeam(names []string) filter {
	var each []filter
	for _, name := range names {
		if uuid.MatchString(name) {
			each = append(each, filter{"id": filter{"eq": strings.ToLower(name)}})
		} else {
			each = append(each, filter{"key": filter{"eqIgnoreCase": name}})
		}
	}
	return filter{"or": each}
}

// scope returns the board's teams. Only a project has none: a board is never the whole workspace.
func (b *board) scope(ctx context.Context) ([]string, error) {
	if len(b.teams) > 0 || b.project != "" {
		return b.teams, nil
	}
	if b.only.Load() == nil {
		var data struct{ Teams page[team] }
		if _, err := ask(ctx, b.Shared(), `query { teams(first: 20) { nodes { id key } } }`, variables{}, &data); err != nil {
			return nil, err
		}
		if seen := data.Teams.Nodes; len(seen) != 1 {
			var keys []string
			for _, t := range seen {
				keys = append(keys, t.Key)
			}
			slices.Sort(keys)
			return nil, tracker.Refuse("name a team or a project on Linear under tasks; the teams that this account sees: %s", cmp.Or(strings.Join(keys, ", "), "none"))
		}
		b.only.Store(&data.Teams.Nodes[0].ID)
	}
	return []string{*b.only.Load()}, nil
}

// home returns where a new ticket goes: the team, and the project's id if the board is a project.
func (b *board) home(ctx context.Context) (team, string, error) {
	if b.project != "" {
		return b.projectHome(ctx)
	}
	names, err := b.scope(ctx)
	var data struct{ Teams page[team] }
	if err == nil {
		query := `query($filter: TeamFilter) { teams(first: 20, filter: $filter) { nodes { ` + teamFields + `} } }`
		_, err = ask(ctx, b.Shared(), query, variables{Filter: anyTeam(names)}, &data)
	}
	var first team
	for _, name := range slices.Backward(names) {
		i := slices.IndexFunc(data.Teams.Nodes, func(t team) bool { return t.among([]string{name}) })
		if i < 0 {
			return team{}, "", cmp.Or(err, tracker.Refuse("this account sees no team on Linear with the key %q", name))
		}
		first = data.Teams.Nodes[i]
	}
	return first, "", err
}

func (b *board) projectHome(ctx context.Context) (team, string, error) {
	var data struct {
		Projects page[struct {
			ID    string
			Teams page[team]
		}]
	}
	query := `query($name: String!) { projects(first: 5, filter: {name: {eqIgnoreCase: $name}}) { nodes { id teams(first: 10) { nodes { ` + teamFields + `} } } } }`
	if _, err := ask(ctx, b.Shared(), query, variables{Name: b.project}, &data); err != nil {
		return team{}, "", err
	}
	if len(data.Projects.Nodes) > 1 && len(b.teams) == 0 {
		return team{}, "", tracker.Refuse("several projects on Linear are named %q: name the team too", b.project)
	}
	for _, project := range data.Projects.Nodes {
		slices.SortFunc(project.Teams.Nodes, func(a, b team) int { return cmp.Compare(a.Key, b.Key) })
		for _, t := range project.Teams.Nodes {
			if t.among(b.teams[:min(1, len(b.teams))]) {
				return t, project.ID, nil
			}
		}
	}
	return team{}, "", tracker.Refuse("this account sees no project %q on Linear, or not in that team", b.project)
}

// States are those of the team that gets new tickets.
func (b *board) States(ctx context.Context) ([]tracker.State, error) {
	t, _, err := b.home(ctx)
	return t.states(), err
}

// states sorts the team's own list too.
func (t team) states() (states []tracker.State) {
	slices.SortStableFunc(t.States.Nodes, func(a, b state) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Position, b.Position))
	})
	for _, s := range t.States.Nodes {
		states = append(states, s.state())
	}
	return states
}

// rank puts Duplicate after Canceled, so that a ticket is never cancelled as one.
func rank(s state) int {
	return slices.Index([]string{"triage", "backlog", "unstarted", "started", "completed", "canceled", "duplicate"}, s.Type)
}

func (t team) stateID(wanted string) (string, error) {
	i, err := tracker.FindState(t.states(), wanted)
	if err != nil {
		return "", err
	}
	return t.States.Nodes[i].ID, nil
}

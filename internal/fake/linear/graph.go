package linear

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

func (s *Server) root(user node) node {
	mutation := func(result string, act func(user, input node) (node, error)) resolver {
		return func(args node) (any, error) {
			made, err := act(user, args["input"].(node))
			return node{"success": true, result: made}, err
		}
	}
	return node{
		"viewer": user, "users": s.users, "teams": s.teams, "projects": s.projects, "issueLabels": s.labels, "issues": s.issues,
		"issue":               resolver(func(args node) (any, error) { return s.issue(args["id"]) }),
		"issueCreate":         mutation("issue", s.createIssue),
		"commentCreate":       mutation("comment", s.createComment),
		"issueLabelCreate":    mutation("issueLabel", s.createLabel),
		"issueRelationCreate": mutation("issueRelation", s.createRelation),
		"issueUpdate": resolver(func(args node) (any, error) {
			issue, err := s.issue(args["id"])
			if err != nil {
				return nil, err
			}
			return node{"success": true}, s.update(issue, args["input"].(node))
		}),
	}
}

func (s *Server) issue(id any) (node, error) {
	for _, field := range []string{"id", "identifier"} {
		if issue := find(s.issues, field, id); issue != nil {
			return issue, nil
		}
	}
	return nil, badInput("Entity not found: Issue")
}

var uuid4 = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

// idFor takes the client's id once.
func (s *Server) idFor(kind string, among []node, in node) (string, error) {
	id, given := in["id"].(string)
	switch {
	case !given:
		return s.newID(), nil
	case !uuid4.MatchString(id):
		return "", badInput("id must be a UUID")
	case find(among, "id", id) != nil:
		return "", badInput("conflict on insert of " + kind)
	}
	return id, nil
}

func (s *Server) createIssue(user, in node) (node, error) {
	id, err := s.idFor("Issue", s.issues, in)
	team := find(s.teams, "id", in["teamId"])
	if err != nil {
		return nil, err
	} else if team == nil {
		return nil, badInput("Entity not found: Team")
	}
	key := fmt.Sprintf("%s-%d", team["key"], len(s.issues)+1)
	issue := node{
		"id": id, "identifier": key, "url": s.URL + "/issue/" + key, "team": team, "creator": user, "createdAt": time.Now(), "priority": 0,
		"state": find(team["states"].([]node), "name", "Todo"), "labels": []node{}, "comments": []node{}, "inverseRelations": []node{}, "children": []node{},
		"project": find(s.projects, "id", in["projectId"]), "parent": find(s.issues, "id", in["parentId"]),
	}
	for field := range strings.FieldsSeq("description assignee archivedAt trashed externalUserCreator asksExternalUserRequester botActor") {
		issue[field] = nil
	}
	if err := s.update(issue, in); err != nil {
		return nil, err
	}
	if parent := find(s.issues, "id", in["parentId"]); parent != nil {
		parent["children"] = append(parent["children"].([]node), issue)
	}
	s.issues = append(s.issues, issue)
	return issue, nil
}

func (s *Server) update(issue, in node) error {
	for field, value := range in {
		ids, _ := value.([]any)
		switch field {
		case "title", "description", "priority":
			issue[field] = value
		case "assigneeId":
			issue["assignee"] = find(s.users, "id", value)
		case "stateId":
			state := find(issue["team"].(node)["states"].([]node), "id", value)
			if state == nil {
				return badInput("Discrepancy between issue team and state")
			}
			issue["state"] = state
		case "labelIds", "addedLabelIds":
			for _, id := range ids {
				label := find(s.labels, "id", id)
				if label == nil {
					return badInput("Entity not found: IssueLabel")
				}
				issue["labels"] = append(issue["labels"].([]node), label)
			}
		case "removedLabelIds":
			issue["labels"] = slices.DeleteFunc(issue["labels"].([]node), func(label node) bool { return slices.Contains(ids, label["id"]) })
		}
	}
	issue["updatedAt"] = time.Now()
	return nil
}

// createComment leaves the issue's updatedAt alone, so that no client comes to rely on it.
func (s *Server) createComment(user, in node) (node, error) {
	id, err := s.idFor("Comment", s.comments, in)
	if err != nil {
		return nil, err
	}
	issue, err := s.issue(in["issueId"])
	if err != nil {
		return nil, err
	}
	comment := node{"id": id, "body": in["body"], "user": user, "externalUser": nil, "botActor": nil, "createdAt": time.Now(), "updatedAt": time.Now()}
	s.comments, issue["comments"] = append(s.comments, comment), append(issue["comments"].([]node), comment)
	return comment, nil
}

func (s *Server) createLabel(_, in node) (node, error) {
	team := find(s.teams, "id", in["teamId"])
	for _, label := range s.labels {
		if holds(label["name"], "eqIgnoreCase", in["name"]) && (label["team"] == nil || label["team"].(node)["id"] == team["id"]) {
			return nil, badInput("duplicate label name")
		}
	}
	s.labels = append(s.labels, node{"id": s.newID(), "name": in["name"], "team": team})
	return s.labels[len(s.labels)-1], nil
}

func (s *Server) createRelation(_, in node) (node, error) {
	id, err := s.idFor("IssueRelation", s.relations, in)
	from, to := find(s.issues, "id", in["issueId"]), find(s.issues, "id", in["relatedIssueId"])
	if err != nil {
		return nil, err
	} else if from == nil || to == nil {
		return nil, badInput("Entity not found: Issue")
	}
	relation := node{"id": id, "type": in["type"], "issue": from, "relatedIssue": to}
	s.relations, to["inverseRelations"] = append(s.relations, relation), append(to["inverseRelations"].([]node), relation)
	return relation, nil
}

package trello

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const maxText = 16384

var notFound = refusal{http.StatusNotFound, "The requested resource was not found."}

func invalid(field string) refusal {
	return refusal{http.StatusBadRequest, "invalid value for " + field}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handler func(request) any) { mux.Handle(pattern, s.serve(handler)) }
	onCard := func(method, path string, handler func(request, *card) any) {
		route(method+" /cards/{card}"+path, func(q request) any {
			c := s.card(q.PathValue("card"))
			if c == nil {
				return notFound
			} else if method != "GET" {
				c.Active = time.Now()
			}
			return handler(q, c)
		})
	}
	route("GET /members/me", func(q request) any { return q.by })
	route("GET /boards/"+Board, s.getBoard)
	route("GET /boards/"+Board+"/cards/{filter}", s.listCards)
	route("GET /boards/"+Board+"/actions", func(q request) any { return s.listActions(q, nil) })
	route("POST /cards", s.createCard)
	route("POST /webhooks", s.createHook)
	route("POST /labels", s.createLabel)
	route("POST /checklists", s.createChecklist)
	route("POST /checklists/{id}/checkItems", s.createItem)
	onCard("GET", "", func(q request, c *card) any { return q.shown(c) })
	onCard("PUT", "", s.updateCard)
	onCard("GET", "/actions", s.listActions)
	onCard("POST", "/actions/comments", s.createComment)
	onCard("POST", "/idLabels", func(q request, c *card) any { return s.addLabel(c, q.in["value"]) })
	onCard("DELETE", "/idLabels/{id}", func(q request, c *card) any {
		c.Labels = slices.DeleteFunc(c.Labels, func(l named) bool { return l.ID == q.PathValue("id") })
		return c
	})
	onCard("POST", "/idMembers", func(q request, c *card) any {
		if slices.Contains(c.Members, q.in["value"]) || find(s.members, func(m *member) bool { return m.ID == q.in["value"] }) == nil {
			return invalid("value")
		}
		c.Members = append(c.Members, q.in["value"])
		return c
	})
	onCard("DELETE", "/idMembers/{id}", func(q request, c *card) any {
		c.Members = slices.DeleteFunc(c.Members, func(id string) bool { return id == q.PathValue("id") })
		return c
	})
	return mux
}

func (q request) asks(parameter, value string) bool {
	return slices.Contains(strings.Split(q.URL.Query().Get(parameter), ","), value)
}

// shown has only the fields that the query asks for.
func (q request) shown(c *card) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(c) // plain data
	_ = json.Unmarshal(data, &fields)
	asked := append(strings.Split(q.URL.Query().Get("fields"), ","), "id")
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool {
		return !slices.Contains(asked, name) && (name != "checklists" || !q.asks(name, "all"))
	})
	return fields
}

// newest returns the page that limit and before ask for, newest first.
func newest[T any](q request, items []*T, id func(*T) string, keep func(*T) bool) []*T {
	page, query := []*T{}, q.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit"))
	for _, item := range slices.Backward(items) {
		if len(page) < min(cmp.Or(limit, 50), 1000) && id(item) < cmp.Or(query.Get("before"), "z") && keep(item) {
			page = append(page, item)
		}
	}
	return page
}

func (s *Server) getBoard(request) any {
	var memberships []map[string]string
	for _, m := range s.members {
		memberships = append(memberships, map[string]string{"idMember": m.ID, "memberType": m.kind})
	}
	return map[string]any{"id": s.boardID, "lists": s.lists, "labels": s.labels, "members": s.members, "memberships": memberships}
}

func (s *Server) listCards(q request) any {
	out := []any{}
	for _, c := range newest(q, s.cards, func(c *card) string { return c.ID }, func(c *card) bool { return !c.Closed || q.PathValue("filter") == "all" }) {
		out = append(out, q.shown(c))
	}
	return out
}

func (s *Server) listActions(q request, of *card) any {
	since, _ := time.Parse(time.RFC3339, q.URL.Query().Get("since"))
	return newest(q, s.actions, func(a *action) string { return a.ID }, func(a *action) bool {
		return (of == nil || a.Data.Card.ID == of.ID) && a.Date.After(since) && q.asks("filter", a.kind)
	})
}

func (s *Server) hasList(id string) bool {
	return slices.ContainsFunc(s.lists, func(l named) bool { return l.ID == id })
}

func (s *Server) createCard(q request) any {
	if !s.hasList(q.in["idList"]) || utf8.RuneCountInString(q.in["desc"]) > maxText {
		return invalid("idList or desc")
	}
	c := s.addCard(q.in["idList"], q.in["name"])
	c.Desc = q.in["desc"]
	for id := range strings.SplitSeq(q.in["idLabels"], ",") {
		s.addLabel(c, id)
	}
	s.record("createCard", q.by, c)
	return c
}

func (s *Server) updateCard(q request, c *card) any {
	list := cmp.Or(q.in["idList"], c.List)
	if !s.hasList(list) || utf8.RuneCountInString(q.in["desc"]) > maxText {
		return invalid("idList or desc")
	}
	if desc, given := q.in["desc"]; given {
		c.Desc = desc
	}
	c.List, c.Name = list, cmp.Or(q.in["name"], c.Name)
	return c
}

func (s *Server) createComment(q request, c *card) any {
	if length := utf8.RuneCountInString(q.in["text"]); length == 0 || length > maxText {
		return invalid("text")
	}
	a := s.record("commentCard", q.by, c)
	a.Data.Text = q.in["text"]
	return a
}

// addLabel records no action: Trello lists none for it.
func (s *Server) addLabel(c *card, id string) any {
	i := slices.IndexFunc(s.labels, func(l named) bool { return l.ID == id })
	if i < 0 || slices.Contains(c.Labels, s.labels[i]) {
		return invalid("value")
	}
	c.Labels = append(c.Labels, s.labels[i])
	return c
}

// createLabel takes a name twice, as Trello does.
func (s *Server) createLabel(q request) any {
	if q.in["idBoard"] != s.boardID {
		return invalid("idBoard")
	}
	s.labels = append(s.labels, named{s.newID(), q.in["name"]})
	return s.labels[len(s.labels)-1]
}

func (s *Server) createChecklist(q request) any {
	c, list := s.card(q.in["idCard"]), &checklist{named: named{s.newID(), q.in["name"]}}
	if c == nil {
		return invalid("idCard")
	}
	c.Checklists, c.Active = append(c.Checklists, list), time.Now()
	return list
}

func (s *Server) createItem(q request) any {
	for _, c := range s.cards {
		if list := find(c.Checklists, func(l *checklist) bool { return l.ID == q.PathValue("id") }); list != nil {
			list.Items, c.Active = append(list.Items, named{s.newID(), q.in["name"]}), time.Now()
			return list.Items[len(list.Items)-1]
		}
	}
	return notFound
}

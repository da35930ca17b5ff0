package hetzner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// maxLabels is assumed: Hetzner documents no figure.
const maxLabels = 64

type object = map[string]any

type call struct {
	*http.Request
	body  []byte
	fault Fault
}

func readCall(r *http.Request) (call, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	return call{Request: r, body: body}, err
}

// A handler runs with the Cloud locked.
type handler func(call) (object, *apiError)

type apiError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Details object `json:"details"`
}

var statusOf = map[string]int{
	"json_error": 400, "unauthorized": 401, "forbidden": 403, "resource_limit_exceeded": 403, "not_found": 404,
	"uniqueness_error": 409, "conflict": 409, "resource_unavailable": 412, "locked": 423, "protected": 423,
	"rate_limit_exceeded": 429, "server_error": 500, "bad_gateway": 502, "maintenance": 503, "timeout": 504,
	"unknown_error": 500, "unavailable": 503,
}

func fail(code, message string) *apiError { return &apiError{Code: code, Message: message} }

func invalid(field, message string) *apiError {
	return &apiError{"invalid_input", fmt.Sprintf("invalid input in field '%s'", field),
		object{"fields": []object{{"name": field, "messages": []string{message}}}}}
}

func withBody[B any](handle func(call, B) (object, *apiError)) handler {
	return func(req call) (object, *apiError) {
		var body B
		if len(req.body) > 0 {
			if err := json.Unmarshal(req.body, &body); err != nil {
				return nil, fail("json_error", err.Error())
			}
		}
		return handle(req, body)
	}
}

// on makes a handler for the resource whose id is in the path.
func on[T, B any](all map[int64]*T, handle func(call, *T, B) (object, *apiError)) handler {
	return withBody(func(req call, body B) (object, *apiError) {
		id, _ := strconv.ParseInt(req.PathValue("id"), 10, 64) // nothing has the id 0
		if all[id] == nil {
			return nil, fail("not_found", "resource not found")
		}
		return handle(req, all[id], body)
	})
}

func byID[T any](all map[int64]*T) []*T {
	var items []*T
	for _, id := range slices.Sorted(maps.Keys(all)) {
		items = append(items, all[id])
	}
	return items
}

// describer gives what lists filter on and what must be unique.
type describer[T any] func(*T) (name string, labels map[string]string)

// list filters by name and labels, and returns one page.
func list[T any](req call, key string, all []*T, describe describer[T]) (object, *apiError) {
	query := req.URL.Query()
	selector := map[string]string{}
	var absent []string
	for term := range strings.FieldsFuncSeq(query.Get("label_selector"), func(r rune) bool { return r == ',' }) {
		if key, ok := strings.CutPrefix(term, "!"); ok {
			absent = append(absent, key)
			continue
		}
		key, value, ok := strings.Cut(term, "=")
		if selector[key] = value; !ok || checkLabels(selector) != nil {
			return nil, invalid("label_selector", "the stand-in takes only key=value and !key terms")
		}
	}
	found := []*T{}
	for _, item := range all {
		name, labels := describe(item)
		matches := !query.Has("name") || query.Get("name") == name
		for key, value := range selector {
			got, ok := labels[key]
			matches = matches && ok && got == value
		}
		for _, key := range absent {
			_, ok := labels[key]
			matches = matches && !ok
		}
		if matches {
			found = append(found, item)
		}
	}
	page, _ := strconv.Atoi(query.Get("page"))
	perPage, _ := strconv.Atoi(query.Get("per_page"))
	page, perPage = max(page, 1), min(cmp.Or(max(perPage, 0), 25), 50)
	last := max(1, (len(found)+perPage-1)/perPage)
	pagination := object{"page": page, "per_page": perPage, "last_page": last, "total_entries": len(found), "previous_page": nil, "next_page": nil}
	if page > 1 {
		pagination["previous_page"] = page - 1
	}
	if page < last {
		pagination["next_page"] = page + 1
	}
	return object{key: found[min((page-1)*perPage, len(found)):min(page*perPage, len(found))], "meta": object{"pagination": pagination}}, nil
}

func checkLabels(labels map[string]string) *apiError {
	if len(labels) > maxLabels {
		return invalid("labels", "too many labels")
	}
	all := object{} // each call compiles its patterns
	for key, value := range labels {
		all[key] = value
	}
	if _, err := hcloud.ValidateResourceLabels(all); err != nil {
		return invalid("labels", err.Error())
	}
	return nil
}

// checkIdentity checks the name and labels of a resource that is new or changed.
func checkIdentity[T any](all map[int64]*T, id int64, item *T, describe describer[T]) *apiError {
	name, labels := describe(item)
	if name == "" {
		return invalid("name", "Missing data for required field.")
	}
	for otherID, other := range all {
		if otherName, _ := describe(other); otherID != id && otherName == name {
			return fail("uniqueness_error", "name is already used")
		}
	}
	return checkLabels(labels)
}

// labelsOr returns the labels of a request, which replace the whole set, or else the old ones.
func labelsOr(given *map[string]string, old map[string]string) map[string]string {
	if given != nil {
		return *given
	}
	return old
}

package ec2

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// call is a request in EC2's query protocol.
type call struct {
	url.Values
	body          []byte
	keyID, region string // from the signature, which is not checked
}

var credentialScope = regexp.MustCompile(`Credential=([^/]*)/\d+/([^/]+)/`)

func readCall(r *http.Request) (req call, err error) {
	if req.body, err = io.ReadAll(io.LimitReader(r.Body, 1<<20)); err != nil {
		return req, err
	}
	if scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization")); scope != nil {
		req.keyID, req.region = scope[1], scope[2]
	}
	req.Values, err = url.ParseQuery(string(req.body))
	return req, err
}

func (c call) action() string { return c.Get("Action") }
func (c call) writes() bool   { return !strings.HasPrefix(c.action(), "Describe") }

func (c call) number(name string) int {
	n, _ := strconv.Atoi(c.Get(name)) // none is 0
	return n
}

// list reads name.1, name.2 and so on.
func (c call) list(name string) []string { return c.column(name, "") }

// column reads name.1<field>, name.2<field> and so on.
func (c call) column(name, field string) (values []string) {
	for i := 1; c.Has(fmt.Sprint(name, ".", i, field)); i++ {
		values = append(values, c.Get(fmt.Sprint(name, ".", i, field)))
	}
	return values
}

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func (c call) tags(name string) (tags []tag) {
	for i, key := range c.column(name, ".Key") {
		tags = append(tags, tag{key, c.Get(fmt.Sprint(name, ".", i+1, ".Value"))})
	}
	return tags
}

// withTags returns a new list, and leaves the old one to the states that share it.
func withTags(old, added []tag) ([]tag, *apiError) {
	tags := slices.Clone(old)
	for _, t := range added {
		if len(t.Key) > 128 || len(t.Value) > 256 {
			return nil, fail("InvalidParameterValue", "a tag's key has at most 128 characters, and its value 256")
		}
		tags = append(slices.DeleteFunc(tags, func(other tag) bool { return other.Key == t.Key }), t)
	}
	if len(tags) > 50 {
		return nil, fail("TagLimitExceeded", "a resource has at most 50 tags")
	}
	return tags, nil
}

func tagValue(tags []tag, key string) (string, bool) {
	if i := slices.IndexFunc(tags, func(t tag) bool { return t.Key == key }); i >= 0 {
		return tags[i].Value, true
	}
	return "", false
}

// filtered keeps the items that pass the call's filters. Of wildcards, it knows only a * at the end.
func filtered[T any](req call, all []T, describe func(T) (fields map[string]string, tags []tag)) []T {
	kept := slices.Clone(all)
	for i, name := range req.column("Filter", ".Name") {
		patterns := req.list(fmt.Sprint("Filter.", i+1, ".Value"))
		kept = slices.DeleteFunc(kept, func(item T) bool {
			fields, tags := describe(item)
			value, ok := fields[name]
			if key, isTag := strings.CutPrefix(name, "tag:"); isTag {
				value, ok = tagValue(tags, key)
			}
			return !ok || !slices.ContainsFunc(patterns, func(pattern string) bool {
				prefix, wild := strings.CutSuffix(pattern, "*")
				return value == pattern || wild && strings.HasPrefix(value, prefix)
			})
		})
	}
	return kept
}

// object is the body of a reply. A key of "a>b" nests, and a slice repeats the innermost element.
type object map[string]any

func (o object) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	err := e.EncodeToken(start)
	for key, value := range o {
		if outer, inner, nested := strings.Cut(key, ">"); nested {
			key, value = outer, object{inner: value}
		}
		err = cmp.Or(err, e.EncodeElement(value, element(key)))
	}
	return cmp.Or(err, e.EncodeToken(start.End()))
}

func element(name string) xml.StartElement { return xml.StartElement{Name: xml.Name{Local: name}} }

func (o object) send(w io.Writer, name string) {
	if err := xml.NewEncoder(w).EncodeElement(o, element(name)); err != nil {
		panic(err) // the values are this package's own
	}
}

type apiError struct {
	Code    string
	Message string
}

var statusOf = map[string]int{
	"AuthFailure": 401, "UnauthorizedOperation": 403, "InternalError": 500, "InsufficientInstanceCapacity": 500,
	"Unavailable": 503, "RequestLimitExceeded": 503,
}

func fail(code, message string) *apiError { return &apiError{code, message} }

func (e *apiError) send(w http.ResponseWriter) {
	w.WriteHeader(cmp.Or(statusOf[e.Code], http.StatusBadRequest))
	object{"Errors>Error": e}.send(w, "Response")
}

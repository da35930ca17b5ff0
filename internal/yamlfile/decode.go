package yamlfile

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/problem"
)

// Decode fills the struct that out points to, by its yaml tags, as far as the document allows.
// A field tagged `required:"true"` must be present and, if it is a string, not blank.
// One tagged `long:"true"` may have any number of entries.
// A key that is close to a known one is an error, and any other unknown key a warning.
func (d *Document) Decode(out any, problems *problem.List) {
	d.decode(d.root, out, "the file", problems)
}

func (d *Document) decode(node *yaml.Node, out any, name string, problems *problem.List) {
	top := decoder{doc: d, problems: new(problem.List), anchors: new(int)}
	top.value(node, reflect.ValueOf(out).Elem(), name)
	if top.givenUp() {
		problems.Errorf(problem.Start(d.file), "the file has more than the limit of %d faults and unknown keys, and was not read to its end", maxFaults)
	}
	*problems = append(*problems, *top.problems...)
}

// maxFaults leaves each agent of the largest fleet a few unknown keys.
const maxFaults = 20_000

type decoder struct {
	doc      *Document
	problems *problem.List
	anchors  *int // unknown keys that draw no warning
	long     bool
}

func (d decoder) givenUp() bool { return len(*d.problems)+*d.anchors > maxFaults }

func (d decoder) value(written *yaml.Node, out reflect.Value, name string) {
	node := deref(written)
	if isNull(node) || d.givenUp() {
		return
	}
	expect := func(kind yaml.Kind, what string) bool {
		if node.Kind != kind {
			d.problems.Errorf(d.doc.position(written), "%s must be %s", name, what)
		}
		return node.Kind == kind
	}
	fits := func(items int) bool {
		ok := items <= maxItems || d.long || out.Type().Elem().Kind() == reflect.Struct
		if !ok {
			d.problems.Errorf(d.doc.position(written), "%s has more than the limit of %d entries; remove some", name, maxItems)
		}
		return ok
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(written, out.Elem(), name)
	case reflect.Struct:
		if expect(yaml.MappingNode, "a map of key: value lines") {
			d.fields(node, out)
		}
	case reflect.Map:
		if expect(yaml.MappingNode, "a map of key: value lines") && fits(len(entries(node))) {
			d.mapping(node, out)
		}
	case reflect.Slice:
		if expect(yaml.SequenceNode, "a list, such as [a, b] or lines that start with a dash") && fits(len(node.Content)) {
			out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))
			for i, item := range node.Content {
				d.value(item, out.Index(i), "an entry of "+name)
			}
		}
	case reflect.Interface:
		d.free(written, out, name)
	default:
		if expect(yaml.ScalarNode, "a single value; put quotes around it if it starts with { or [") {
			d.scalar(written, out, name)
		}
	}
}

func (d decoder) scalar(written *yaml.Node, out reflect.Value, name string) {
	text := deref(written).Value
	switch out.Kind() {
	case reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			out.SetBool(true)
		case "false", "no", "off":
			out.SetBool(false)
		default:
			d.problems.Errorf(d.doc.position(written), "%s must be true or false", name)
		}
	case reflect.Int, reflect.Float64:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		switch {
		case err != nil || math.IsNaN(number) || number <= 0 || number > math.MaxInt32:
			d.problems.Errorf(d.doc.position(written), "%s must be a number above 0, with no unit", name)
		case out.Kind() == reflect.Float64:
			out.SetFloat(number)
		case number != math.Trunc(number):
			d.problems.Errorf(d.doc.position(written), "%s must be a whole number", name)
		default:
			out.SetInt(int64(number))
		}
	default:
		if strings.Contains(text, "\x00") {
			d.problems.Errorf(d.doc.position(written), "%s holds a NUL character; remove it", name)
			return
		}
		out.SetString(text)
	}
}

// free decodes a value of unknown shape into what JSON can hold. Dates and numbers keep their spelling.
func (d decoder) free(written *yaml.Node, out reflect.Value, name string) {
	node := deref(written)
	var shape reflect.Type
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		shape = reflect.TypeFor[map[string]any]()
	case node.Kind == yaml.SequenceNode:
		shape = reflect.TypeFor[[]any]()
	case tag == "!!bool":
		shape = reflect.TypeFor[bool]()
	case (tag == "!!int" || tag == "!!float") && isJSONNumber(node.Value):
		out.Set(reflect.ValueOf(json.Number(node.Value)))
		return
	default:
		shape = reflect.TypeFor[string]()
	}
	value := reflect.New(shape).Elem()
	d.value(written, value, name)
	out.Set(value)
}

func isJSONNumber(text string) bool {
	var number float64
	return json.Unmarshal([]byte(text), &number) == nil
}

// distinct returns the pairs that count, and reports a key that is written twice.
func (d decoder) distinct(mapping *yaml.Node) []entry {
	first := make(map[string]int, len(mapping.Content)/2)
	return slices.DeleteFunc(entries(mapping), func(e entry) bool {
		if d.givenUp() {
			return true
		}
		if e.key.Kind != yaml.ScalarNode {
			d.problems.Errorf(d.doc.position(e.key), "a key must be plain text; put quotes around a value that starts with {{")
			return true
		}
		line, seen := first[e.key.Value]
		if !seen {
			first[e.key.Value] = e.key.Line
		} else if !e.merged {
			d.problems.Errorf(d.doc.position(e.key), "%q is already set on line %d; keep one of the two", e.key.Value, line)
		}
		return seen
	})
}

func (d decoder) mapping(node *yaml.Node, out reflect.Value) {
	out.Set(reflect.MakeMapWithSize(out.Type(), len(node.Content)/2))
	for _, e := range d.distinct(node) {
		item := reflect.New(out.Type().Elem()).Elem()
		if v := deref(e.value); item.Kind() == reflect.Interface && v.Style == 0 && (strings.EqualFold(v.Value, "yes") || strings.EqualFold(v.Value, "no")) {
			item.Set(reflect.ValueOf(strings.EqualFold(v.Value, "yes"))) // but on and off are words in many plugins' settings
		} else {
			d.value(e.value, item, e.key.Value)
		}
		out.SetMapIndex(reflect.ValueOf(e.key.Value), item)
	}
}

func (d decoder) fields(node *yaml.Node, out reflect.Value) {
	s := schemaOf(out.Type())
	given := make([]bool, len(s.keys))
	for _, e := range d.distinct(node) {
		key := e.key.Value
		if d.givenUp() || strings.HasPrefix(key, "x-") {
			continue
		}
		if i := slices.Index(s.keys, key); i >= 0 {
			value := deref(e.value)
			blank := value.Kind == yaml.ScalarNode && (isNull(value) || strings.TrimSpace(value.Value) == "")
			if kind := out.Field(i).Kind(); blank && s.required[i] && kind != reflect.Slice && kind != reflect.Map {
				d.problems.Errorf(d.doc.position(e.key), "%s is empty; give it a value", key)
			} else {
				decoder{d.doc, d.problems, d.anchors, s.long[i]}.value(e.value, out.Field(i), key)
			}
			given[i] = true
		} else if meant, ok := problem.Nearest(key, s.keys); ok {
			d.problems.Errorf(d.doc.position(e.key), "unknown key %q; did you mean %q?", key, meant)
			given[slices.Index(s.keys, meant)] = true
		} else if e.value.Anchor != "" { // like an x- key, it only holds what aliases use
			*d.anchors++
		} else {
			d.problems.Warnf(d.doc.position(e.key), "unknown key %q is ignored", key)
		}
	}
	for i, key := range s.keys {
		if s.required[i] && !given[i] && !d.givenUp() {
			d.problems.Errorf(d.doc.position(node), "%s is missing; add it here", key)
		}
	}
}

// schema describes a struct's fields, by index.
type schema struct {
	keys           []string
	required, long []bool
}

var schemas sync.Map

func schemaOf(t reflect.Type) *schema {
	if known, ok := schemas.Load(t); ok {
		return known.(*schema)
	}
	s := &schema{}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" {
			break // fields that do not come from the file follow those that do
		}
		s.keys = append(s.keys, key)
		s.required = append(s.required, field.Tag.Get("required") != "")
		s.long = append(s.long, field.Tag.Get("long") != "")
	}
	schemas.Store(t, s)
	return s
}

package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// value is one place in the file. Reading it never returns an error: the first
// mistake is kept, and from then on every value reads as absent.
//
// The schema, not the file, decides how deep reading goes, so aliases that nest
// or loop are never expanded.
type value struct {
	node       *yaml.Node // nil: not in the file
	path       string
	line       int
	firstError *error
}

// load returns the file's only document.
func load(data []byte) (value, error) {
	if len(data) > maxFileSize {
		return value{}, errors.New("the file is larger than 1 MiB; check that it is the configuration, and shorten it")
	}
	root := value{line: 1, firstError: new(error)}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root.node == nil:
			return value{}, errors.New("line 1: the file has no settings; add at least project and accountNamespace")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return value{}, syntaxError(data, err)
		case document.Content[0].ShortTag() == "!!null": // a stray "---"
		case root.node != nil:
			return value{}, fmt.Errorf(`line %d: a second document starts here; remove the "---" and keep one set of settings`, document.Line)
		default:
			root = root.child(document.Content[0], "", document.Content[0].Line)
		}
	}
}

func (v value) child(node *yaml.Node, path string, line int) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{node: node, path: path, line: line, firstError: v.firstError}
}

func (v value) absent() bool { return v.node == nil || *v.firstError != nil }

// fail records a mistake, as a sentence whose subject is v.
func (v value) fail(format string, args ...any) {
	if *v.firstError != nil {
		return
	}
	subject := v.path
	if subject == "" {
		subject = "the file"
	}
	*v.firstError = fmt.Errorf("line %d: %s %s", v.line, subject, fmt.Sprintf(format, args...))
}

// is reports whether v is there and of the kind; any other kind is a mistake.
func (v value) is(kind yaml.Kind, mend string) bool {
	switch {
	case v.absent():
	case v.node.ShortTag() == "!!null":
		v.fail("has no value; write %s, or remove it", mend)
	case v.node.Style&yaml.TaggedStyle != 0 && v.node.Tag != "!!str":
		v.fail("has the tag %.40q; remove the tag", v.node.Tag)
	case v.node.Kind != kind:
		v.refuse(mend)
	default:
		return true
	}
	return false
}

// refuse records that v is not what mend describes.
func (v value) refuse(mend string) {
	switch v.node.Kind {
	case yaml.MappingNode:
		v.fail("can't hold keys; write %s", mend)
	case yaml.SequenceNode:
		v.fail("can't be a list; write %s", mend)
	default:
		v.fail("can't be %.48q; write %s", v.node.Value, mend)
	}
}

func (v value) list() []value {
	if !v.is(yaml.SequenceNode, "a list, such as [a, b]") {
		return nil
	}
	elements := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		elements[i] = v.child(node, fmt.Sprintf("%s[%d]", v.path, i), node.Line)
	}
	return elements
}

func (v value) filledList() []value {
	elements := v.list()
	if len(elements) == 0 {
		v.fail("is empty; add an app, or remove the whole store")
	}
	return elements
}

// once returns v's text, which must not have been seen in its list before.
func (v value) once(seen map[string]bool, text string) string {
	if seen[text] {
		v.fail("repeats %.48q; remove one", text)
	}
	seen[text] = true
	return text
}

type entry struct{ key, value value }

// entries returns a mapping's keys and values, in the file's order.
func (v value) entries() []entry {
	if !v.is(yaml.MappingNode, `"key: value" lines, indented alike`) {
		return nil
	}
	var entries []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child(pair[0], v.path, pair[0].Line)
		name := key.node.Value
		switch {
		case key.node.Kind != yaml.ScalarNode || key.node.ShortTag() == "!!null":
			key.fail("has a key that is not text; write a name, in quotes")
		case key.node.ShortTag() == "!!merge":
			key.fail(`merges with "<<", which hides what overrides what; write the keys out`)
		case lines[name] != 0:
			key.fail("has the key %.48q twice, first on line %d; remove or rename one", name, lines[name])
		}
		if v.absent() {
			return nil
		}
		lines[name] = key.line
		key.path = strings.TrimSpace("a key of " + v.path)
		entries = append(entries, entry{key, v.child(pair[1], strings.TrimPrefix(fmt.Sprintf("%s.%.64s", v.path, name), "."), key.line)})
	}
	return entries
}

// object is a mapping whose keys are all known.
type object struct {
	value
	byKey map[string]value
}

func (v value) fields(known ...string) object {
	fields := object{v, map[string]value{}}
	for _, entry := range v.entries() {
		name := entry.key.node.Value
		if !slices.Contains(known, name) {
			v.child(v.node, v.path, entry.key.line).fail("has the unknown key %.48q; %s", name, suggest(name, known))
			break
		}
		fields.byKey[name] = entry.value
	}
	return fields
}

func (o object) get(key string) value {
	if v, ok := o.byKey[key]; ok {
		return v
	}
	return value{firstError: o.firstError}
}

func (o object) need(key string) value {
	v := o.get(key)
	if v.node == nil {
		o.fail("lacks the key %s; add it", key)
	}
	return v
}

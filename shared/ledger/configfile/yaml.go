package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// read fills a struct from the text's only document, less the keys to ignore,
// and then calls check. It adds the line to a mistake from either step.
func read(text []byte, into any, ignore []string, check func() *catalog.Mistake) error {
	if err := checkCost(text); err != nil {
		return err
	}
	root, err := onlyDocument(text)
	if err != nil {
		return err
	}
	if countNodes(root) > 2*maxValues+1 { // no memory would be left for the values
		return errors.New("line 1: the file " + tooManyValues)
	}
	for i := min(len(root.Content), 100) - 2; i >= 0; i -= 2 { // a file with more keys is refused anyway
		if slices.Contains(ignore, root.Content[i].Value) {
			root.Content = slices.Delete(root.Content, i, i+2)
		}
	}
	d := decoder{line: root.Line}
	if m := d.decode(root, reflect.ValueOf(into).Elem()); m != nil {
		return fmt.Errorf("line %d: %w", d.line, m)
	}
	if m := check(); m != nil {
		return fmt.Errorf("line %d: %w", lineOf(root, root.Line, m.Path), m)
	}
	return nil
}

// WithLine adds the line to a mistake that was found later, in text that Parse or ParseCatalog has accepted.
func WithLine(text []byte, m *catalog.Mistake) error {
	root, err := onlyDocument(text)
	if err != nil {
		return err
	}
	return fmt.Errorf("line %d: %w", lineOf(root, root.Line, m.Path), m)
}

func onlyDocument(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for parser := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(text, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if node := document.Content[0]; node.ShortTag() != "!!null" { // a stray "---" starts an empty document
			if root != nil {
				return nil, fmt.Errorf(`line %d: a second document starts here; remove the "---" and keep one set of settings`, document.Line)
			}
			root = node
		}
	}
	return cmp.Or(root, &yaml.Node{Kind: yaml.MappingNode, Line: 1}), nil
}

// checkCost refuses text that would take too much memory to parse: the parser
// spends up to 500 bytes on a key, list element or comment of two bytes. Each of
// those needs a punctuation mark, so counting marks gives an upper bound.
func checkCost(text []byte) error {
	text = bytes.ReplaceAll(text, []byte{0}, nil) // the parser reads UTF-16 too
	values, line, last := 0, 1, byte(0)
	for i, c := range text {
		switch {
		case c == '\n':
			line++
		case c == '%' && bytes.HasPrefix(text[i:], []byte("%TAG")): // its text would be copied into every tag
			return fmt.Errorf("line %d: there is a %%TAG directive; remove it", line)
		case c == ':' && (last == ',' || last == '{'): // this key has been counted
			last = c
		case strings.IndexByte(",:[{?#", c) >= 0, c == '-' && i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] > '~'):
			if values, last = values+1, c; values > maxValues {
				return fmt.Errorf("line %d: the file %s", line, tooManyValues)
			}
		}
	}
	return nil
}

func countNodes(node *yaml.Node) int {
	n := 1
	for _, child := range node.Content {
		n += countNodes(child)
	}
	return n
}

// lineOf follows a path as far as the file has it.
func lineOf(node *yaml.Node, line int, path []string) int {
	node = cmp.Or(node.Alias, node)
	for i, child := range node.Content {
		switch {
		case len(path) == 0:
		case node.Kind == yaml.SequenceNode && path[0] == strconv.Itoa(i):
			return lineOf(child, child.Line, path[1:])
		case node.Kind == yaml.MappingNode && i%2 == 0 && path[0] == cmp.Or(child.Alias, child).Value:
			return lineOf(node.Content[i+1], child.Line, path[1:])
		}
	}
	return line
}

// syntaxError names the causes that the parser's message doesn't reveal, and
// the line where the parser gives none.
func syntaxError(text []byte, problem string) error {
	causes := [][2]string{
		{`(?m)^ *\t[ \t]*[^\s#]`, "YAML can't be indented with tabs; use spaces"},
		{`(?m)^[^#\n]*[\x{a0}\x{3000}]`, "there is a no-break or wide space; retype the line's spaces"},
		{"(?m)^```", "there is a Markdown fence; remove it"},
		{`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\x{fffd}]`, "there is a character that YAML can't read; save the file as plain UTF-8 text"},
	}
	if alias := regexp.MustCompile(`^unknown anchor '(.{1,100})'`).FindStringSubmatch(problem); alias != nil {
		causes = [][2]string{{regexp.QuoteMeta("*" + alias[1]), problem + "; define it above, or write the value out"}}
	}
	for _, cause := range causes {
		if at := regexp.MustCompile(cause[0]).FindIndex(text); at != nil {
			return fmt.Errorf("line %d: %s", 1+bytes.Count(text[:at[0]], []byte("\n")), cause[1])
		}
	}
	if !strings.HasPrefix(problem, "line ") {
		problem = "line 1: " + problem
	}
	return fmt.Errorf("%.200s; check the indentation, colons, quotes and brackets around there", problem)
}

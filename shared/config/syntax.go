package config

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// Causes of syntax errors that the parser's own message doesn't reveal. They
// are looked for only in a file that it has refused.
var hiddenCauses = []struct{ pattern, message string }{
	{`(?m)^ *\t[ \t]*[^\s#]`, "YAML can't be indented with tabs; use spaces"},
	{`(?m)^[^#\n]*[\x{a0}\x{3000}]`, "there is a no-break or wide space; retype the line's spaces"},
	{"(?m)^```", "there is a Markdown fence; remove it"},
}

// syntaxError adds the mend, and the line where the parser gives none.
func syntaxError(data []byte, err error) error {
	lineAt := func(offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }
	for _, cause := range hiddenCauses {
		if at := regexp.MustCompile(cause.pattern).FindIndex(data); at != nil {
			return fmt.Errorf("line %d: %s", lineAt(at[0]), cause.message)
		}
	}
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(problem, "line ") {
		if alias := regexp.MustCompile(`^unknown anchor '(.*)' referenced`).FindStringSubmatch(problem); alias != nil {
			return fmt.Errorf("line %d: %s; define it above, or write the value out", lineAt(bytes.Index(data, []byte("*"+alias[1]))), problem)
		}
		if at := regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\x{fffd}]`).FindIndex(data); at != nil {
			return fmt.Errorf("line %d: %s; save the file as plain UTF-8 text", lineAt(at[0]), problem)
		}
		problem = "line 1: " + problem
	}
	return fmt.Errorf("%s; check the indentation, colons, quotes and brackets around there", problem)
}

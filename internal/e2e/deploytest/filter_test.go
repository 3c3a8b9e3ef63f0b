package deploytest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// matches evaluates as much of Cloud Logging's query language as the alerts use.
// In that language NOT binds tightest, then OR, and AND last.
func matches(t *testing.T, filter string, entry map[string]any) bool {
	t.Helper()
	q := &query{t: t, entry: entry, tokens: filterTokens.FindAllString(filter, -1)}
	result := q.expression(q.comparison)
	equal(t, "the unread end of the filter", strings.Join(q.tokens, " "), "")
	return result
}

var filterTokens = regexp.MustCompile(`"[^"]*"|[\w.]+|!=|>=|\S`)

type query struct {
	t      *testing.T
	entry  map[string]any
	tokens []string
}

func (q *query) next() string {
	if len(q.tokens) == 0 {
		q.t.Fatal("the filter ends too early")
	}
	token := q.tokens[0]
	q.tokens = q.tokens[1:]
	return token
}

func (q *query) accept(token string) bool {
	return len(q.tokens) > 0 && q.tokens[0] == token && q.next() == token
}

// expression reads operands joined by AND and OR. An operand is a comparison,
// or, on the right of an operator, a value.
func (q *query) expression(operand func() bool) bool {
	all := true
	for more := true; more; more = q.accept("AND") {
		some := false
		for more := true; more; more = q.accept("OR") {
			some = q.term(operand) || some
		}
		all = all && some
	}
	return all
}

func (q *query) term(operand func() bool) bool {
	switch {
	case q.accept("NOT"):
		return !q.term(operand)
	case q.accept("("):
		result := q.expression(operand)
		equal(q.t, "the token after a group", q.next(), ")")
		return result
	}
	return operand()
}

func (q *query) comparison() bool {
	var field any = q.entry
	for name := range strings.SplitSeq(q.next(), ".") {
		object, _ := field.(map[string]any)
		field = object[name]
	}
	operator, got := q.next(), strings.ToLower(fmt.Sprint(field))
	return q.term(func() bool {
		want := strings.ToLower(strings.Trim(q.next(), `"`))
		switch {
		case field == nil:
			return false
		case operator == ":":
			return want == "*" || strings.Contains(got, want)
		case operator == "=", operator == "!=":
			return (got == want) == (operator == "=")
		case operator == ">=" && want == "error":
			return got == "error"
		}
		equal(q.t, "the operator", operator, ">=")
		limit, err := strconv.ParseFloat(want, 64)
		check(q.t, err)
		return field.(float64) >= limit
	})
}

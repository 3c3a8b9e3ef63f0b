package memdb

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// checkQuery checks q and returns it with Value and AfterValue as stored values.
// It refuses what Firestore would need a composite index for, which the
// emulator would not notice.
func checkQuery(q doc.Query) (doc.Query, error) {
	err := errors.Join(checkScope(q), checkFilter(q))
	if err == nil && q.Field != "" {
		q.Value, err = operand(q.Value, q.Op == doc.In)
	}
	if err == nil && q.After != "" && q.OrderBy != "" {
		q.AfterValue, err = operand(q.AfterValue, false)
	}
	if err == nil && q.Field != "" && q.Value == nil {
		err = fmt.Errorf("%s can't compare with null", q.Op)
	}
	if err != nil {
		return doc.Query{}, fmt.Errorf("query of %.200q: %w", q.Collection, err)
	}
	return q, nil
}

func checkScope(q doc.Query) error {
	switch {
	case codec.CheckPaths([]doc.Path{doc.PathOf(q.Collection, "id")}) != nil || q.Group && strings.Contains(q.Collection, "/"):
		return errors.New("that names no collection")
	case q.Limit < 1 || q.Limit > math.MaxInt32:
		return fmt.Errorf("the limit must be 1-%d, not %d", math.MaxInt32, q.Limit)
	case q.After == "":
		return nil
	}
	collection := q.After.Collection()
	if codec.CheckPaths([]doc.Path{q.After}) == nil && (collection == q.Collection || q.Group && doc.Path(collection).ID() == q.Collection) {
		return nil
	}
	return fmt.Errorf("%.200q is not one of its documents", q.After)
}

func checkFilter(q doc.Query) error {
	for _, name := range []string{q.Field, q.OrderBy} {
		if name != "" && (!doc.ValidID(name) || strings.ContainsAny(name, "~*/[]")) {
			return fmt.Errorf("%.200q is not a field's path", name)
		}
	}
	values, _ := q.Value.([]string)
	ranged := q.Op.IsRange()
	switch {
	case q.Descending && q.OrderBy == "":
		return errors.New("descending order needs OrderBy")
	case q.Field == "" && (q.Op != "" || q.Value != nil):
		return errors.New("a comparison needs a field")
	case q.Field == "":
	case !ranged && q.Op != doc.Equal && q.Op != doc.In && q.Op != doc.Contains:
		return fmt.Errorf("%q is not a comparison", q.Op)
	case ranged && q.OrderBy != q.Field:
		return fmt.Errorf("%s needs OrderBy to be %s", q.Op, q.Field)
	case !ranged && q.OrderBy == q.Field:
		return fmt.Errorf("%s can't go with OrderBy on the same field", q.Op)
	case q.Op == doc.In && (len(values) == 0 || len(values) > doc.MaxIn):
		return fmt.Errorf("in needs a []string of 1-%d", doc.MaxIn)
	}
	return nil
}

func operand(value any, listAllowed bool) (any, error) {
	stored, err := codec.Value(value)
	_, isList := stored.([]any)
	_, isMap := stored.(map[string]any)
	if isMap || isList && !listAllowed {
		return nil, fmt.Errorf("a %T can't be compared", value)
	}
	return stored, err
}

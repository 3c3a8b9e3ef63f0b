package db

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func (f *Firestore) write(w codec.Write) *pb.Write {
	name := f.root + string(w.Path)
	out := &pb.Write{Operation: &pb.Write_Update{Update: &pb.Document{Name: name, Fields: convert(w.Fields, ToProto)}}}
	if w.UpdateTime.IsZero() {
		out.CurrentDocument = &pb.Precondition{ConditionType: &pb.Precondition_Exists{Exists: false}}
		return out
	}
	out.CurrentDocument = &pb.Precondition{ConditionType: &pb.Precondition_UpdateTime{UpdateTime: timestamppb.New(w.UpdateTime)}}
	if w.Fields == nil {
		out.Operation = &pb.Write_Delete{Delete: name}
		return out
	}
	// The mask names each of the struct's fields, so that stored ones which it
	// doesn't know, such as a newer version's, survive.
	out.UpdateMask = &pb.DocumentMask{FieldPaths: quoted(slices.AppendSeq(w.Omitted, maps.Keys(w.Fields)))}
	return out
}

var escapeName = strings.NewReplacer("`", "\\`", `\`, `\\`)

// quoted puts in backticks those names that a field's path can't hold as they are.
func quoted(names []string) []string {
	special := func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
	for i, name := range names {
		if strings.ContainsFunc(name, special) {
			names[i] = "`" + escapeName.Replace(name) + "`"
		}
	}
	return names
}

var operators = map[doc.Op]pb.StructuredQuery_FieldFilter_Operator{
	doc.Equal:    pb.StructuredQuery_FieldFilter_EQUAL,
	doc.Below:    pb.StructuredQuery_FieldFilter_LESS_THAN,
	doc.AtMost:   pb.StructuredQuery_FieldFilter_LESS_THAN_OR_EQUAL,
	doc.AtLeast:  pb.StructuredQuery_FieldFilter_GREATER_THAN_OR_EQUAL,
	doc.Above:    pb.StructuredQuery_FieldFilter_GREATER_THAN,
	doc.In:       pb.StructuredQuery_FieldFilter_IN,
	doc.Contains: pb.StructuredQuery_FieldFilter_ARRAY_CONTAINS,
}

func (f *Firestore) query(q doc.Query) (*pb.StructuredQuery, error) {
	field := func(path string) *pb.StructuredQuery_FieldReference {
		return &pb.StructuredQuery_FieldReference{FieldPath: strings.Join(quoted(strings.Split(path, ".")), ".")}
	}
	value, badValue := codec.Value(q.Value)
	afterValue, badAfterValue := codec.Value(q.AfterValue)
	query := &pb.StructuredQuery{
		From:  []*pb.StructuredQuery_CollectionSelector{{CollectionId: doc.Path(q.Collection).ID(), AllDescendants: q.Group}},
		Limit: wrapperspb.Int32(int32(q.Limit)),
	}
	if q.Field != "" {
		filter := &pb.StructuredQuery_FieldFilter{Field: field(q.Field), Op: operators[q.Op], Value: ToProto(value)}
		query.Where = &pb.StructuredQuery_Filter{FilterType: &pb.StructuredQuery_Filter_FieldFilter{FieldFilter: filter}}
	}
	direction, cursor := pb.StructuredQuery_ASCENDING, &pb.Cursor{}
	if q.Descending {
		direction = pb.StructuredQuery_DESCENDING
	}
	orderBy := func(path string, after *pb.Value) {
		query.OrderBy = append(query.OrderBy, &pb.StructuredQuery_Order{Field: field(path), Direction: direction})
		cursor.Values = append(cursor.Values, after)
	}
	if q.OrderBy != "" {
		orderBy(q.OrderBy, ToProto(afterValue))
	}
	// Single-field indexes end with the path, in the field's own direction.
	orderBy("__name__", &pb.Value{ValueType: &pb.Value_ReferenceValue{ReferenceValue: f.root + string(q.After)}})
	if q.After != "" {
		query.StartAt = cursor
	}
	return query, cmp.Or(badValue, badAfterValue)
}

func snapshot(path doc.Path, found *pb.Document, readTime *timestamppb.Timestamp) doc.Snapshot {
	s := doc.Snapshot{Path: path, ReadTime: readTime.AsTime()}
	if found != nil {
		fields := convert(found.GetFields(), FromProto)
		s.UpdateTime, s.Decode = found.GetUpdateTime().AsTime(), func(into any) error { return codec.Decode(fields, into) }
	}
	return s
}

// ToProto takes one of the codec's stored values.
func ToProto(stored any) *pb.Value {
	switch v := stored.(type) {
	case string:
		return &pb.Value{ValueType: &pb.Value_StringValue{StringValue: v}}
	case int64:
		return &pb.Value{ValueType: &pb.Value_IntegerValue{IntegerValue: v}}
	case bool:
		return &pb.Value{ValueType: &pb.Value_BooleanValue{BooleanValue: v}}
	case time.Time:
		return &pb.Value{ValueType: &pb.Value_TimestampValue{TimestampValue: timestamppb.New(v)}}
	case []any:
		return &pb.Value{ValueType: &pb.Value_ArrayValue{ArrayValue: &pb.ArrayValue{Values: convertList(v, ToProto)}}}
	case map[string]any:
		return &pb.Value{ValueType: &pb.Value_MapValue{MapValue: &pb.MapValue{Fields: convert(v, ToProto)}}}
	}
	return &pb.Value{ValueType: &pb.Value_NullValue{}}
}

// FromProto is the reverse of ToProto.
func FromProto(value *pb.Value) any {
	switch v := value.GetValueType().(type) {
	case *pb.Value_NullValue:
		return nil
	case *pb.Value_StringValue:
		return v.StringValue
	case *pb.Value_IntegerValue:
		return v.IntegerValue
	case *pb.Value_DoubleValue:
		return v.DoubleValue
	case *pb.Value_BooleanValue:
		return v.BooleanValue
	case *pb.Value_TimestampValue:
		return v.TimestampValue.AsTime()
	case *pb.Value_ArrayValue:
		return convertList(v.ArrayValue.GetValues(), FromProto)
	case *pb.Value_MapValue:
		return convert(v.MapValue.GetFields(), FromProto)
	}
	return value // a type that we never write, and that fits no field
}

func convert[A, B any](from map[string]A, each func(A) B) map[string]B {
	to := make(map[string]B, len(from))
	for name, value := range from {
		to[name] = each(value)
	}
	return to
}

func convertList[A, B any](from []A, each func(A) B) []B {
	to := make([]B, len(from))
	for i, value := range from {
		to[i] = each(value)
	}
	return to
}

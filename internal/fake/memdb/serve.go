package memdb

import (
	"context"
	"net"
	"slices"
	"strings"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Serve offers the database to another process, in as much of Firestore's
// protocol as package db speaks. The benchmark uses it where Google's emulator
// is too slow: there, a query's time grows with the whole database.
func (d *DB) Serve(listener net.Listener) (stop func()) {
	s := grpc.NewServer()
	pb.RegisterFirestoreServer(s, server{d: d})
	go func() { _ = s.Serve(listener) }() // it ends with stop
	return s.Stop
}

type server struct {
	pb.UnimplementedFirestoreServer
	d *DB
}

// split parts a name into projects/P/databases/D/documents/ and a path.
func split(name string) (root string, path doc.Path) {
	database, rest, _ := strings.Cut(name, "/documents")
	return database + "/documents/", doc.Path(strings.TrimPrefix(rest, "/"))
}

func document(root string, s doc.Snapshot) *pb.Document {
	var fields map[string]any
	_ = s.Decode(&fields) // a map takes any document
	return &pb.Document{Name: root + string(s.Path), Fields: db.ToProto(fields).GetMapValue().GetFields(), UpdateTime: timestamppb.New(s.UpdateTime)}
}

func (s server) BatchGetDocuments(r *pb.BatchGetDocumentsRequest, stream pb.Firestore_BatchGetDocumentsServer) error {
	var paths []doc.Path
	for _, name := range r.Documents {
		_, path := split(name)
		paths = append(paths, path)
	}
	found, err := s.d.Get(stream.Context(), paths)
	for i := 0; i < len(found) && err == nil; i++ {
		answer := &pb.BatchGetDocumentsResponse{Result: &pb.BatchGetDocumentsResponse_Missing{Missing: r.Documents[i]}, ReadTime: timestamppb.New(found[i].ReadTime)}
		if found[i].Exists() {
			answer.Result = &pb.BatchGetDocumentsResponse_Found{Found: document(r.Database+"/documents/", found[i])}
		}
		err = stream.Send(answer)
	}
	return err
}

func (s server) Commit(_ context.Context, r *pb.CommitRequest) (*pb.CommitResponse, error) {
	encoded, writes := make([]codec.Write, len(r.Writes)), make([]doc.Write, len(r.Writes))
	for i, w := range r.Writes {
		e := &encoded[i]
		if _, e.Path = split(w.GetDelete() + w.GetUpdate().GetName()); w.GetUpdate() != nil {
			e.Fields = db.FromProto(&pb.Value{ValueType: &pb.Value_MapValue{MapValue: &pb.MapValue{Fields: w.GetUpdate().Fields}}}).(map[string]any)
		}
		if at := w.GetCurrentDocument().GetUpdateTime(); at != nil {
			e.UpdateTime = at.AsTime()
		}
		e.Omitted = slices.DeleteFunc(w.GetUpdateMask().GetFieldPaths(), func(name string) bool { return e.Fields[name] != nil })
	}
	if err := s.d.commit(encoded, writes); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	answer := &pb.CommitResponse{}
	for _, w := range writes {
		answer.WriteResults = append(answer.WriteResults, &pb.WriteResult{UpdateTime: timestamppb.New(w.Committed)})
	}
	return answer, nil
}

var comparisons = map[string]doc.Op{
	"EQUAL": doc.Equal, "LESS_THAN": doc.Below, "LESS_THAN_OR_EQUAL": doc.AtMost, "GREATER_THAN_OR_EQUAL": doc.AtLeast,
	"GREATER_THAN": doc.Above, "IN": doc.In, "ARRAY_CONTAINS": doc.Contains,
}

func (s server) RunQuery(r *pb.RunQueryRequest, stream pb.Firestore_RunQueryServer) error {
	root, parent := split(r.Parent)
	asked := r.GetStructuredQuery()
	q := doc.Query{
		Collection: strings.TrimPrefix(string(parent)+"/"+asked.From[0].CollectionId, "/"), Group: asked.From[0].AllDescendants,
		Descending: asked.OrderBy[0].Direction == pb.StructuredQuery_DESCENDING, Limit: int(asked.Limit.Value),
	}
	if filter := asked.GetWhere().GetFieldFilter(); filter != nil {
		q.Field, q.Op, q.Value = filter.Field.FieldPath, comparisons[filter.Op.String()], db.FromProto(filter.Value)
	}
	if list, ok := q.Value.([]any); ok {
		var values []string
		for _, value := range list {
			values = append(values, value.(string))
		}
		q.Value = values
	}
	if len(asked.OrderBy) > 1 {
		q.OrderBy = asked.OrderBy[0].Field.FieldPath
	}
	if cursor := asked.GetStartAt().GetValues(); len(cursor) > 0 {
		_, q.After = split(cursor[len(cursor)-1].GetReferenceValue())
		if q.OrderBy != "" {
			q.AfterValue = db.FromProto(cursor[0])
		}
	}
	found, err := s.d.Query(stream.Context(), q)
	for i := 0; i < len(found) && err == nil; i++ {
		err = stream.Send(&pb.RunQueryResponse{Document: document(root, found[i]), ReadTime: timestamppb.New(found[i].ReadTime)})
	}
	return err
}

package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	firestore "cloud.google.com/go/firestore/apiv1"
	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Firestore is a DB in Cloud Firestore or its emulator. It uses Google's
// low-level client: the usual one has deprecated its only commit in one RPC, and
// would convert every value a second time.
type Firestore struct {
	client   *firestore.Client
	database string // projects/P/databases/D
	root     string // what a document's name has before its path
	header   metadata.MD
}

// OpenFirestore connects to a database, or to the emulator at FIRESTORE_EMULATOR_HOST if that is set.
func OpenFirestore(ctx context.Context, project, database string) (*Firestore, error) {
	return OpenFirestoreAt(ctx, strings.TrimPrefix(os.Getenv("FIRESTORE_EMULATOR_HOST"), "http://"), project, database)
}

// OpenFirestoreAt uses the emulator at a host, and looks for no credentials. With no host, it uses Cloud Firestore.
func OpenFirestoreAt(ctx context.Context, emulatorHost, project, database string) (f *Firestore, err error) {
	name := "projects/" + project + "/databases/" + database
	f = &Firestore{database: name, root: name + "/documents/", header: metadata.Pairs("google-cloud-resource-prefix", name)}
	// With windows of a fixed size, gRPC doesn't ping after each answer to measure the link.
	perCall, inAll := grpc.WithStaticStreamWindowSize(4<<20), grpc.WithStaticConnWindowSize(16<<20)
	options := []option.ClientOption{option.WithTelemetryDisabled(), option.WithGRPCDialOption(perCall), option.WithGRPCDialOption(inAll)}
	if emulatorHost != "" {
		conn, err := grpc.NewClient("passthrough:///"+emulatorHost, perCall, inAll, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return nil, err
		}
		options = []option.ClientOption{option.WithGRPCConn(conn)}
		f.header.Set("authorization", "Bearer owner") // passes the security rules
	}
	if f.client, err = firestore.NewClient(ctx, options...); err != nil {
		return nil, fmt.Errorf("opening database %q of project %q: %w", database, project, err)
	}
	return f, nil
}

// Close releases the connection.
func (f *Firestore) Close() error { return f.client.Close() }

// Get implements DB. The client retries only the opening of a stream, so a stream that breaks is read again here.
func (f *Firestore) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	if err := codec.CheckPaths(paths); err != nil || len(paths) == 0 {
		return nil, err
	}
	request := &pb.BatchGetDocumentsRequest{Database: f.database}
	for _, path := range paths {
		request.Documents = append(request.Documents, f.root+string(path))
	}
	const maxTries = 5
	backoff := gax.Backoff{Initial: 100 * time.Millisecond}
	for try := 1; ; try++ {
		found := make(map[string]*pb.BatchGetDocumentsResponse, len(paths)) // they come in any order
		stream, err := f.client.BatchGetDocuments(metadata.NewOutgoingContext(ctx, f.header), request)
		for err == nil {
			var r *pb.BatchGetDocumentsResponse
			r, err = stream.Recv()
			found[cmp.Or(r.GetFound().GetName(), r.GetMissing())] = r
		}
		if code := status.Code(err); try < maxTries && (code == codes.Unavailable || code == codes.Internal || code == codes.DeadlineExceeded) && gax.Sleep(ctx, backoff.Pause()) == nil {
			continue
		}
		if !errors.Is(err, io.EOF) {
			return nil, classify("reading", err)
		}
		snapshots := make([]doc.Snapshot, len(paths))
		for i, name := range request.Documents {
			if found[name] == nil { // it must not pass for an absent document
				return nil, fmt.Errorf("reading in Firestore: the answer leaves out %s", paths[i])
			}
			snapshots[i] = snapshot(paths[i], found[name].GetFound(), found[name].GetReadTime())
		}
		return snapshots, nil
	}
}

// Commit implements DB.
func (f *Firestore) Commit(ctx context.Context, writes []doc.Write) error {
	encoded, err := codec.Writes(writes)
	if err != nil || len(writes) == 0 {
		return err
	}
	request := &pb.CommitRequest{Database: f.database}
	for _, w := range encoded {
		request.Writes = append(request.Writes, f.write(w))
	}
	response, err := f.client.Commit(metadata.NewOutgoingContext(ctx, f.header), request)
	for i, result := range response.GetWriteResults() {
		if updated := result.GetUpdateTime(); updated != nil { // a deletion has none
			writes[i].Committed = updated.AsTime()
		}
	}
	// NotFound also means that there is no such database, unless something was read from it.
	wasRead := slices.ContainsFunc(writes, func(w doc.Write) bool { return !w.UpdateTime.IsZero() })
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case code == codes.FailedPrecondition, code == codes.AlreadyExists, code == codes.Aborted, code == codes.NotFound && wasRead:
		return fmt.Errorf("%w: %w", ErrConflict, err)
	}
	return classify("committing", err)
}

// Query implements DB. It checks the paths, which may come from a request. The
// in-memory database checks the rest, which only a programmer can get wrong.
func (f *Firestore) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	inside := doc.PathOf(q.Collection, "id")
	query, err := f.query(q)
	if err := cmp.Or(err, codec.CheckPaths(slices.Compact([]doc.Path{inside, cmp.Or(q.After, inside)}))); err != nil {
		return nil, err
	}
	stream, err := f.client.RunQuery(metadata.NewOutgoingContext(ctx, f.header), &pb.RunQueryRequest{
		Parent:    strings.TrimSuffix(f.root+string(inside.Parent()), "/"),
		QueryType: &pb.RunQueryRequest_StructuredQuery{StructuredQuery: query},
	})
	found := []doc.Snapshot{}
	for err == nil {
		var r *pb.RunQueryResponse
		if r, err = stream.Recv(); r.GetDocument() != nil {
			path := strings.SplitN(r.GetDocument().GetName(), "/", 6)[5] // after projects/P/databases/D/documents/
			found = append(found, snapshot(doc.Path(path), r.GetDocument(), r.GetReadTime()))
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, classify("querying", err)
	}
	return found, nil
}

// Failures that pass by themselves.
var outages = []codes.Code{
	codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted,
	codes.Internal, codes.Unknown, codes.Canceled, codes.Aborted,
}

// The messages of failures that last until somebody fixes the deployment.
// The doctor command and the alerts recognise them.
const (
	AccessDenied = "access to Firestore was denied"
	NoDatabase   = "the Firestore database does not exist"
	NoIndex      = "a Firestore index is missing or still being built"
)

func classify(doing string, err error) error {
	s, fromRPC := status.FromError(err)
	err = fmt.Errorf("%s in Firestore: %w", doing, err)
	if fromRPC && slices.Contains(outages, s.Code()) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Busy, "the database is out of reach").Because(err)
	}
	switch code := s.Code(); {
	case code == codes.PermissionDenied, code == codes.Unauthenticated:
		return fault.New(fault.Internal, AccessDenied).Because(err)
	case code == codes.NotFound:
		return fault.New(fault.Internal, NoDatabase).Because(err)
	case code == codes.FailedPrecondition && strings.Contains(s.Message(), "index"):
		return fault.New(fault.Internal, NoIndex).Because(err)
	default:
		return err
	}
}

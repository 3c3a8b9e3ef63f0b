package db_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// openAt opens a database at host, and fails the test if credentials are sought.
func openAt(t *testing.T, host, project string) db.DB {
	t.Helper()
	metadata := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the metadata server was asked for %s", r.URL)
	}))
	t.Cleanup(metadata.Close)
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "no-such-file")
	t.Setenv(emulator.HostVariable, host)
	d, err := db.OpenFirestore(t.Context(), project, dbtest.Database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func TestOpenFirestoreUsesTheNamedDatabase(t *testing.T) {
	project := dbtest.Project()
	replace(t, openAt(t, dbtest.EmulatorHost(t), project), "c/d", &number{1})
	wantDecoded(t, mustGet(t, dbtest.Open(t, project, dbtest.Database), "c/d"), number{1})
	if mustGet(t, dbtest.Open(t, project, "(default)"), "c/d").Exists() {
		t.Error("the default database was written")
	}
}

type failingFirestore struct {
	pb.UnimplementedFirestoreServer
	err error
}

func (f *failingFirestore) Commit(context.Context, *pb.CommitRequest) (*pb.CommitResponse, error) {
	return nil, f.err
}

func (f *failingFirestore) BatchGetDocuments(*pb.BatchGetDocumentsRequest, pb.Firestore_BatchGetDocumentsServer) error {
	return f.err
}

func (f *failingFirestore) RunQuery(*pb.RunQueryRequest, pb.Firestore_RunQueryServer) error {
	return f.err
}

func TestAMissingIndexIsNamed(t *testing.T) {
	d := openFake(t, &failingFirestore{err: status.Error(codes.FailedPrecondition, "The query requires an index.")})
	_, err := d.Query(t.Context(), doc.Query{Collection: "c", Limit: 1})
	if err == nil || fault.From(err).Message != db.NoIndex {
		t.Errorf("got %v, want %s", err, db.NoIndex)
	}
}

func TestFirestoreStatusesAreSorted(t *testing.T) {
	const plain, busy, conflict, denied, absent = "plain", "busy", "conflict", db.AccessDenied, db.NoDatabase
	for code, want := range map[codes.Code][3]string{ // reading, creating, updating
		codes.FailedPrecondition: {plain, conflict, conflict},
		codes.AlreadyExists:      {plain, conflict, conflict},
		codes.NotFound:           {absent, absent, conflict},
		codes.Aborted:            {busy, conflict, conflict},
		codes.Unavailable:        {busy, busy, busy},
		codes.DeadlineExceeded:   {busy, busy, busy},
		codes.ResourceExhausted:  {busy, busy, busy},
		codes.Internal:           {busy, busy, busy},
		codes.Unknown:            {busy, busy, busy},
		codes.Canceled:           {busy, busy, busy},
		codes.InvalidArgument:    {plain, plain, plain},
		codes.PermissionDenied:   {denied, denied, denied},
		codes.Unauthenticated:    {denied, denied, denied},
	} {
		t.Run(code.String(), func(t *testing.T) {
			d := openFake(t, &failingFirestore{err: status.Error(code, "no")})
			check := func(name, want string, call func(context.Context) error) {
				// The client retries some outages until the context ends.
				patience := time.Minute
				if want == busy {
					patience = 60 * time.Millisecond
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				err, got := call(ctx), plain
				if errors.Is(err, db.ErrConflict) {
					got = conflict
				} else if fault.Is(err, fault.Busy) && fault.From(err).Cause != nil {
					got = busy
				} else if known, ok := errors.AsType[*fault.Error](err); ok && known.Reason == fault.Internal {
					got = known.Message
				}
				if err == nil || got != want {
					t.Errorf("%s: got %v, want %s", name, err, want)
				}
			}
			check("get", want[0], func(ctx context.Context) error {
				_, err := d.Get(ctx, []doc.Path{"c/d"})
				return err
			})
			check("query", want[0], func(ctx context.Context) error {
				_, err := d.Query(ctx, doc.Query{Collection: "c", Limit: 1})
				return err
			})
			for i, read := range []time.Time{{}, noon} {
				check("commit", want[i+1], func(ctx context.Context) error {
					return d.Commit(ctx, []doc.Write{{Path: "c/d", Value: &number{}, UpdateTime: read}})
				})
			}
		})
	}
}

func openFake(t *testing.T, fake pb.FirestoreServer) db.DB {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	pb.RegisterFirestoreServer(server, fake)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return openAt(t, listener.Addr().String(), "demo-failing")
}

// breakingFirestore ends its first stream after one document, with err. It
// answers in reverse order, and each stream has its own read time.
type breakingFirestore struct {
	pb.UnimplementedFirestoreServer
	err     error
	streams atomic.Int64
}

func (f *breakingFirestore) BatchGetDocuments(r *pb.BatchGetDocumentsRequest, stream pb.Firestore_BatchGetDocumentsServer) error {
	n := f.streams.Add(1)
	for _, name := range slices.Backward(r.GetDocuments()) {
		err := stream.Send(&pb.BatchGetDocumentsResponse{Result: &pb.BatchGetDocumentsResponse_Missing{Missing: name}, ReadTime: &timestamppb.Timestamp{Seconds: n}})
		if err != nil || n == 1 {
			return cmp.Or(err, f.err)
		}
	}
	return nil
}

func TestABrokenStreamIsReadAgainWhole(t *testing.T) {
	got, err := openFake(t, &breakingFirestore{err: status.Error(codes.Unavailable, "no")}).Get(t.Context(), []doc.Path{"c/a", "c/b"})
	if err != nil || len(got) != 2 || got[0].Path != "c/a" || got[0].ReadTime.Unix() != 2 || got[1].ReadTime.Unix() != 2 {
		t.Errorf("got %v, %v; want both documents in order, from the second stream", got, err)
	}
}

func TestADocumentLeftOutOfTheAnswerIsNotAbsent(t *testing.T) {
	if got, err := openFake(t, &breakingFirestore{}).Get(t.Context(), []doc.Path{"c/a", "c/b"}); err == nil {
		t.Errorf("got %v, want an error", got)
	}
}

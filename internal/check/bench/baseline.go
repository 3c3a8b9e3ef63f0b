package bench

import (
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

// baseline is spendCoins with the usual way of writing: a RunTransaction per
// request, with one GetAll. Protocol, sign-in, decision and documents are the
// product's. Requests queue per uid, because transactions that meet measure
// nothing but the emulator's two-second lock timeout.
type baseline struct {
	*lab
	client *firestore.Client
	queues sync.Map // uid to *sync.Mutex

	inside                         overlap // a round has one uid
	rpcs, reads, writes, conflicts atomic.Int64
}

func (l *lab) startBaseline(ctx context.Context) (*servers, error) {
	b := &baseline{lab: l}
	conn, err := grpc.NewClient("passthrough:///"+l.emulatorHost, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithUnaryInterceptor(b.unary), grpc.WithStreamInterceptor(b.stream))
	if err != nil {
		return nil, err
	}
	b.client, err = firestore.NewClientWithDatabase(ctx, l.cfg.Project, l.cfg.Database, option.WithGRPCConn(conn), option.WithTelemetryDisabled())
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	gate := &callable.Gate{
		Project: l.cfg.Project, Log: logs.New(io.Discard), Users: backend.NewUsers(l.cfg.Project, time.Now),
		Requests: callable.NewLimiter(l.cfg.Limits.RequestsPerMinute, time.Now),
	}
	server := httptest.NewServer(callable.Handle(gate, "spendCoins", callable.Player, b.spend))
	return &servers{name: "baseline", urls: []string{server.URL}, take: b.take, stop: func() {
		server.Close()
		_ = b.client.Close()
	}}, nil
}

func (b *baseline) take(context.Context) (sandbox.Stats, error) {
	take := func(n *atomic.Int64) int { return int(n.Swap(0)) }
	return sandbox.Stats{PeakPerUID: b.inside.takePeak(), Database: sandbox.DatabaseCounts{
		RPCs: take(&b.rpcs), Reads: take(&b.reads), Writes: take(&b.writes), Conflicts: take(&b.conflicts),
	}}, nil
}

// travel counts and delays an RPC of any kind, Begin and Rollback too.
func (b *baseline) travel(ctx context.Context) context.Context {
	b.rpcs.Add(1)
	time.Sleep(b.RPCDelay)
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer owner")
}

func (b *baseline) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	err := invoke(b.travel(ctx), method, request, reply, conn, opts...)
	if commit, ok := request.(*firestorepb.CommitRequest); ok && err == nil {
		b.writes.Add(int64(len(commit.GetWrites())))
	} else if status.Code(err) == codes.Aborted {
		b.conflicts.Add(1)
	}
	return err
}

func (b *baseline) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return open(b.travel(ctx), desc, conn, method, opts...)
}

type spendRequest struct {
	IdempotencyKey string `json:"idempotencyKey"`
	ItemID         string `json:"itemId"`
}

func (b *baseline) spend(ctx context.Context, caller auth.Caller, r spendRequest) (spent api.Spent, err error) {
	defer b.inside.enter()()
	order := wallet.Order{Lines: []wallet.Line{{ItemID: r.ItemID, Quantity: 1}}}
	request := wallet.Request{UID: caller.UID, Kind: wallet.Spend, Key: r.IdempotencyKey, Attempt: b.name()}
	decide := func(tx *doc.Tx) (wallet.Posted, error) {
		return wallet.Tx{Tx: tx, Catalog: b.cfg.Catalog}.Spend(request, order)
	}
	rehearsal := doc.NewTx(nil, time.Now())
	_, _ = decide(rehearsal) // only to learn what to read

	queue, _ := b.queues.LoadOrStore(caller.UID, new(sync.Mutex))
	queue.(*sync.Mutex).Lock()
	defer queue.(*sync.Mutex).Unlock()
	err = b.client.RunTransaction(ctx, func(_ context.Context, t *firestore.Transaction) error {
		snapshots, err := b.read(t, rehearsal.Paths(false))
		if err != nil {
			return err
		}
		tx := doc.NewTx(snapshots, time.Now())
		posted, err := decide(tx)
		if spent = api.NewSpent(posted); err != nil {
			return err
		}
		writes, err := codec.Writes(tx.Writes())
		for _, w := range writes {
			err = errors.Join(err, t.Set(b.client.Doc(string(w.Path)), w.Fields))
		}
		return errors.Join(err, tx.Err())
	})
	return spent, err
}

func (b *baseline) read(t *firestore.Transaction, paths []doc.Path) ([]doc.Snapshot, error) {
	refs := make([]*firestore.DocumentRef, len(paths))
	for i, path := range paths {
		refs[i] = b.client.Doc(string(path))
	}
	found, err := t.GetAll(refs)
	b.reads.Add(int64(len(found)))
	snapshots := make([]doc.Snapshot, len(found))
	for i, s := range found {
		if snapshots[i].Path = paths[i]; s.Exists() {
			snapshots[i].UpdateTime = s.UpdateTime
			snapshots[i].Decode = func(into any) error { return codec.Decode(s.Data(), into) }
		}
	}
	return snapshots, err
}

// overlap counts the calls under way.
type overlap struct {
	mu        sync.Mutex
	now, peak int
}

func (o *overlap) enter() (leave func()) {
	o.add(1)
	return func() { o.add(-1) }
}

func (o *overlap) add(n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.now += n
	o.peak = max(o.peak, o.now)
}

// takePeak returns the most at once since it was last called.
func (o *overlap) takePeak() (peak int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	peak, o.peak = o.peak, 0
	return peak
}

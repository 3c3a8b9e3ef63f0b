package audit

import (
	"context"
	"iter"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// request is what one check waits for. At most one of its questions is set.
type request struct {
	paths     []doc.Path // these documents, in this order
	query     doc.Query  // one page of a query
	receiptID string     // the entries of this purchase, in any wallet

	answer []doc.Snapshot
}

// inBatches runs tasks side by side, as coroutines. Each runs until it has to
// read, and then one round of RPCs answers them all. Nothing is kept between
// rounds, so an answer is always newer than its request.
func inBatches(ctx context.Context, d db.DB, workers int, tasks []iter.Seq[*request]) error {
	var running []func() (*request, bool)
	for _, task := range tasks {
		resume, stop := iter.Pull(task)
		defer stop()
		running = append(running, resume)
	}
	for len(running) > 0 {
		var requests []*request
		running = slices.DeleteFunc(running, func(resume func() (*request, bool)) bool {
			r, waiting := resume()
			if waiting {
				requests = append(requests, r)
			}
			return !waiting
		})
		if err := answer(ctx, d, workers, requests); err != nil {
			return err
		}
	}
	return nil
}

// answer reads what the requests ask for, and reads nothing twice.
func answer(ctx context.Context, d db.DB, workers int, requests []*request) error {
	docs, pages, postings := map[doc.Path]*doc.Snapshot{}, map[doc.Query]*[]doc.Snapshot{}, map[string]*[]doc.Snapshot{}
	for _, r := range requests {
		for _, path := range r.paths {
			docs[path] = new(doc.Snapshot)
		}
		if r.query.Collection != "" {
			pages[r.query] = new([]doc.Snapshot)
		}
		if r.receiptID != "" {
			postings[r.receiptID] = new([]doc.Snapshot)
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(workers, 1))
	for paths := range slices.Chunk(slices.Sorted(maps.Keys(docs)), pageSize) {
		group.Go(func() error {
			found, err := d.Get(ctx, paths)
			for i, s := range found {
				*docs[paths[i]] = s
			}
			return err
		})
	}
	for q, page := range pages {
		group.Go(func() (err error) {
			*page, err = d.Query(ctx, q)
			return err
		})
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(postings)), doc.MaxIn) {
		group.Go(func() error { return findPostings(ctx, d, ids, postings) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for _, r := range requests {
		for _, path := range r.paths {
			r.answer = append(r.answer, *docs[path])
		}
		if r.query.Collection != "" {
			r.answer = *pages[r.query]
		}
		if r.receiptID != "" {
			r.answer = *postings[r.receiptID]
		}
	}
	return nil
}

// findPostings adds each entry of some purchases to its purchase's list. The order
// is only there to use a composite index, the one kind that gcloud can create across wallets.
func findPostings(ctx context.Context, d db.DB, receiptIDs []string, into map[string]*[]doc.Snapshot) error {
	q := doc.Query{Collection: entries, Group: true, Field: "receiptId", Op: doc.In, Value: receiptIDs, OrderBy: "seq", Limit: pageSize}
	for page, err := range db.Pages(ctx, d, q) {
		if err != nil {
			return err
		}
		for _, s := range page {
			var e struct {
				ReceiptID string `firestore:"receiptId"`
			}
			if inWallet(s.Path) && s.Decode(&e) == nil {
				*into[e.ReceiptID] = append(*into[e.ReceiptID], s)
			}
		}
	}
	return nil
}

package desk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/functions/adminlookup"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

const pageSize = 200 // the most that adminLookup gives

// story is adminLookup's answer.
type story adminlookup.Answer

// Lookup shows every page of a player's or a purchase's story.
func (d *Desk) Lookup(ctx context.Context, sub Subject) error {
	request := struct {
		Subject
		PageSize  int    `json:"pageSize"`
		PageToken string `json:"pageToken,omitempty"`
	}{Subject: sub, PageSize: pageSize}
	var s story
	if _, err := d.try(ctx, "adminLookup", request, &s); err != nil {
		return err
	}
	for s.NextPageToken != "" {
		// A long story can meet the rate limit, which is no reason to lose it.
		var page story
		request.PageToken = s.NextPageToken
		if err := d.insist(ctx, "adminLookup", request, &page); err != nil {
			return err
		}
		s.Entries = append(s.Entries, page.Entries...)
		s.Entitlements = append(s.Entitlements, page.Entitlements...)
		s.Purchases = append(s.Purchases, page.Purchases...)
		s.Licenses = append(s.Licenses, page.Licenses...)
		s.Rejections = append(s.Rejections, page.Rejections...)
		s.Inbox = append(s.Inbox, page.Inbox...)
		s.Audit = append(s.Audit, page.Audit...)
		s.NextPageToken = page.NextPageToken
	}
	return d.Result(s, s.tables()...)
}

func (s story) tables() []console.Table {
	purchases := table("Purchases", "BOUGHT,PRODUCTS,STATUS,NOTES,COINS,PAID AND UNUSED,OWNER,STORE,PLAY ORDER/APPLE TRANSACTION,RECEIPT ID")
	for _, p := range s.Purchases {
		var products []string
		for _, line := range p.Lines {
			products = append(products, times(line.ProductID, line.Quantity))
		}
		net := catalog.Amounts{}
		if p.Credit != nil {
			net[catalog.Coins] = p.Credit.Net.Paid + p.Credit.Net.Free
			for currency, given := range p.Credit.Others {
				net[currency] = given.Net.Paid + given.Net.Free
			}
		}
		var unused string
		if p.Unused != nil {
			unused = Describe(p.Unused)
		}
		purchases.Add(moment(p.PurchasedAt), strings.Join(products, ", "), p.Status, notes(p), Describe(net), unused, p.Owner,
			p.Store, cmp.Or(p.OrderID, p.TransactionID), p.ID)
	}
	entries := table("Entries", "SEQ,AT,KIND,CURRENCY,PAID,FREE,RECEIPT ID/ENTRY ID,FOR")
	for _, e := range s.Entries {
		var what []string
		for _, line := range e.Lines {
			what = append(what, times(cmp.Or(line.ItemID, line.ProductID), line.Quantity))
			if !line.Until.IsZero() {
				what = append(what, "until "+moment(line.Until))
			}
		}
		if e.Reverses != "" {
			what = []string{"undoes " + e.Reverses}
		}
		entries.Add(e.Seq, moment(e.At), e.Kind, e.Currency, e.Paid, e.Free, cmp.Or(e.ReceiptID, e.ID), cmp.Or(e.Reason, strings.Join(what, ", ")))
	}
	entitlements := table("Entitlements", "ID,EXPIRES")
	for _, e := range s.Entitlements {
		expires := "never"
		if e.ExpiresAt != nil {
			expires = moment(*e.ExpiresAt)
		}
		entitlements.Add(e.ID, expires)
	}
	licenses := table("Subscriptions and permanent products", "PRODUCT,OWNER,PERIODS,UNTIL,LICENSE ID")
	for _, l := range s.Licenses {
		var last adminlookup.Period
		if len(l.Periods) > 0 {
			last = l.Periods[len(l.Periods)-1]
		}
		licenses.Add(last.ProductID, l.Owner, len(l.Periods), moment(last.Until), l.ID)
	}
	rejections := table("Rejections", "AT,REASON,UID,EXPIRES,RECEIPT ID")
	for _, r := range s.Rejections {
		rejections.Add(moment(r.At), r.Reason, r.UID, moment(r.ExpireAt), r.ReceiptID)
	}
	inbox := table("Inbox", "AT,STORE,PRODUCT,UID,NEXT TRY,RECEIPT ID")
	for _, r := range s.Inbox {
		inbox.Add(moment(r.At), r.Store, r.ProductID, r.UID, moment(r.DueAt), r.ReceiptID)
	}
	audit := table("Operators' attempts", "AT,ACTION,OUTCOME,OPERATOR,FROM,TO,COINS,RECEIPT ID/ENTRY ID,TICKET,REASON")
	for _, a := range s.Audit {
		if a.DryRun {
			a.Action += " (dry run)"
		}
		if a.Amounts == nil {
			a.Amounts = catalog.Amounts{catalog.Coins: a.Coins}
		}
		audit.Add(moment(a.At), a.Action, a.Outcome, a.Operator, a.From, a.UID, Describe(a.Amounts), cmp.Or(a.ReceiptID, a.EntryID), a.Ticket, a.Reason)
	}

	// Newest first. The server pages most lists by id, which means nothing to a reader.
	slices.SortStableFunc(entries.Rows, func(a, b []any) int { return cmp.Compare(b[0].(int64), a[0].(int64)) })
	for _, t := range []console.Table{purchases, rejections, inbox, audit} {
		slices.SortStableFunc(t.Rows, func(a, b []any) int { return cmp.Compare(b[0].(string), a[0].(string)) })
	}
	return []console.Table{s.wallet(), purchases, entitlements, licenses, rejections, inbox, audit, entries}
}

func (s story) wallet() console.Table {
	switch {
	case s.UID == "" && len(s.Purchases)+len(s.Licenses)+len(s.Rejections)+len(s.Inbox) == 0:
		return console.Sentence("Nothing is recorded for this purchase. 'coinledger credit --dry-run' asks the store about it.")
	case s.UID == "":
		return console.Sentence("This purchase has no owner on record.")
	case s.Wallet == nil:
		return console.Sentence("%s has no wallet.", s.UID)
	}
	now := cmp.Or(s.Current, &adminlookup.Current{Balances: s.Wallet.Balances, Expiring: s.Wallet.Expiring, Reservations: s.Wallet.Reservations})
	totals := catalog.Amounts{}
	for currency, balance := range now.Balances {
		totals[currency] = balance.Paid + balance.Free
	}
	t := console.Table{Title: "Wallet"}
	t.Add("player", s.UID)
	for _, currency := range currencies(totals) {
		balance := now.Balances[currency]
		t.Add(currency, fmt.Sprintf("%d (%d paid, %d free)", totals[currency], balance.Paid, balance.Free))
		if r := now.Refills[currency]; r.NextAt != nil {
			t.Add("refilling", fmt.Sprintf("%d %s at %s, and %d in all at %s", r.Amount, currency, moment(*r.NextAt), r.UpTo, moment(*r.FullAt)))
		}
	}
	for _, r := range now.Reservations {
		t.Add("reserved", fmt.Sprintf("%s until %s, by %s", Describe(r.Amounts), moment(r.SettleBy), r.EntryID))
	}
	for _, e := range now.Unwritten {
		t.Add("not written yet", fmt.Sprintf("%s of %+d %s", e.Kind, e.Paid+e.Free, e.Currency))
	}
	for _, e := range now.Expiring {
		t.Add("expiring", fmt.Sprintf("%d %s at %s", e.Amount, e.Currency, moment(e.ExpiresAt)))
	}
	if s.Wallet.MovingTo != "" {
		t.Add("moving to", s.Wallet.MovingTo)
	}
	for _, from := range s.Wallet.Incoming {
		t.Add("receiving from", from)
	}
	return t
}

func notes(r adminlookup.Purchase) string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(r.HeldFor != "", r.HeldFor)
	note(r.Test, "test")
	note(r.Shared, "shared")
	note(r.Refunded.Parts > 0 && r.Refunded.Parts < r.Refunded.Of, fmt.Sprintf("refunded %d/%d", r.Refunded.Parts, r.Refunded.Of))
	note(!r.OwedSince.IsZero(), "consume owed")
	return strings.Join(notes, ", ")
}

func table(title, header string) console.Table {
	return console.Table{Title: title, Header: strings.Split(header, ",")}
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func times(what string, quantity int64) string {
	if quantity == 1 {
		return what
	}
	return fmt.Sprintf("%s x%d", what, quantity)
}

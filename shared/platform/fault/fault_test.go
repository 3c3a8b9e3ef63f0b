package fault

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestEveryReasonsStatusAndFlags(t *testing.T) {
	count := 0
	for _, row := range []struct {
		status           Status
		terminal, finish bool
		reasons          string
	}{
		{"UNAUTHENTICATED", false, false, "unauthenticated"},
		{"RESOURCE_EXHAUSTED", false, false, "rate_limited"},
		{"UNAVAILABLE", false, false, "pending receipt_not_found store_unavailable busy"},
		{"INTERNAL", false, false, "internal"},
		{"INVALID_ARGUMENT", true, false, "invalid_request invalid_receipt product_mismatch"},
		{"PERMISSION_DENIED", true, false, "app_not_allowed ownership_mismatch not_operator server_only over_allowance"},
		{"FAILED_PRECONDITION", true, false, "unknown_product too_old insufficient_funds price_changed outcome_changed limit_reached expired requirement_missing not_available"},
		{"FAILED_PRECONDITION", true, true, "test_limit_reached cancelled refunded"},
		{"ALREADY_EXISTS", true, true, "already_claimed"},
		{"ALREADY_EXISTS", true, false, "order_conflict already_owned key_reused already_reversed already_settled"},
		{"NOT_FOUND", true, false, "unknown_item unknown_user unknown_order"},
	} {
		for reason := range strings.FieldsSeq(row.reasons) {
			count++
			if e := New(Reason(reason), "message"); e.Reason.Status() != row.status || e.Terminal() != row.terminal || e.Finish != row.finish {
				t.Errorf("%s: %s, terminal %t, finish %t; want %v", reason, e.Reason.Status(), e.Terminal(), e.Finish, row)
			}
		}
	}
	if count != len(statuses) {
		t.Errorf("the table has %d reasons of %d", count, len(statuses))
	}
}

func TestTheUnknown(t *testing.T) {
	if !Status("FUTURE").Terminal() || Status("DEADLINE_EXCEEDED").Terminal() {
		t.Error("exactly the unlisted statuses must be terminal")
	}
	if got := Reason("future").Status(); got != "INTERNAL" {
		t.Errorf("an unknown reason has the status %s", got)
	}
	cause := errors.New("private")
	if e := From(cause); e.Reason != Internal || e.Finish || strings.Contains(e.Message, "private") || !errors.Is(e, cause) {
		t.Errorf("From = %#v", e)
	}
}

func TestTheOutermostFaultDecides(t *testing.T) {
	outer := New(Busy, "outer").Because(New(Refunded, "inner"))
	err := fmt.Errorf("wrapped: %w", outer)
	if From(err) != outer || !Is(err, Pending, Busy) || Is(err, Refunded) {
		t.Errorf("From = %v", From(err))
	}
	if From(nil) != nil || Is(nil, Internal) {
		t.Error("nil counts as a failure")
	}
}

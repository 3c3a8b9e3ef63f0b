// Package fault is the closed set of ways in which a request can fail.
//
// An app reads two flags from a failure. Terminal says that sending the same
// request again will not help. Finish says that the app may consume or finish
// the purchase, which destroys the device's proof of payment.
package fault

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"
)

// Status is a Firebase callable status.
type Status string

// Reason names a failure for apps and operators.
type Reason string

// Every reason. docs/errors.md says when each is given.
const (
	Unauthenticated    Reason = "unauthenticated"
	RateLimited        Reason = "rate_limited"
	Pending            Reason = "pending"
	ReceiptNotFound    Reason = "receipt_not_found"
	StoreUnavailable   Reason = "store_unavailable"
	Busy               Reason = "busy"
	Internal           Reason = "internal"
	InvalidRequest     Reason = "invalid_request"
	InvalidReceipt     Reason = "invalid_receipt"
	ProductMismatch    Reason = "product_mismatch"
	AppNotAllowed      Reason = "app_not_allowed"
	OwnershipMismatch  Reason = "ownership_mismatch"
	UnknownProduct     Reason = "unknown_product"
	TooOld             Reason = "too_old"
	TestLimitReached   Reason = "test_limit_reached"
	Cancelled          Reason = "cancelled"
	Refunded           Reason = "refunded"
	AlreadyClaimed     Reason = "already_claimed"
	OrderConflict      Reason = "order_conflict"
	UnknownItem        Reason = "unknown_item"
	InsufficientFunds  Reason = "insufficient_funds"
	PriceChanged       Reason = "price_changed"
	AlreadyOwned       Reason = "already_owned"
	KeyReused          Reason = "key_reused"
	NotOperator        Reason = "not_operator"
	UnknownUser        Reason = "unknown_user"
	UnknownOrder       Reason = "unknown_order"
	LimitReached       Reason = "limit_reached"
	ServerOnly         Reason = "server_only"
	Expired            Reason = "expired"
	AlreadyReversed    Reason = "already_reversed"
	AlreadySettled     Reason = "already_settled"
	RequirementMissing Reason = "requirement_missing"
	NotAvailable       Reason = "not_available"
	OverAllowance      Reason = "over_allowance"
	OutcomeChanged     Reason = "outcome_changed"
)

var statuses = map[Reason]Status{
	Unauthenticated:    "UNAUTHENTICATED",
	RateLimited:        "RESOURCE_EXHAUSTED",
	Pending:            "UNAVAILABLE",
	ReceiptNotFound:    "UNAVAILABLE",
	StoreUnavailable:   "UNAVAILABLE",
	Busy:               "UNAVAILABLE",
	Internal:           "INTERNAL",
	InvalidRequest:     "INVALID_ARGUMENT",
	InvalidReceipt:     "INVALID_ARGUMENT",
	ProductMismatch:    "INVALID_ARGUMENT",
	AppNotAllowed:      "PERMISSION_DENIED",
	OwnershipMismatch:  "PERMISSION_DENIED",
	UnknownProduct:     "FAILED_PRECONDITION",
	TooOld:             "FAILED_PRECONDITION",
	TestLimitReached:   "FAILED_PRECONDITION",
	Cancelled:          "FAILED_PRECONDITION",
	Refunded:           "FAILED_PRECONDITION",
	AlreadyClaimed:     "ALREADY_EXISTS",
	OrderConflict:      "ALREADY_EXISTS",
	UnknownItem:        "NOT_FOUND",
	InsufficientFunds:  "FAILED_PRECONDITION",
	PriceChanged:       "FAILED_PRECONDITION",
	AlreadyOwned:       "ALREADY_EXISTS",
	KeyReused:          "ALREADY_EXISTS",
	NotOperator:        "PERMISSION_DENIED",
	UnknownUser:        "NOT_FOUND",
	UnknownOrder:       "NOT_FOUND",
	LimitReached:       "FAILED_PRECONDITION",
	ServerOnly:         "PERMISSION_DENIED",
	Expired:            "FAILED_PRECONDITION",
	AlreadyReversed:    "ALREADY_EXISTS",
	OutcomeChanged:     "FAILED_PRECONDITION",
	AlreadySettled:     "ALREADY_EXISTS",
	RequirementMissing: "FAILED_PRECONDITION",
	NotAvailable:       "FAILED_PRECONDITION",
	OverAllowance:      "PERMISSION_DENIED",
}

// The retryable statuses are listed, not the terminal ones, so that a status
// added later cannot start a resend loop by accident.
var retryable = []Status{"UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED", "INTERNAL", "UNAUTHENTICATED"}

// After these the purchase is credited, or the store holds no money for it.
var finishing = []Reason{TestLimitReached, Cancelled, Refunded, AlreadyClaimed}

// Terminal reports whether sending the request again will not help.
func (s Status) Terminal() bool { return !slices.Contains(retryable, s) }

// Status returns the callable status that carries r.
func (r Reason) Status() Status {
	if status, ok := statuses[r]; ok {
		return status
	}
	return statuses[Internal]
}

// Error is a failure that may be shown to the caller, apart from its Cause.
type Error struct {
	Reason     Reason
	Message    string
	Finish     bool
	RetryAfter time.Duration
	Details    map[string]any // further fields of the answer's details, such as amounts
	Cause      error          // for the log alone; must hold no secret
}

// New returns the failure for a reason, with a message for the caller.
func New(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...), Finish: slices.Contains(finishing, reason)}
}

// From returns the failure in err's chain. Any other error is Internal, and
// its text stays out of the message. From(nil) is nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return New(Internal, "something went wrong on the server").Because(err)
}

// Is reports whether err is a failure with one of the reasons.
func Is(err error, reasons ...Reason) bool {
	return err != nil && slices.Contains(reasons, From(err).Reason)
}

// Because records the cause for the log.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// After records how long the caller should wait.
func (e *Error) After(wait time.Duration) *Error {
	e.RetryAfter = wait
	return e
}

// With records further details for the caller.
func (e *Error) With(details map[string]any) *Error {
	e.Details = details
	return e
}

// Terminal reports whether sending the request again will not help.
func (e *Error) Terminal() bool { return e.Reason.Status().Terminal() }

func (e *Error) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s: %s: %v", e.Reason, e.Message, e.Cause)
	}
	return fmt.Sprintf("%s: %s", e.Reason, e.Message)
}

func (e *Error) Unwrap() error { return e.Cause }

// Recover, when deferred, turns a panic into an error. It keeps the value out
// of the log, since that may hold request data; the runtime's own messages hold none.
func Recover(err *error) {
	switch value := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fmt.Errorf("panic: %w\n%s", value, debug.Stack())
	default:
		*err = fmt.Errorf("panic with a %T\n%s", value, debug.Stack())
	}
}

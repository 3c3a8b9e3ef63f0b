package purchase

import "context"

// Quota is a store's limit on a group of its API calls.
type Quota struct {
	Name      string // the same for calls that share the limit
	PerMinute int
}

type pacerKey struct{}

// WithPacer returns a context under which wait runs before every call to a
// store's API. One lookup can be several calls.
func WithPacer(ctx context.Context, wait func(context.Context, Quota)) context.Context {
	return context.WithValue(ctx, pacerKey{}, wait)
}

// Pace is what a Client does before each API call. Without a pacer it returns at once.
func Pace(ctx context.Context, q Quota) {
	if wait, ok := ctx.Value(pacerKey{}).(func(context.Context, Quota)); ok {
		wait(ctx, q)
	}
}

// API names one of a store's environments. Each can fail while another works.
func API(store Store, environment string) string {
	if environment == "" {
		return string(store)
	}
	return string(store) + "-" + environment
}

package adminlookup

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

// Subscription is what a store says now of a subscription. None of it changes
// what the player gets, so it is asked for and not stored.
type Subscription struct {
	Trial      bool `json:"trial"`
	InGrace    bool `json:"inGrace"`
	RenewalOff bool `json:"renewalOff"`
}

func describeSubscription(p *pager, s *service.Service, licenseID string) (Subscription, error) {
	if !doc.IsKey(licenseID) {
		return Subscription{}, fault.New(fault.InvalidRequest, "licenseId must be 64 lower-case hexadecimal digits")
	}
	read, err := p.loop.DB.Get(p.ctx, []doc.Path{credit.LicensePath(licenseID)})
	var license credit.License
	if err == nil && read[0].Exists() {
		err = read[0].Decode(&license)
	}
	if err != nil || license.Ref.Kind != purchase.Subscription {
		return Subscription{}, cmp.Or[error](err, fault.New(fault.UnknownOrder, "no subscription has this licenseId"))
	}
	periods, err := s.Ask(p.ctx, license.Ref)
	if err != nil {
		return Subscription{}, err
	}
	latest := slices.MaxFunc(periods, func(a, b purchase.Purchase) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	return Subscription{latest.Source == purchase.Trial, latest.InGrace, latest.RenewalOff}, nil
}

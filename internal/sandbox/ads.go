package sandbox

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"

	"github.com/coinledger/coinledger/internal/fake/admobsim"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

type adView struct {
	AdUnit string `json:"adUnit"`
	UID    string `json:"uid"`    // the viewer, whose account token the app sets
	UserID string `json:"userId"` // or what it sets instead
}

type adResult struct {
	Query  string          `json:"query"` // of the callback, to send it again
	Status int             `json:"status"`
	Answer json.RawMessage `json:"answer"`
}

// watchAd sends AdMob's callback for one rewarded ad.
func (s *shop) watchAd(ctx context.Context, v adView) (adResult, error) {
	switch {
	case !s.backend.Config.HasAdMob() || s.outside.AdMobKeysURL != "":
		return adResult{}, impossible("AdMob is not simulated here: it is left out of the configuration, or its keys are at another address")
	case v.AdUnit == "" || (v.UID == "") == (v.UserID == ""):
		return adResult{}, invalid("give adUnit, and either uid or userId")
	case v.UID != "":
		v.UserID = purchase.AccountToken(s.backend.Config.AccountNamespace, v.UID)
	}
	query, answer := s.backend.Simulators.AdMob.Callback(admobsim.View{AdUnit: v.AdUnit, UserID: v.UserID}), httptest.NewRecorder()
	s.backend.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, "/adReward?"+query, nil))
	return adResult{query, answer.Code, answer.Body.Bytes()}, nil
}

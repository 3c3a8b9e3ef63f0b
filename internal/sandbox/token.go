package sandbox

import (
	"context"

	"github.com/coinledger/coinledger/internal/backend"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/fault"
)

type tokenRequest struct {
	UID      string `json:"uid"`
	Guest    bool   `json:"guest"`
	Operator bool   `json:"operator"`
}

func (s *Server) token(_ context.Context, r tokenRequest) (map[string]string, error) {
	if err := checkUID(r.UID); err != nil {
		return nil, err
	}
	caller := callable.Caller{UID: r.UID, Anonymous: r.Guest, Operator: r.Operator}
	return map[string]string{"idToken": backend.IDToken(s.Backend.Config.Project, caller, s.Backend.Now())}, nil
}

func checkUID(uid string) error {
	if err := callable.CheckUID("uid", uid); err != nil {
		return invalid("%s", fault.From(err).Message)
	}
	return nil
}

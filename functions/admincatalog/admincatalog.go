// Package admincatalog is the adminCatalog function: publishCatalog for the
// console. Any operator may look, and those with the claim coinCatalog may publish.
package admincatalog

import (
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalogform"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const readItemsAction = "readItems"

type request struct {
	catalogstore.Request
	File string `json:"file"` // base64, since a spreadsheet may be saved as UTF-16
}

// shown adds what the console's forms and calendar need.
type shown struct {
	catalogstore.Shown
	Fields map[string][]catalogform.Field `json:"fields"`
	Now    time.Time                      `json:"now"`
}

// history adds the email addresses of the operators who published, by uid.
type history struct {
	catalogstore.History
	Emails map[string]string `json:"emails"`
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return catalogstore.OneAtATime(callable.Handle(env.Gate, "adminCatalog", callable.OperatorUpload, func(ctx context.Context, caller auth.Caller, r request) (any, error) {
		switch {
		case r.Action == readItemsAction:
			return readItems(r)
		case r.File != "":
			return nil, fault.New(fault.InvalidRequest, "file goes with the action readItems")
		case r.Publishes() && !caller.MayPublish:
			return nil, fault.New(fault.NotOperator, "publishing needs the claim coinCatalog: true; give it with 'coinledger operators add --catalog'")
		}
		answer, err := catalogstore.Answer(ctx, env, r.Request, caller.UID)
		switch answer := answer.(type) {
		case catalogstore.Shown:
			return shown{answer, fieldsFor(env.Config), env.Now()}, err
		case catalogstore.History:
			return history{answer, emailsOf(ctx, env.Users, answer.Versions)}, err
		}
		return answer, err
	}))
}

// fieldsFor leaves out a field that means nothing without its setting.
func fieldsFor(cfg *config.Config) map[string][]catalogform.Field {
	fields := catalogform.Fields()
	fields["products"] = slices.DeleteFunc(fields["products"], func(f catalogform.Field) bool { return f.Key == "stripePrice" && cfg.Stripe == nil })
	return fields
}

// readItems answers with the items that a spreadsheet changes in a catalog. It stores nothing.
func readItems(r request) (any, error) {
	file, err := base64.StdEncoding.DecodeString(r.File)
	switch {
	case err != nil || r.Request != catalogstore.Request{Action: readItemsAction, Catalog: r.Catalog}:
		return nil, fault.New(fault.InvalidRequest, "readItems takes only catalog, and file in base64")
	case len(r.Catalog) > configfile.MaxCatalogSize:
		return nil, fault.New(fault.InvalidRequest, "the catalog is larger than 8 MiB")
	}
	_, changed, err := catalogform.ReadItems([]byte(r.Catalog), file)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "%v", err)
	}
	return map[string]any{"items": changed}, nil
}

// emailsOf leaves out whom Auth doesn't know or can't be asked about: the history is worth showing anyway.
func emailsOf(ctx context.Context, users auth.Users, versions []catalogstore.Publication) map[string]string {
	emails, asked := map[string]string{}, map[string]bool{}
	for _, v := range versions {
		// publishCatalog's callers are Google accounts, which are recorded by their address.
		if asked[v.By] || strings.Contains(v.By, "@") {
			continue
		}
		asked[v.By] = true
		account, err := users.Find(ctx, v.By)
		if err != nil {
			break
		}
		if account.EmailVerified {
			emails[v.By] = account.Email
		}
	}
	return emails
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }

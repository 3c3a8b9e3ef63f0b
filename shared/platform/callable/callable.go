// Package callable serves typed Go functions over the Firebase callable protocol.
//
// A request passes the same steps in the same order for every function: the
// envelope's shape, the caller's tokens, the rate limit, the fields of data.
// Whatever goes wrong is answered as a fault, with the flags that apps act on.
package callable

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Access says who may call a function.
type Access int

// The kinds of access.
const (
	// Player needs an ID token, and an App Check token when that is enforced.
	Player Access = iota
	// Operator needs the claim coinOperator on an unrevoked, non-anonymous account.
	Operator
	// Server reads no token and gives a zero Caller. IAM must guard the function.
	Server
	// Upload is Server with room for a catalog in the body.
	Upload
	// OperatorUpload is Operator with that room. Anyone can reach such a function,
	// so the caller is admitted before the body is read.
	OperatorUpload
)

// Gate is what it takes to admit a request. Server access uses only Project and Log.
type Gate struct {
	Project         string
	EnforceAppCheck bool
	Log             *slog.Logger
	Users           auth.Users
	AppCheck        func(ctx context.Context, token redact.Secret) error // used with EnforceAppCheck
	Requests        *Limiter
}

// Handle serves fn as the callable function name, and logs one line per call.
func Handle[In, Out any](g *Gate, name string, access Access, fn func(context.Context, auth.Caller, In) (Out, error)) http.Handler {
	limit, admitFirst := int64(MaxBody), access == OperatorUpload
	switch access {
	case Upload:
		access, limit = Server, maxUpload
	case OperatorUpload:
		access, limit = Operator, maxUpload
	}
	call := func(ctx context.Context, r *http.Request) (answer []Text, err error) {
		defer fault.Recover(&err)
		var caller auth.Caller
		if admitFirst {
			if caller, err = g.admit(ctx, access, r.Header); err != nil {
				return nil, err
			}
		}
		data, err := readEnvelope(r, limit)
		if err == nil && !admitFirst {
			caller, err = g.admit(ctx, access, r.Header)
		}
		if err != nil {
			return nil, err
		}
		var in In
		if err := decodeData(data, &in); err != nil {
			return nil, err
		}
		out, err := fn(ctx, caller, in)
		if err != nil {
			return nil, err
		}
		return encodeResult(out)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if access != Server && serveCORS(w, r) {
			return
		}
		ctx, end := logs.Begin(r.Context(), g.Log, g.Project, name, r.Header)
		answer, err := call(ctx, r)
		end(err) // first, because the platform throttles the CPU after the answer
		if err != nil {
			WriteError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, r.Header.Get("Accept-Encoding"), answer)
	})
}

// serveCORS allows every origin, which is safe because no cookie identifies a
// caller. It reports whether the request was a preflight, now answered.
func serveCORS(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Set("Vary", "Origin")
	if origin := r.Header.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
	}
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Vary", "Origin, Access-Control-Request-Headers")
	header.Set("Access-Control-Allow-Methods", http.MethodPost)
	if asked := r.Header.Get("Access-Control-Request-Headers"); asked != "" {
		header.Set("Access-Control-Allow-Headers", asked)
	}
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (g *Gate) admit(ctx context.Context, access Access, header http.Header) (auth.Caller, error) {
	if access == Server {
		return auth.Caller{}, nil
	}
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	idToken := redact.Secret(strings.TrimSpace(token))
	if !strings.EqualFold(scheme, "Bearer") || idToken == "" {
		return auth.Caller{}, fault.New(fault.Unauthenticated, "sign in first: the request has no Firebase ID token")
	}
	if err := checkTokenSize("the ID token", idToken); err != nil {
		return auth.Caller{}, err
	}
	caller, err := g.Users.Verify(ctx, idToken, false)
	if err != nil {
		return auth.Caller{}, err
	}
	if err := CheckUID("the caller's uid", caller.UID); err != nil {
		return auth.Caller{}, err
	}
	logs.Add(ctx, slog.String("uid", caller.UID))

	if access == Player && g.EnforceAppCheck {
		appToken := redact.Secret(header.Get("X-Firebase-AppCheck"))
		if appToken == "" {
			return auth.Caller{}, fault.New(fault.Unauthenticated, "the request has no App Check token")
		}
		if err := checkTokenSize("the App Check token", appToken); err != nil {
			return auth.Caller{}, err
		}
		if err := g.AppCheck(ctx, appToken); err != nil {
			return auth.Caller{}, err
		}
	}
	if err := g.Requests.Take(caller.UID); err != nil {
		return auth.Caller{}, err
	}
	if access == Player {
		return caller, nil
	}
	if !caller.Operator || caller.Anonymous {
		return auth.Caller{}, fault.New(fault.NotOperator, "this needs a non-anonymous account with the claim coinOperator: true")
	}
	// Revocation costs a call to Auth, so it comes last: players can't spend that quota.
	return g.Users.Verify(ctx, idToken, true)
}

func checkTokenSize(name string, token redact.Secret) error {
	const maxLength = 32 << 10 // Firebase's tokens have 1 to 3 KiB
	if err := jsonlimit.CheckJWT(name, string(token), maxLength); err != nil {
		return fault.New(fault.Unauthenticated, "%v", err)
	}
	return nil
}

// CheckUID refuses a uid that can't name a wallet. The prefix "erased:" is
// kept for the wallets of deleted accounts.
func CheckUID(field, uid string) error {
	if utf8.RuneCountInString(uid) > 128 || !doc.ValidID(uid) || strings.HasPrefix(uid, doc.ErasedPrefix) {
		return invalid(`%s must have 1 to 128 characters, without "/" or control characters, `+
			`and can't be ".", "..", "__*__" or "erased:*"`, field)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

package adminconsole

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// contentPolicy allows the page's own script and style, the operator functions,
// and the few addresses of Google's that signing in needs.
func contentPolicy(s Settings) string {
	scripts, frames := "'sha256-"+hash(script)+"'", "'none'"
	connections := "'self'" // the sandbox, whose address the browser knows best
	if strings.Contains(s.Functions, "://") {
		connections = s.Functions + strings.Join([]string{"adminLookup", "adminCredit", "adminAdjust", "adminTransfer", "adminCatalog"}, " "+s.Functions)
	}
	if s.Firebase != nil {
		api, frame := "https://identitytoolkit.googleapis.com https://securetoken.googleapis.com", "https://"+s.Firebase.AuthDomain+"/__/auth/iframe"
		if s.Firebase.Emulator != "" {
			api, frame = s.Firebase.Emulator, s.Firebase.Emulator+"/emulator/auth/iframe"
		}
		// The SDK hears from Google's pop-up through a frame, which it opens with
		// api.js. That script loads its modules from /_/scs/.
		scripts += " https://apis.google.com/js/api.js https://apis.google.com/_/scs/"
		// Firebase sends a second factor's text message only after a reCAPTCHA.
		scripts += " https://www.google.com/recaptcha/ https://www.gstatic.com/recaptcha/"
		frames = frame + " https://www.google.com/recaptcha/ https://recaptcha.google.com/recaptcha/"
		connections += " " + api + " https://www.google.com/recaptcha/"
	}
	return strings.Join([]string{
		"default-src 'none'",
		"script-src " + scripts,
		"style-src 'sha256-" + hash(style) + "'",
		"img-src data:",
		"connect-src " + connections,
		"frame-src " + frames,
		"frame-ancestors 'none'",
		"base-uri 'none'",
		"form-action 'none'",
	}, "; ")
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Package adminconsole is the adminConsole function: it serves the support
// console's page, and nothing else. It reads no data and needs no rights. The
// page calls the operator functions as whoever signs in to it.
//
// The page is one document, with its script and style inside. So it works at
// any path, and its policy can name those two by hash instead of trusting an
// origin that the project's other functions share. Its source is in console/.
package adminconsole

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

var (
	//go:embed page/index.html
	layout string
	//go:embed page/console.js
	script string
	//go:embed page/console.css
	style string
	//go:embed page/licenses.txt
	licenses []byte
)

// Settings are all that the page is told. Anyone can read them.
type Settings struct {
	Project string `json:"project"`
	// Functions is the URL that a function's name is added to. It ends in a slash.
	Functions string `json:"functions"`
	// Firebase is nil in a sandbox that has no Auth emulator.
	Firebase *Firebase `json:"firebase,omitempty"`
}

// Firebase is what Firebase's SDK needs to sign an operator in.
type Firebase struct {
	APIKey     string `json:"apiKey"`
	AuthDomain string `json:"authDomain"`
	Emulator   string `json:"emulator,omitempty"` // the Auth emulator's URL
}

// Deployed returns the settings of a project's deployed console.
func Deployed(cfg *config.Config, apiKey string) Settings {
	return Settings{
		Project:   cfg.Project,
		Functions: fmt.Sprintf("https://%s-%s.cloudfunctions.net/", cfg.Region, cfg.Project),
		Firebase:  &Firebase{APIKey: apiKey, AuthDomain: cfg.Project + ".firebaseapp.com"},
	}
}

// New returns the handler.
func New(settings Settings) http.Handler {
	page, policy := render(settings), contentPolicy(settings)
	etag := `"` + hash(policy+string(page)) + `"`
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Robots-Tag", "noindex")
		header.Set("Referrer-Policy", "strict-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin-allow-popups") // Google's sign-in is a pop-up
		header.Set("Cache-Control", "no-cache")
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "Open this address in a browser.", http.StatusMethodNotAllowed)
		case r.URL.Query().Has("licenses"):
			http.ServeContent(w, r, "licenses.txt", time.Time{}, bytes.NewReader(licenses))
		default:
			header.Set("Etag", etag)
			http.ServeContent(w, r, "index.html", time.Time{}, bytes.NewReader(page))
		}
	})
}

func render(settings Settings) []byte {
	text, _ := json.Marshal(settings) // strings always marshal
	var page bytes.Buffer
	//nolint:gosec // the script and the style are this package's own files
	parts := map[string]any{"Settings": string(text), "Script": template.JS(script), "Style": template.CSS(style)}
	if err := template.Must(template.New("").Parse(layout)).Execute(&page, parts); err != nil {
		panic(err) // only a mistake in the layout can cause this
	}
	return page.Bytes()
}

// Entry returns the deployed function. A deployment sets the API key.
func Entry(configJSON []byte) http.HandlerFunc {
	cfg := new(config.Config)
	if err := json.Unmarshal(configJSON, cfg); err != nil {
		logs.New(os.Stderr).Error("cannot start: config.json: " + err.Error())
		os.Exit(1)
	}
	return New(Deployed(cfg, os.Getenv("COINLEDGER_CONSOLE_API_KEY"))).ServeHTTP
}

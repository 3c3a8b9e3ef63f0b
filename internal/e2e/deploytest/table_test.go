package deploytest

import (
	"slices"
	"testing"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// addMadeUpRows adds a store and two functions that use everything that a description can ask for.
func (p *project) addMadeUpRows() deploy.Request {
	p.product.Stores = append(slices.Clip(p.product.Stores), store.Store{
		Label: "Kiosk", Sells: func(*config.Config) bool { return true },
		Needs: setup.Needs{
			APIs: []string{"kiosk.googleapis.com"}, Secrets: []setup.Secret{{Name: "kiosk-key", Variable: "KIOSK_KEY"}},
			ToDo: func(cfg *config.Config) []string { return []string{"Send notices to " + setup.URL(cfg, "kioskNotice")} },
		},
	})
	p.addFunctions(
		functions.Function{Name: "kioskNotice", Trigger: setup.Trigger{Kind: setup.Webhook}, Account: setup.Stores},
		functions.Function{Name: "relayNews", Trigger: setup.Trigger{Kind: setup.OnCreate, Collection: "coinNews"}, Account: setup.Wallets, Needs: setup.Needs{
			Secrets: []setup.Secret{{Name: "news-key", Variable: "NEWS_KEY"}},
			Topics: func(*config.Config) []setup.Topic {
				return []setup.Topic{{Name: "news", BigQuery: &setup.Export{Dataset: "d", Table: "raw", Views: []setup.View{{Name: "v", Query: "SELECT 1"}}}}}
			},
		}})
	return deploy.Request{Secrets: map[string]redact.Secret{"kiosk-key": "k", "news-key": "n"}}
}

func TestANewRowNeedsNoDeploymentCode(t *testing.T) {
	p := newProject(t, playOnly+shared)
	p.addDatabase("(default)", "eur3")
	first := p.addMadeUpRows()
	p.refuses(again, "--kiosk-key FILE")
	contains(t, p.deploy(first), "{Kiosk [Send notices to https://europe-west1-studio-prod.cloudfunctions.net/kioskNotice]}")

	equal(t, "the store's API", p.APIs["kiosk"], true)
	contains(t, p.Functions["verifyReceipt"].Flags["set-secrets"], "KIOSK_KEY=coinledger-kiosk-key:1")
	lacks(t, p.Functions["eraseWallet"].Flags["set-secrets"], "KIOSK_KEY", "NEWS_KEY")
	relay := p.Functions["relayNews"].Flags
	equal(t, "relayNews", []string{relay["trigger-event-filters"], relay["trigger-event-filters-path-pattern"], relay["trigger-location"], relay["set-secrets"]}, []string{
		"type=google.cloud.firestore.document.v1.created,database=(default)", "document=coinNews/{id}", "eur3",
		"COINLEDGER_LOG_KEY=coinledger-log-key:1,NEWS_KEY=coinledger-news-key:1",
	})
	for resource, want := range map[string]string{
		"kioskNotice": "allUsers run.invoker", "relayNews": member("invoker") + " run.invoker", "news": member("wallets") + " pubsub.publisher",
		"coinledger-kiosk-key": member("stores") + " secretmanager.secretAccessor", "coinledger-news-key": member("wallets") + " secretmanager.secretAccessor",
	} {
		equal(t, "grants on "+resource, keys(p.IAM[resource]), []string{want})
	}
	equal(t, "datasets", p.Datasets, map[string]string{"d": "europe-west1"})
	equal(t, "the subscription's table", p.Subscriptions["news-bigquery"]["bigquery-table"], "studio-prod.d.raw")
	contains(t, p.SQL, "ON TABLE `studio-prod.d.raw` TO \"serviceAccount:service-123456@gcp-sa-pubsub.", "VIEW `studio-prod.d.v` AS\nSELECT 1")

	p.Datasets["d"] = "EU" // the studio may have made it
	p.deploy(again)
	equal(t, "functions built again", p.built(), nil)
}

//go:build deploy

package deploytest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

func TestDeployingSaysWhenTheFilesCatalogIsNotInForce(t *testing.T) {
	t.Parallel()
	p := newProject(t, playOnly)
	cfg, err := configfile.Parse([]byte(playOnly))
	check(t, err)
	const notInForce, unknown = "IS NOT IN FORCE. Published version 8 is", "Could not ask which catalog"
	deploy := func(want string, fingerprints ...string) {
		t.Helper()
		history := catalogstore.History{Versions: []catalogstore.Publication{}}
		for i, fingerprint := range fingerprints {
			history.Versions = append(history.Versions, catalogstore.Publication{Version: int64(8 - i), Fingerprint: fingerprint})
		}
		answer, err := json.Marshal(map[string]any{"result": history})
		check(t, err)
		p.write("cloud/published", string(answer))
		out := p.deploy("--only", "publishCatalog")
		for _, message := range []string{notInForce, unknown} {
			equal(t, message, strings.Contains(out, message), message == want)
		}
		p.wantCall("gcloud functions call", `--data={"data":{"action":"history"}}`)
	}
	own := publish.Fingerprint(cfg.Catalog)
	deploy("")
	deploy("", own, "abc")
	deploy(notInForce, "abc", own)
	p.env = []string{"FAIL_ON=functions call"}
	deploy(unknown)
}

package configfile_test

import (
	"encoding/json"
	"testing"

	"github.com/coinledger/coinledger/shared/ledger/config"
)

func TestEventsSetting(t *testing.T) {
	for text, want := range map[string]string{
		"":           `null`,
		"events: {}": `{"types":null,"bigQuery":""}`,
		"events:\n  types: [purchase, refund]\n  bigQuery: Coins_1": `{"types":["purchase","refund"],"bigQuery":"Coins_1"}`,
	} {
		// A deployed function gets the settings as JSON.
		var deployed config.Config
		encoded, _ := json.Marshal(parse(t, minimal+text))
		if err := json.Unmarshal(encoded, &deployed); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(deployed.Events); string(got) != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"events:":                         `^line 3: .*write \{\}`,
		"events: true":                    `^line 3: .*write \{\}`,
		"events: {types: []}":             `^line 3: events.types is empty`,
		"events: {types: [refunds]}":      `^line 3: .*did you mean refund\?`,
		"events: {types: [spend, spend]}": `^line 3: .*repeats`,
		"events: {bigquery: coins}":       `^line 3: .*did you mean bigQuery\?`,
		"events: {bigQuery: game.coins}":  `^line 3: .*without its project`,
		"events: {bigQuery: 'a`; DROP'}":  `^line 3: .*letters, digits and underscores`,
	} {
		wantError(t, minimal+text, want)
	}
}

package main

import (
	"os"
	"testing"
)

// The deployment itself is tested in internal/e2e/deploytest.

const deployable = "project: studio-prod\naccountNamespace: 0b0e7f3c-52a1-4d7e-8c55-3f1a9d6e2b44\n" +
	"products: {coins_100: {paid: 100}}\ngooglePlay: {packageNames: [com.studio.game]}\n"

func TestDeployCommandRefusesBadOptions(t *testing.T) {
	o := newOffice(t)
	o.Setenv("PATH", t.TempDir())
	o.Setenv("GCLOUD_PROJECT", "")
	o.write("coinledger.yaml", deployable)
	o.write("typo.yaml", deployable+"regoin: x\n")
	for args, want := range map[string]string{
		"--config nowhere.yaml":              "no configuration at nowhere.yaml",
		"--config typo.yaml":                 "regoin",
		"--stage --dry-run":                  "--stage needs a value",
		"--stage=":                           "--stage needs a value",
		"--stage out --dry-run":              "don't go together",
		"--only --dry-run":                   "takes one function",
		"--only getWallet --only spendCoins": "takes one function",
		"--parallel 0":                       "from 1 to 99",
		"--hook before":                      "is for the Firebase CLI",
		"--force":                            "gcloud is not installed",
	} {
		o.run("", "deploy "+args).fails(want)
	}
	o.run("", "deploy --apple-key hunter2").fails("--apple-key can't be read").hides("hunter2")
}

func TestDeployCommandNeedsNoAccountToShowItsWork(t *testing.T) {
	o := newOffice(t)
	o.Setenv("PATH", t.TempDir())
	o.write("coinledger.yaml", deployable)
	o.run("", "deploy --dry-run").succeeds("gcloud functions deploy spendCoins", "firebase deploy --only firestore", "Nothing was run")
	o.run("", "deploy --stage out --only spendCoins").succeeds("Staged in out: spendCoins")
	_, err := os.Stat("out/spendCoins/shared/ledger/wallet/wallet.go")
	o.must(err)
}

func TestAPathMayBeTypedAsForAShell(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	for typed, want := range map[string]string{
		`~/Downloads/key.p8`: "/home/ann/Downloads/key.p8", `/my\ keys/a.p8`: "/my keys/a.p8",
		`"C:\My Keys\a.p8"`: `C:\My Keys\a.p8`, `'/my keys/a.p8'`: "/my keys/a.p8",
	} {
		if got := typedPath(typed); got != want {
			t.Errorf("%s became %s, want %s", typed, got, want)
		}
	}
}

// Package coinledger holds the files that the command line carries, so that it
// works from any folder, without a clone. The functions are under functions/.
package coinledger

import "embed"

// ExampleConfig is the text of coinledger.yaml.
//
//go:embed coinledger.yaml
var ExampleConfig []byte

// Source is what a deployment uploads: the functions, and the database's rules and indexes.
//
//go:embed go.mod go.sum functions shared firestore.rules firestore.indexes.json
var Source embed.FS

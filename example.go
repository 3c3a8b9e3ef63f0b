// Package coinledger holds the example configuration, so that the command line
// works from any folder. The functions are under functions/.
package coinledger

import _ "embed" // for go:embed

// ExampleConfig is the text of coinledger.yaml.
//
//go:embed coinledger.yaml
var ExampleConfig []byte

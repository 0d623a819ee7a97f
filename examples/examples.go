// Package examples holds sample projects. The tests of cmd/depot/scenario run their scenarios.
package examples

import "embed"

// Petstore is the folder petstore, which the demo deploys.
//
//go:embed petstore
var Petstore embed.FS

// Package deploytest holds the tests of the deployment. They run it against a
// stand-in for a Google Cloud project.
//
// Those with the build tag "deploy" are slow, and check.sh runs them. They use the
// installed program, the real Firebase CLI and gcloud's own parser, and build every
// staged function.
package deploytest

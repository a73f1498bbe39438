// Package packaging holds the tests of what a user meets on a phone: the release, the installer,
// and the service, doctor and connect commands of the built binary in a Termux-shaped folder.
package packaging

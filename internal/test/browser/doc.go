// Package browser tests the owner's page in Chromium, at a phone's size, against a real daemon and real files.
// With SCREENSHOTS=FOLDER it also saves a picture of each screen, in both themes.
package browser

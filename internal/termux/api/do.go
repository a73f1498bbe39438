package api

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

const (
	maxText      = 128 << 10 // bytes; Android passes at most 1 MB between apps, as UTF-16
	maxSpeech    = 4000      // characters, the limit of Android's speech engines
	maxTitle     = 256       // characters
	maxURL       = 8 << 10
	maxVibration = 10_000 // milliseconds
)

func checkText(text string) error {
	switch {
	case len(text) > maxText:
		return badInput(fmt.Sprintf("the text has %d bytes, over the limit of %d", len(text), maxText),
			"shorten it, or share it as a file")
	case strings.Contains(text, "\x00"):
		return badInput("the text holds a NUL character, where Termux would cut it off", "remove it")
	}
	return nil
}

// withText sends free text on stdin. As an argument it would pass through echo, which alters backslashes.
func withText(text string, argv ...string) (command, error) {
	if strings.TrimSpace(text) == "" {
		return command{}, badInput("text is missing", "give the text")
	}
	return command{argv: argv, stdin: text}, nil
}

// escapeEchoOption keeps a text such as "-n" from being an option to the echo in the toast and notification scripts.
// The app trims the added space.
func escapeEchoOption(text string) string {
	if strings.HasPrefix(text, "-") && strings.Trim(text[1:], "neE\n") == "" {
		return " " + text
	}
	return text
}

// titleFlag checks a title, which the scripts take only as an argument.
func titleFlag(title string) ([]string, error) {
	if title == "" {
		return nil, nil
	}
	if utf8.RuneCountInString(title) > maxTitle || strings.ContainsFunc(title, unicode.IsControl) {
		return nil, badInput(fmt.Sprintf("the title must be one line of at most %d characters", maxTitle),
			"put the rest in text")
	}
	if strings.HasSuffix(title, `\`) { // it would escape the quote that ends it on its way to the app
		title += " "
	}
	return []string{"-t", title}, nil
}

func notify(a Args) (command, error) {
	title, err := titleFlag(a.Title)
	if err != nil {
		return command{}, err
	}
	argv := append([]string{"termux-notification"}, title...)
	if a.Text == "" && a.Title != "" {
		return command{argv: argv}, nil
	}
	return withText(escapeEchoOption(a.Text), argv...)
}

func toast(a Args) (command, error) { return withText(escapeEchoOption(a.Text), "termux-toast") }

func speak(a Args) (command, error) {
	if n := utf8.RuneCountInString(a.Text); n > maxSpeech {
		return command{}, badInput(fmt.Sprintf("the text has %d characters, and speech takes %d", n, maxSpeech),
			"speak it in parts")
	}
	cmd, err := withText(a.Text, "termux-tts-speak")
	cmd.timeoutFix = "the phone may still be speaking, so do not repeat it; " +
		"send shorter texts, or if it is silent check its text-to-speech settings"
	return cmd, err
}

func setClipboard(a Args) (command, error) {
	if a.Text == "" {
		return command{}, badInput("text is missing", "give the text to copy")
	}
	return command{argv: []string{"termux-clipboard-set"}, stdin: a.Text}, nil
}

func openURL(a Args) (command, error) {
	link := strings.ReplaceAll(strings.TrimSpace(a.Text), " ", "%20")
	scheme, rest, _ := strings.Cut(link, ":")
	// Only the scheme is parsed: browsers accept much that net/url does not, such as a lone % in a path.
	parsed, err := url.Parse(scheme + ":")
	complete := err == nil && parsed.Scheme != "" && strings.Trim(rest, "/") != "" &&
		(strings.HasPrefix(rest, "//") || slices.Contains([]string{"mailto", "tel", "sms", "smsto", "geo"}, parsed.Scheme))
	if !complete || len(link) > maxURL || strings.ContainsFunc(link, unicode.IsControl) {
		return command{}, badInput(fmt.Sprintf("%s is not a URL of at most %d bytes", excerpt(a.Text), maxURL),
			"give it as text, with its scheme, such as https:// or tel:")
	}
	// Android matches schemes in lower case only.
	return command{argv: []string{"termux-open-url", parsed.Scheme + ":" + rest}, termuxTools: true}, nil
}

// unquotedHazards are the characters that a script splits or globs when it leaves a value unquoted.
const unquotedHazards = " \t\n*?[\\"

func share(a Args) (command, error) {
	if (a.Text == "") == (a.Path == "") {
		return command{}, badInput("share takes either text or path", "give exactly one")
	}
	if strings.ContainsAny(a.Title, unquotedHazards) {
		return command{}, badInput(`termux-share cannot pass on a title with spaces, *, ?, [ or \`,
			"use one plain word, or no title")
	}
	title, err := titleFlag(a.Title)
	if err != nil {
		return command{}, err
	}
	argv := append([]string{"termux-share", "-a", "send"}, title...)
	if a.Path == "" {
		return withText(a.Text, argv...)
	}
	if !filepath.IsAbs(a.Path) {
		return command{}, badInput("the path "+excerpt(a.Path)+" is not absolute", "give the full path")
	}
	const readable = 4
	info, err := os.Stat(a.Path)
	if err == nil {
		err = syscall.Access(a.Path, readable)
	}
	if err != nil {
		return command{}, badInput("cannot share "+excerpt(a.Path)+": "+withoutPath(err), "check the path")
	}
	if !info.Mode().IsRegular() {
		return command{}, badInput("cannot share "+excerpt(a.Path)+": it is not a file", "pack a folder into an archive first")
	}
	return command{argv: append(argv, a.Path)}, nil
}

func vibrate(a Args) (command, error) {
	if a.Text == "" {
		return command{argv: []string{"termux-vibrate"}}, nil
	}
	ms, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(a.Text), "ms")))
	if err != nil || ms < 1 || ms > maxVibration {
		return command{}, badInput("vibrate cannot last "+excerpt(a.Text),
			fmt.Sprintf("give milliseconds from 1 to %d as text, or nothing for 1000", maxVibration))
	}
	return command{argv: []string{"termux-vibrate", "-d", strconv.Itoa(ms)}}, nil
}

func torch(state string) func(Args) (command, error) {
	return func(Args) (command, error) {
		return command{argv: []string{"termux-torch", state}, notOnPlay: true}, nil
	}
}

// Package shellwords prints a command so that a shell reads it back unchanged.
package shellwords

import "strings"

// plain holds the characters that need no quotes.
const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

// Join quotes the words that need it and joins them with blanks.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.TrimLeft(word, plain) != "" {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

// Split reads back what Join wrote. It knows single quotes and backslashes, and takes every
// other character for itself, so joining the words again makes any text safe to paste.
func Split(text string) (words []string) {
	var word strings.Builder
	begun, quoted, escaped := false, false, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\'' && !escaped:
			begun, quoted = true, !quoted
		case c == '\\' && !quoted && !escaped:
			begun, escaped = true, true
		case quoted || escaped || !strings.ContainsRune(" \t\n", rune(c)):
			begun, escaped = true, false
			word.WriteByte(c)
		case begun:
			words, begun = append(words, word.String()), false
			word.Reset()
		}
	}
	if begun {
		words = append(words, word.String())
	}
	return words
}

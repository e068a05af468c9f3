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

// Package redact takes credentials and comments out of text that enters a result or a
// report, since those are sent to vendors. Text that holds none comes back unchanged.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

// hidden stands in for a credential.
const hidden = "hidden"

var (
	// A password may hold any character, so user information runs to the last @.
	urlUser  = regexp.MustCompile(`((?:^|[\s:=])//)([^/]*:.*|[^/]*)@`)
	bareUser = regexp.MustCompile(`(^|[\s=,#])([^\s/:=,#]+:\S.*)@`)
	// A port and a path, an NFS or Ceph export, a list's next entry and a Lustre network all have innocent uses for an @.
	portAndPath = regexp.MustCompile(`^[^:@/]*:\d+/`)
	export      = regexp.MustCompile(`^[^@]*(?::/|,[\w.-]+=)|^[^:]*:/|@(?:tcp|o2ib|kfi|gni|efa|lo)\d*[:,]`)

	header = regexp.MustCompile(`(?i)(authorization: ?).*`)

	// A name follows no slash, so that a folder is never taken for one.
	assignment  = regexp.MustCompile(`(?:^|[\s,;:?&='"])([\w.-]+) ?= ?`)
	listedValue = regexp.MustCompile(`^(?:'[^']*'|"[^"]*"|\{[^}]*\}|,,|[^,])*`)
	queryValue  = regexp.MustCompile(`^[^&]*`)

	nameWord   = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	secretName = regexp.MustCompile(`secret|passw|passphrase|passcode|credential|authorization|` +
		`(?:key|keyid|pass|pwd|token)\b|` +
		`\b(?:auth|bearer|cookie|creds?|pw|sas|sig)\b|^(?:x \w+ )?signature$`)
	// innocentName describes a credential, is GPFS's switch for its lock tokens, or only ends like a secret one.
	innocentName = regexp.MustCompile(`\b(?:count|dir|file|length|path|size|type)$|release ?token$|(?:by|com|multi|one|single) ?pass$|(?:don|hot|mon|tur)key$`)

	// flag is too regular to be a credential that begins with a dash.
	flag = regexp.MustCompile(`^(?:--[A-Za-z]|-[A-Za-z](?:.{0,5}$|[=/]))`)
)

// isSecret goes by the words of a name, so that keepFile, tokens and passes are not.
func isSecret(name string) bool {
	words := strings.ToLower(strings.Join(nameWord.FindAllString(name, -1), " "))
	return secretName.MatchString(words) && !innocentName.MatchString(words)
}

// isLogin knows curl's user=NAME:PASSWORD and Samba's user=NAME%PASSWORD.
func isLogin(name, value string) bool {
	return (strings.HasSuffix(name, "user") || strings.HasSuffix(name, "username")) && strings.ContainsAny(value, ":%")
}

// Value hides the credentials within one value, such as a mount's source or a path: the user
// information of an address, an HTTP header, and what is assigned to a secret name in a list or a query.
func Value(text string) string {
	text = hideUser(hideUser(text, urlUser, portAndPath), bareUser, export)
	text = header.ReplaceAllString(text, "${1}"+hidden)
	var done strings.Builder
	for {
		match := assignment.FindStringSubmatchIndex(text)
		if match == nil {
			return done.String() + text
		}
		head, name, rest := text[:match[1]], text[match[2]:match[3]], text[match[1]:]
		done.WriteString(head)
		value := listedValue.FindString(rest)
		if text = rest; !isSecret(name) && !isLogin(name, value) {
			continue
		}
		if strings.ContainsAny(head[match[0]:match[2]], "?&") {
			value = queryValue.FindString(rest)
		}
		done.WriteString(secret(value))
		text = rest[len(value):]
	}
}

// hideUser hides the first user information that is not innocent, up to the last @.
func hideUser(text string, user, innocent *regexp.Regexp) string {
	for from := 0; ; {
		match := user.FindStringSubmatchIndex(text[from:])
		if match == nil {
			return text
		}
		start, end := from+match[4], from+match[5]
		if !innocent.MatchString(text[start:]) {
			return text[:start] + hidden + text[end:]
		}
		next := strings.IndexAny(text[start:], ", ")
		if next < 0 {
			return text
		}
		from = start + next + 1
	}
}

// secret hides a value, unless it only turns a switch on or off.
func secret(value string) string {
	if slices.Contains([]string{"", "0", "1", "true", "false"}, value) {
		return value
	}
	return hidden
}

// option hides the whole value of an option with a secret name.
func option(name, value string) string {
	if isSecret(name) || isLogin(name, value) {
		return secret(value)
	}
	return Value(value)
}

// Words hides the credentials in a command. IOR prints its own without quotes, so the
// value of a flag runs to the next flag.
func Words(command []string) []string {
	masked := command[:0:0]
	for rest := command; len(rest) > 0; {
		end := 1
		for strings.HasPrefix(rest[0], "-") && end < len(rest) && !flag.MatchString(rest[end]) {
			end++
		}
		masked, rest = append(masked, flagAndValue(rest[:end])...), rest[end:]
	}
	return masked
}

func flagAndValue(given []string) []string {
	text := strings.Join(given, " ")
	at := strings.IndexAny(text, "= ") + 1
	name, value := text[:at], text[at:]
	masked := name + option(strings.TrimRight(name, "= "), value)
	if !strings.HasPrefix(name, "--") { // This is a one-letter flag, or a name and value in a message.
		masked = Value(text)
	}
	if masked == text {
		return given
	}
	return strings.Fields(masked)
}

// Command hides the credentials in a command line, or in a message that may quote one.
func Command(text string) string {
	given := strings.Fields(text)
	if masked := Words(given); !slices.Equal(masked, given) {
		return strings.Join(masked, " ")
	}
	return text
}

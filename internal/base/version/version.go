// Package version names this build.
package version

import "runtime/debug"

// Number is the release.
const Number = "1.1.0"

// commit is set by the Makefile, for builds that Go itself does not stamp.
var commit string

// Commit returns the source revision, or "unknown".
func Commit() string {
	if commit != "" {
		return commit
	}
	revision, suffix := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value[:min(12, len(setting.Value))]
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				suffix = "-dirty"
			}
		}
	}
	return revision + suffix
}

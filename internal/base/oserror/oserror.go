// Package oserror words the operating system's errors for messages.
package oserror

import "io/fs"

// Cause drops the call and the path from an error whose message names the file anyway.
// An error that wraps such a one stays whole, since its own words would be lost.
func Cause(err error) error {
	if pathError, ok := err.(*fs.PathError); ok { //nolint:errorlint // see above
		return pathError.Err
	}
	return err
}
